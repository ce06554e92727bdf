package write

import (
	"bytes"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// reference is a foreign key with both its tables resolved. Its values, of either table, are always
// in the order of the key's columns. They are matched by their key in the parent's index.
type reference struct {
	*catalog.ForeignKey
	env                         Env
	child, parent               *catalog.Relation
	index                       *catalog.Index
	childColumns, parentColumns []int // positions in each table
	keyOrder                    []int // for each column of index, its place among the foreign key's
	toParent, toChild           []converter

	// heldColumns are parentColumns in the table, perhaps a partition, whose writer has this as an incoming reference.
	heldColumns []int
	// finder and sought, a row of the parent, are made when a partitioned parent is first searched.
	finder *finder
	sought types.Batch

	// For the present statement.
	parentLock lock.Mode
	verified   []byte // the key last found and locked
	key        []byte
	values     []types.Value
}

func newReference(env Env, child *catalog.Relation, key *catalog.ForeignKey) *reference {
	r := &reference{ForeignKey: key, env: env, child: child}
	r.parent, r.index = env.Catalog().Index(key.Index)
	for n := range key.Columns {
		c, p := child.Position(key.Columns[n]), r.parent.Position(key.Referenced[n])
		r.childColumns, r.parentColumns = append(r.childColumns, c), append(r.parentColumns, p)
		r.toParent = append(r.toParent, newConverter(env, &child.Columns[c], r.parent.Columns[p].Type, types.NoMod))
		r.toChild = append(r.toChild,
			newConverter(env, &r.parent.Columns[p], child.Columns[c].Type, child.Columns[c].Mod))
		r.keyOrder = append(r.keyOrder, slices.Index(key.Referenced, r.index.Keys[n].Column))
	}
	return r
}

// findReference resolves a foreign key in the present catalog, or gives nil if it has been dropped.
func findReference(env Env, child, id catalog.OID) *reference {
	table := env.Catalog().Relation(child)
	if table == nil {
		return nil
	}
	for i := range table.ForeignKeys() {
		if table.ForeignKeys()[i].ID == id {
			return newReference(env, table, &table.ForeignKeys()[i])
		}
	}
	return nil
}

func (r *reference) reset() {
	r.parentLock, r.verified = 0, r.verified[:0]
	if r.finder != nil {
		r.finder.locked = false
	}
}

// lockTable locks one of the two tables, and takes up any change that was made to them meanwhile.
// The key itself cannot have been dropped, as that needs the other table, which the statement holds.
func (r *reference) lockTable(table catalog.OID, mode lock.Mode) error {
	if err := r.env.LockTable(table, mode); err != nil {
		return err
	}
	if now := r.env.Catalog(); now.Relation(r.child.ID) == r.child && now.Relation(r.parent.ID) == r.parent {
		return nil
	}
	fresh := findReference(r.env, r.child.ID, r.ID)
	if fresh == nil {
		return storage.ErrConcurrentUpdate
	}
	*r = *fresh
	return nil
}

// parentKey appends the key, in the parent's index, of values that are the parent's.
func (r *reference) parentKey(dst []byte, values []types.Value) []byte {
	for k, n := range r.keyOrder {
		dst = row.AppendKey(dst, r.index.Keys[k], r.parent.Columns[r.parentColumns[n]].Type, values[n])
	}
	return dst
}

// childKey is parentKey for the child's values. It holds until the next call.
func (r *reference) childKey(values []types.Value) (_ []byte, err error) {
	r.key = r.key[:0]
	for k, n := range r.keyOrder {
		value, t := values[n], r.parent.Columns[r.parentColumns[n]].Type
		if !r.sameKeys(n) {
			if value, err = r.toParent[n](value); err != nil {
				return nil, err
			}
		}
		r.key = row.AppendKey(r.key, r.index.Keys[k], t, value)
	}
	return r.key, nil
}

// sameKeys reports whether the nth pair of columns encode equal values alike.
func (r *reference) sameKeys(n int) bool {
	return types.SameKeys(r.child.Columns[r.childColumns[n]].Type, r.parent.Columns[r.parentColumns[n]].Type)
}

// lockParent reports whether a parent row has the key, and if so keeps it from losing it.
func (r *reference) lockParent(in keyHolder, key []byte) (bool, error) {
	if in.table == nil {
		return false, nil
	}
	txn := r.env.Txn()
	var locked uint64
	for {
		position := txn.Store().Position()
		holder, found, err := findHolder(txn.Latest(), in.table, in.index, key)
		if err != nil || !found || holder.RowID == locked || r.parentLock == lock.Share {
			return found, err
		}
		err = txn.LockRowID(r.env.Context(), in.table.Space(), holder.RowID, lock.ForKeyShare, lock.Block)
		if err != nil {
			return false, err
		}
		locked = holder.RowID
		if txn.Store().Position() == position {
			return true, nil
		}
	}
}

func pick(dst []types.Value, batch *types.Batch, positions []int, i int) []types.Value {
	for _, p := range positions {
		dst = append(dst, batch.Columns[p].Get(i))
	}
	return dst
}

func countNulls(values []types.Value) (n int) {
	for _, value := range values {
		if value.IsNull() {
			n++
		}
	}
	return n
}

// lookUp checks a child's values at once. It returns their key if that has no parent.
func (r *reference) lookUp(values []types.Value, deferred bool) (orphan []byte, err error) {
	if nulls := countNulls(values); nulls > 0 {
		if r.MatchFull && nulls < len(values) {
			return nil, r.errChild().WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
		}
		return nil, nil
	}
	key, err := r.childKey(values)
	if err != nil || bytes.Equal(key, r.verified) {
		return nil, err
	}
	if !deferred {
		holder, err := r.holderOf(values, true)
		if err != nil {
			return nil, err
		}
		if found, err := r.lockParent(holder, key); err != nil || found {
			r.verified = append(r.verified[:0], key...)
			return nil, err
		}
	}
	return slices.Clone(key), nil
}

// needParent sees to it that the written row i has a parent. Looking at once keeps a bulk load from
// queueing a check for each row; a parent that is missing may still come from the same statement.
func (w *Writer) needParent(r *reference, i int) error {
	if w.env.OnReplica() {
		return nil
	}
	w.catchUp()
	r.values = pick(r.values[:0], &w.written, r.childColumns, i)
	orphan, err := r.lookUp(r.values, w.env.Deferred().defers(r.ID, r.Deferral))
	if orphan == nil {
		return err
	}
	check := task{taskHeader: r.taskHeader(missingParent, noAction), key: string(orphan)}
	check.values = packValues(&w.written, r.childColumns, i)
	return w.pending.add(w.txn(), &check)
}

// loseParentKeys notes that the locked row is deleted, or is replaced by row i of written. That is in the same table
// unless movedTo is set.
func (w *Writer) loseParentKeys(written *types.Batch, i int, movedTo *catalog.Relation) error {
	for _, r := range w.incoming {
		replaced := written != nil && (movedTo == nil || w.env.Catalog().IsBeneath(movedTo, r.parent.ID))
		if replaced && r.keepsKey(&w.locked.batch, written, i) || w.env.OnReplica() {
			continue
		}
		r.values = pick(r.values[:0], &w.locked.batch, r.heldColumns, 0)
		if countNulls(r.values) > 0 {
			continue
		}
		r.key = r.parentKey(r.key[:0], r.values)
		lost := task{taskHeader: r.taskHeader(lostParent, r.OnDelete[0]), key: string(r.key)}
		lost.values = packValues(&w.locked.batch, r.heldColumns, 0)
		if replaced {
			lost.taskHeader = r.taskHeader(lostParent, r.OnUpdate[0])
			lost.replacement = packValues(written, r.heldColumns, i)
		}
		if err := w.pending.add(w.txn(), &lost); err != nil {
			return err
		}
	}
	return nil
}

// keepsKey reports whether an update leaves the children nothing to do. A cascade also hands on a change between equal
// values, such as from 1.0 to 1.00.
func (r *reference) keepsKey(locked, written *types.Batch, i int) bool {
	return sameAt(r.heldColumns, locked, written, i) &&
		(r.OnUpdate[0] != cascade || packValues(locked, r.heldColumns, 0) == packValues(written, r.heldColumns, i))
}

func (r *reference) taskHeader(kind taskKind, action byte) taskHeader {
	header := taskHeader{kind: kind, action: action, constraint: r.ID, table: r.child.ID, written: r.child.ID}
	if kind == lostParent {
		header.written = r.parent.ID
	}
	if action == noAction { // the actions never wait
		header.deferral = r.Deferral
	}
	return header
}

// valuesOf appends the values of a task's key.
func (r *reference) valuesOf(dst []types.Value, t *task) ([]types.Value, error) {
	if t.kind == lostParent {
		return unpackValues(dst, r.parent, r.parentColumns, t.values)
	}
	return unpackValues(dst, r.child, r.childColumns, t.values)
}

func (r *reference) errChild() *pgerr.Error {
	err := pgerr.New(pgerr.ForeignKeyViolation,
		"insert or update on table \"%s\" violates foreign key constraint \"%s\"", r.child.Name, r.Name)
	err.Constraint = r.Name
	return about(err, r.env, r.child)
}

func (r *reference) errNoParent(values []types.Value) error {
	return r.errChild().WithDetail("%s is not present in table \"%s\".", r.describe(r.child, r.childColumns, values),
		r.parent.Name)
}

func (r *reference) errStillReferenced(values []types.Value, action byte) error {
	code, setting, still := pgerr.ForeignKeyViolation, "", "still "
	if action == restrict {
		code, setting, still = pgerr.RestrictViolation, "RESTRICT setting of ", ""
	}
	err := pgerr.New(code, "update or delete on table \"%s\" violates %sforeign key constraint \"%s\" on table \"%s\"",
		r.parent.Name, setting, r.Name, r.child.Name).
		WithDetail("%s is %sreferenced from table \"%s\".", r.describe(r.parent, r.parentColumns, values), still,
			r.child.Name)
	err.Constraint = r.Name
	return about(err, r.env, r.child)
}

// describe gives "Key (a, b)=(1, 2)".
func (r *reference) describe(table *catalog.Relation, positions []int, values []types.Value) string {
	if !mayRead(r.env, table, positions...) {
		return "Key"
	}
	names, texts := make([]string, len(values)), make([]string, len(values))
	for n, p := range positions {
		names[n], texts[n] = table.Columns[p].Name, describeValue(r.env, table.Columns[p].Type, values[n])
	}
	return "Key (" + strings.Join(names, ", ") + ")=(" + strings.Join(texts, ", ") + ")"
}

// converter turns a value of one table's column into one of the other's.
type converter func(types.Value) (types.Value, error)

func newConverter(env Env, from *catalog.Column, to *types.Type, mod types.Mod) converter {
	cast, possible := builtin.FindCast(from.Type, to)
	to, mod = to.Base(), to.BaseMod(mod)
	if !possible {
		return func(types.Value) (types.Value, error) {
			return types.Null, pgerr.New(pgerr.CannotCoerce, "cannot cast type %s to %s", from.Type, to)
		}
	}
	if cast.Function == nil {
		return func(value types.Value) (types.Value, error) { return to.Fit(value, mod, false) }
	}
	input := plan.NewColumn(from.Name, from.Type)
	expr := eval.NewScope(env).Compile(&plan.Cast{Arg: input, T: to, Mod: types.NoMod, Convert: cast.Function},
		[]*plan.Column{input})
	batch := &types.Batch{Columns: []*types.Vector{types.NewVector(from.Type)}, Rows: types.All(1)}
	return func(value types.Value) (types.Value, error) {
		batch.Columns[0].Fill(1, value)
		converted, err := expr.Eval(batch)
		if err != nil {
			return types.Null, err
		}
		return to.Fit(converted.Get(0), mod, false)
	}
}
