package subscribe

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

var (
	errNoRow   = pgerr.New(pgerr.DataException, "a row that the source has changed is not in the table")
	errNoValue = pgerr.New(pgerr.DataException, "the source has sent a new row without one of its values")
)

// target turns the fields of a source's rows into writes to a local table.
type target struct {
	member *member
	layout *source.Table
	// lockedIn is the last local transaction that has locked the table, and record the last that was written.
	lockedIn uint64
	record   *source.Record

	// The rest holds for as long as the catalog stays the same.
	catalog *catalog.Catalog
	frame   *run.Frame
	table   *catalog.Relation
	replica *run.Replica
	allowed catalog.Privilege
	// restricted says that policies bind the owner on the table.
	restricted bool
	// inputs are the source's columns that the table takes, and identity those of them that find a row.
	inputs, identity []input
	// supplied has the inputs' positions in the table.
	supplied []int
	rows     types.Batch
}

// input is one column on its way from the source.
type input struct {
	field, position int
	mod             types.Mod
	// binary is the type whose binary form the field may have.
	binary *types.Type
}

func newTarget(f *run.Frame, table *catalog.Relation, shape, layout *source.Table) (*target, error) {
	t := &target{layout: layout}
	return t, t.bind(f, table, shape)
}

// bind matches the columns of a shape by name, with the layout's fields and with the table's columns.
func (t *target) bind(f *run.Frame, table *catalog.Relation, shape *source.Table) (err error) {
	t.frame, t.table, t.allowed = f, table, f.Catalog().Privileges(f.Role(), table)
	t.restricted = f.Catalog().Restricted(f.Role(), table)
	t.inputs, t.identity, t.supplied, t.rows.Columns = nil, nil, nil, nil
	var identity []int
	for _, column := range shape.Columns {
		local, field := table.Column(column.Name), t.layout.Position(column.Name)
		if local == nil {
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
				`logical replication target relation "%s" is missing replicated column "%s"`, table.Name, column.Name)
		}
		if local.Generated {
			continue
		}
		in := input{field, table.Position(local.ID), local.Mod, types.ByOID(t.layout.Columns[field].Type.Builtin)}
		t.inputs, t.supplied = append(t.inputs, in), append(t.supplied, in.position)
		if len(t.layout.Identity) == 0 || slices.Contains(t.layout.Identity, column.Name) {
			t.identity, identity = append(t.identity, in), append(identity, in.position)
		}
	}
	if len(identity) < len(t.layout.Identity) {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`table "%s" lacks a column of the source's replica identity, or generates it`, table.Name)
	}
	for _, column := range table.Columns {
		t.rows.Columns = append(t.rows.Columns, types.NewVector(column.Type))
	}
	t.reset(1)
	if t.replica, err = f.NewReplica(table, identity); err == nil {
		t.catalog = f.Catalog()
	}
	return err
}

// reset makes room for so many rows.
func (t *target) reset(count int) {
	for _, vector := range t.rows.Columns {
		vector.Fill(count, types.Null)
	}
	t.rows.Rows = types.All(count)
}

// blame makes a lasting error a fault of the target's member.
func (t *target) blame(err error, record *source.Record) error {
	if _, isBlamed := errors.AsType[*fault](err); isBlamed || !isLasting(err) {
		return err
	}
	return &fault{err, t.member.ID, record}
}

func (t *target) require(need catalog.Privilege) error {
	if t.restricted {
		return errRestricted(t.table)
	}
	if t.allowed&need != 0 {
		return nil
	}
	return t.catalog.Authorize(t.frame.Role(), t.table, need)
}

func (t *target) write(change *source.Change) error {
	if change.Op == source.Insert {
		return t.insert(change.New)
	}
	key := change.Old
	if key == nil {
		key = change.New
	}
	if err := t.load(0, t.identity, key, nil); err != nil {
		return err
	}
	found, err := t.replica.Find(&t.rows)
	switch {
	case err != nil:
		return err
	case found == nil && change.Op == source.Upsert:
		return t.insert(change.New)
	case found == nil:
		return errNoRow
	case change.Op != source.Delete:
		return t.update(found, change.New)
	}
	if err := t.require(catalog.Delete); err != nil {
		return err
	}
	return t.replica.Delete()
}

func (t *target) insert(fields []source.Field) error {
	if err := t.load(0, t.inputs, fields, nil); err != nil {
		return err
	}
	return t.insertLoaded()
}

func (t *target) insertLoaded() error {
	if err := t.require(catalog.Insert); err != nil {
		return err
	}
	return t.replica.InsertSupplied(&t.rows, t.supplied)
}

func (t *target) update(found *types.Batch, fields []source.Field) error {
	if err := t.require(catalog.Update); err != nil {
		return err
	}
	for p := 0; len(t.supplied) < len(found.Columns) && p < len(found.Columns); p++ {
		t.rows.Columns[p].Copy(found.Columns[p], found.Rows)
	}
	if err := t.load(0, t.inputs, fields, found); err != nil {
		return err
	}
	return t.replica.Update(&t.rows)
}

func (t *target) truncate() error {
	if err := t.require(catalog.Truncate); err != nil {
		return err
	}
	return t.frame.DDL().Truncate(t.table.ID)
}

// load reads fields into row i. Their data must never change, as text keeps pointing to it. old is the row that an
// update replaces.
func (t *target) load(i int, inputs []input, fields []source.Field, old *types.Batch) (err error) {
	for n := range inputs {
		in := &inputs[n]
		vector, field := t.rows.Columns[in.position], &fields[in.field]
		switch field.Form {
		case source.Null:
			vector.Nulls[i] = true
		case source.Default:
			err = t.replica.FillDefault(&t.rows, in.position)
		case source.Unchanged:
			if old == nil {
				return errNoValue
			}
			vector.Set(i, old.Columns[in.position].Get(0))
		default:
			if err = t.parse(vector, i, in, field); err == nil {
				err = vector.Fit(i, in.mod)
			}
		}
		if err != nil {
			failure := pgerr.From(err)
			failure.Message += `, in column "` + t.table.Columns[in.position].Name + `"`
			return failure
		}
	}
	return nil
}

func (t *target) parse(vector *types.Vector, i int, in *input, field *source.Field) error {
	text := unsafe.String(unsafe.SliceData(field.Data), len(field.Data))
	if field.Form == source.Binary {
		if in.binary == vector.Type {
			return vector.ParseBinary(t.frame, i, field.Data)
		}
		value, err := in.binary.ParseBinary(t.frame, field.Data)
		if err != nil {
			return err
		}
		text = in.binary.Text(t.frame, value)
	}
	if err := types.CheckText(text); err != nil {
		return err
	}
	return vector.Parse(t.frame, i, text)
}

// errRestricted is for a target whose policies bind the subscription's owner. A replica's writes heed none.
func errRestricted(table *catalog.Relation) error {
	return pgerr.New(pgerr.FeatureNotSupported, `cannot replicate into "%s", whose row-level security binds the owner`,
		table.Name)
}
