package catalog

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/freshetdb/freshet/storage"
)

// descriptorSpace holds a record for each descriptor, keyed by its OID in four big-endian bytes.
const descriptorSpace storage.SpaceID = 1

// record is the stored form of a descriptor: a JSON object with exactly one of these members.
type record struct {
	Database *Database `json:"database,omitempty"`
	Schema   *Schema   `json:"schema,omitempty"`
	Role     *Role     `json:"role,omitempty"`
	Relation *Relation `json:"relation,omitempty"`
	Enum     *Enum     `json:"enum,omitempty"`
	Extra    *Extra    `json:"extra,omitempty"`
}

func encode(d Descriptor) ([]byte, error) {
	return json.Marshal(record{as[*Database](d), as[*Schema](d), as[*Role](d), as[*Relation](d), as[*Enum](d), as[*Extra](d)})
}

func decode(data []byte) (Descriptor, error) {
	var r record
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("%w: a descriptor: %w", storage.ErrCorrupt, err)
	}
	switch {
	case r.Database != nil:
		return r.Database, nil
	case r.Schema != nil:
		return r.Schema, nil
	case r.Role != nil:
		return r.Role, nil
	case r.Relation != nil:
		return r.Relation, nil
	case r.Enum != nil:
		return r.Enum, nil
	case r.Extra != nil:
		return r.Extra, nil
	}
	return nil, fmt.Errorf("%w: a descriptor of no known kind", storage.ErrCorrupt)
}

// Prepare has the transaction's commit store and publish the changes. Call it last before Commit.
func (d *Draft) Prepare() error {
	if !d.dirty() {
		return nil
	}
	txn, changes, base, view := d.session.Txn(), d.changes, d.base, d.view
	txn.Derive(func(previous storage.State) (storage.State, error) {
		if previous == storage.State(base) {
			return view, nil
		}
		return previous.(*Catalog).with(changes...), nil
	})
	return write(txn, changes)
}

// write stores the last change to each descriptor.
func write(txn *storage.Txn, changes []change) error {
	written := map[OID]bool{}
	for i := len(changes) - 1; i >= 0; i-- {
		if c := changes[i]; !written[c.id] {
			written[c.id] = true
			if err := c.write(txn); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c change) write(txn *storage.Txn) error {
	key := binary.BigEndian.AppendUint32(nil, uint32(c.id))
	if c.descriptor == nil {
		return txn.Delete(descriptorSpace, key)
	}
	value, err := encode(c.descriptor)
	if err != nil {
		return err
	}
	return txn.Put(descriptorSpace, key, value)
}

// Open loads a store's catalog, adds the built-in objects, and publishes the result as the store's
// state. It sets up a new folder, and drops the temporary schemas that an earlier run left behind.
func Open(ctx context.Context, store *storage.Store, views []SystemView) error {
	c := newCatalog()
	for _, d := range builtInDescriptors() {
		c.put(d)
	}
	for _, view := range views {
		if err := c.putSystemView(view); err != nil {
			return err
		}
	}
	txn := store.Begin(storage.TxnOptions{})
	defer txn.Rollback()
	if err := c.load(ctx, txn); err != nil {
		return err
	}
	changes := c.startingChanges(txn)
	if err := write(txn, changes); err != nil {
		return err
	}
	txn.Derive(func(storage.State) (storage.State, error) { return c.with(changes...), nil })
	_, err := txn.Commit()
	return err
}

// load puts the stored descriptors. Their order does not matter, since an enum that arrives after
// its users gives them their types.
func (c *Catalog) load(ctx context.Context, reader storage.Reader) error {
	records := reader.Scan(descriptorSpace, storage.Span{}, storage.Forward)
	defer records.Close()
	for records.Next() && ctx.Err() == nil {
		d, err := decode(records.Record().Value)
		if err != nil {
			return err
		}
		d.Head().revision = 1
		c.put(withEnumType(d))
	}
	if err := records.Err(); err != nil {
		return err
	}
	return ctx.Err()
}

func (c *Catalog) startingChanges(txn *storage.Txn) []change {
	var changes []change
	if c.Role(BootstrapRole) == nil {
		for _, d := range bootstrapDescriptors() {
			d.Head().revision = 1
			changes = append(changes, change{d.Head().ID, d})
		}
	}
	for database := range c.Databases() {
		for schema := range c.Schemas(database.ID) {
			if !schema.Temporary {
				continue
			}
			for child := range c.Children(schema.ID) {
				retireStorage(txn, child)
				changes = append(changes, change{id: child.Head().ID})
			}
			changes = append(changes, change{id: schema.ID})
		}
	}
	return changes
}
