package catalog

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/kv"
)

// descriptorSpace holds a record for each descriptor, keyed by its OID in four big-endian bytes.
const descriptorSpace kv.SpaceID = 1

// record is the stored form of a descriptor: a JSON object with exactly one of these members.
type record struct {
	Database  *Database  `json:"database,omitempty"`
	Schema    *Schema    `json:"schema,omitempty"`
	Role      *Role      `json:"role,omitempty"`
	Relation  *Relation  `json:"relation,omitempty"`
	Enum      *Enum      `json:"enum,omitempty"`
	Domain    *Domain    `json:"domain,omitempty"`
	Range     *Range     `json:"range,omitempty"`
	Routine   *Routine   `json:"routine,omitempty"`
	Extra     *Extra     `json:"extra,omitempty"`
	Extension *Extension `json:"extension,omitempty"`
	Collation *Collation `json:"collation,omitempty"`
}

// unreadExtra is an extra whose definition has to wait until its kind is known.
type unreadExtra struct {
	Extra
	Unread json.RawMessage `json:"definition"`
}

func (e *unreadExtra) read(definitions Definitions) (Descriptor, error) {
	if e.Kind == "function" { // as storage format 1 has it
		routine := &Routine{Header: e.Header}
		return routine, json.Unmarshal(e.Unread, routine)
	}
	// `freshet check` has no streams plugged in, and leaves their definitions as they are.
	e.Definition = cmp.Or(definitions(e.Kind), Definition(new(json.RawMessage)))
	return &e.Extra, e.Definition.UnmarshalJSON(e.Unread)
}

func encode(d Descriptor) ([]byte, error) {
	return json.Marshal(record{
		as[*Database](d), as[*Schema](d), as[*Role](d), as[*Relation](d), as[*Enum](d), as[*Domain](d),
		as[*Range](d), as[*Routine](d), as[*Extra](d), as[*Extension](d), as[*Collation](d),
	})
}

func decode(data []byte, definitions Definitions) (Descriptor, error) {
	var r struct {
		record
		Extra *unreadExtra `json:"extra"`
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, err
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
	case r.Domain != nil:
		return r.Domain, nil
	case r.Range != nil:
		return r.Range, nil
	case r.Routine != nil:
		return r.Routine, nil
	case r.Collation != nil:
		return r.Collation, nil
	case r.Extension != nil:
		return r.Extension, nil
	case r.Extra != nil:
		return r.Extra.read(definitions)
	}
	return nil, errors.New("it is of no known kind")
}

// commonPart is the JSON of a relation, less its form's members.
type commonPart struct {
	*plainRelation
	Kind Kind `json:"kind"`
}

// plainRelation lacks the methods of Relation.
type plainRelation Relation

// MarshalJSON gives one object, with the members of the relation and of its form.
func (r *Relation) MarshalJSON() ([]byte, error) {
	common, err := json.Marshal(commonPart{(*plainRelation)(r), r.Kind()})
	if err != nil {
		return nil, err
	}
	members := map[string]json.RawMessage{}
	form, err := json.Marshal(r.Form)
	if err := cmp.Or(err, json.Unmarshal(common, &members), json.Unmarshal(form, &members)); err != nil {
		return nil, err
	}
	return json.Marshal(members)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (r *Relation) UnmarshalJSON(data []byte) error {
	var common struct {
		Kind Kind `json:"kind"`
	}
	if err := cmp.Or(json.Unmarshal(data, (*plainRelation)(r)), json.Unmarshal(data, &common)); err != nil {
		return err
	}
	r.Form = NewForm(common.Kind)
	if r.Form == nil {
		return fmt.Errorf("a relation of the unknown kind %q", common.Kind)
	}
	return json.Unmarshal(data, r.Form)
}

// Prepare has the transaction's commit store and publish the changes. Call it last before Commit.
func (d *Draft) Prepare() error {
	if !d.dirty() {
		return nil
	}
	txn, changes, base, view := d.session.Txn(), d.changes, d.base, d.view
	txn.Derive(func(previous commit.State) (commit.State, error) {
		if previous == commit.State(base) {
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
// state. It sets up a new folder.
func Open(ctx context.Context, store *storage.Store, views []SystemView, definitions Definitions) error {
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
	if err := c.load(ctx, txn, definitions); err != nil {
		return err
	}
	changes := c.startingChanges()
	if err := write(txn, changes); err != nil {
		return err
	}
	txn.Derive(func(commit.State) (commit.State, error) { return c.with(changes...), nil })
	_, err := txn.Commit()
	return err
}

// load puts the stored descriptors. Their order does not matter, since a type that arrives after
// its users gives them their types.
func (c *Catalog) load(ctx context.Context, reader kv.Reader, definitions Definitions) error {
	records := reader.Scan(descriptorSpace, kv.Span{}, kv.Forward)
	defer records.Close()
	for records.Next() && ctx.Err() == nil {
		d, err := decode(records.Record().Value, definitions)
		if err != nil {
			return fmt.Errorf("%w: a descriptor: %w", kv.ErrCorrupt, err)
		}
		d.Head().revision = 1
		c.put(d)
	}
	if err := records.Err(); err != nil {
		return err
	}
	return ctx.Err()
}

func (c *Catalog) startingChanges() []change {
	var changes []change
	if c.Role(BootstrapRole) == nil {
		for _, d := range bootstrapDescriptors() {
			d.Head().revision = 1
			changes = append(changes, change{d.Head().ID, d})
		}
	}
	return changes
}
