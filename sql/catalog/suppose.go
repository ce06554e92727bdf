package catalog

import (
	"encoding/json"
	"maps"
	"slices"
)

// Suppose makes the draft show these tables, as open to anyone, until undo is called. They may be
// earlier versions of real tables, or made up. It takes no locks and checks nothing, so it is only
// for binding a query whose scans of them will be replaced.
func (d *Draft) Suppose(owner OID, tables ...*Relation) (undo func()) {
	copies := make(Copies, len(tables))
	for i, table := range tables {
		copies[i] = table
	}
	return d.Assume(owner, copies)
}

// Assume is Suppose for objects of any kind. A view keeps its owner, on whom its tables' policies depend.
func (d *Draft) Assume(owner OID, copies Copies) (undo func()) {
	savepoint := d.Mark()
	for _, object := range copies {
		assumed := Clone(object)
		if table, isTable := assumed.(*Relation); isTable {
			if table.Kind() != ViewKind {
				table.Owner = owner
			}
			table.Grants = []Grant{{Grantor: table.Owner, Privileges: ClassOf(table).All()}}
		}
		d.apply(change{assumed.Head().ID, d.view.withTypes(assumed)})
	}
	return func() { d.RollbackTo(savepoint) }
}

// Copies are descriptors that are kept outside the catalog, so that a query can go on meaning what it did.
type Copies []Descriptor

// MarshalJSON gives each descriptor as the catalog stores it.
func (c Copies) MarshalJSON() ([]byte, error) {
	records := make([]json.RawMessage, len(c))
	for i, d := range c {
		var err error
		if records[i], err = encode(d); err != nil {
			return nil, err
		}
	}
	return json.Marshal(records)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (c *Copies) UnmarshalJSON(data []byte) error {
	var records []json.RawMessage
	err := json.Unmarshal(data, &records)
	*c = make(Copies, len(records))
	for i := 0; err == nil && i < len(records); i++ {
		(*c)[i], err = decode(records[i], func(string) Definition { return nil })
	}
	return err
}

// Objects lists the users' relations, routines and types that were looked up, oldest first.
func (m Memo) Objects() (objects Copies) {
	for _, id := range slices.Sorted(maps.Keys(m.reads.holders)) {
		switch d := m.reads.holders[id]; d.(type) {
		case nil, *Database, *Schema, *Role, *Extra:
		default:
			if !d.Head().builtIn && !slices.Contains(objects, d) {
				objects = append(objects, d)
			}
		}
	}
	return objects
}
