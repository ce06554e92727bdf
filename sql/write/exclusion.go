package write

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// exclusion compares two rows' keys for an EXCLUDE constraint. The keys that it compares with = lead the index's
// entries, so a row's rivals are one *group* of those, and only the other keys need a test.
type exclusion struct {
	// tested has the positions of the other keys, and operators the test of each.
	tested    []int
	operators []builtin.Kernel
	// disjoint says that the only test is whether ranges overlap. As no two in a group do, a new one that overlaps any
	// overlaps the one before it or the one after.
	disjoint bool
	// cleared says that the prepared row is known to have no rival.
	cleared bool
	// group starts the entries in the group of the row that is being checked.
	group []byte

	operands [][]*types.Vector
	result   *types.Vector
}

func compileExclusion(env Env, x *catalog.Index, keys []plan.Expr) *exclusion {
	e := &exclusion{result: types.NewVector(types.Bool)}
	for n, key := range x.Keys {
		if key.Operator == "=" {
			continue
		}
		t := keys[n].Type().Base()
		class := opclass.Of(x.Method, key.Class, t)
		call := &builtin.Call{Args: []*types.Type{t, t}, Result: types.Bool, Env: env, Indexed: true}
		e.disjoint = len(e.tested) == 0 && class.IsRange() && key.Operator == "&&"
		e.tested = append(e.tested, n)
		e.operators = append(e.operators, class.Operator(env.Functions(), t, key.Operator).Scalar(call))
		e.operands = append(e.operands, []*types.Vector{types.NewVector(t), types.NewVector(t)})
	}
	return e
}

// values gives the tested keys of a row of the batch that x last evaluated, or false if any of its keys is NULL.
func (e *exclusion) values(x *index, i int) (values []types.Value, complete bool) {
	for _, n := range e.tested {
		values = append(values, x.columns[n].Get(i))
	}
	return values, !slices.ContainsFunc(x.columns, func(column *types.Vector) bool { return column.Nulls[i] })
}

// conflict tests two rows of one group.
func (e *exclusion) conflict(a, b []types.Value) (bool, error) {
	for n, test := range e.operators {
		e.operands[n][0].Fill(1, a[n])
		e.operands[n][1].Fill(1, b[n])
		e.result.Reset(1)
		if err := test(e.operands[n], types.All(1), e.result); err != nil || !e.result.Get(0).Bool() {
			return false, err
		}
	}
	return true, nil
}

// exclude checks the row at position i, whose entry is x.fresh, or puts that off.
func (w *Writer) exclude(x *index, i int, rowID uint64, rowKey []byte) error {
	switch {
	case x.excludes.cleared:
		x.excludes.cleared = false
		return nil
	case x.Deferrable && !w.building:
		header := taskHeader{
			kind: excludedKey, constraint: x.Constraint, table: w.table.ID, written: w.table.ID, deferral: x.Deferral,
		}
		return w.pending.add(w.txn(), &task{taskHeader: header, key: string(rowKey)})
	}
	return w.requireNoRival(x, i, rowID)
}

func (w *Writer) requireNoRival(x *index, i int, rowID uint64) error {
	rival, err := w.awaitRival(x, i, rowID)
	if rival == nil || err != nil {
		return err
	}
	refusal := pgerr.New(pgerr.ExclusionViolation, `conflicting key value violates exclusion constraint "%s"`, x.Name)
	conflicts := " conflicts with existing key "
	if w.building {
		refusal.Message, conflicts = `could not create exclusion constraint "`+x.Name+`"`, " conflicts with key "
	}
	if named, _ := w.asNamed(&w.written); mayReadKey(w.env, named.table, w.table, x.Keys) {
		refusal.Detail = "Key " + w.describeKey(x, i) + conflicts + w.describeKey(rival.index, 0) + "."
	}
	refusal.Constraint = x.Name
	return about(refusal, w.env, w.table)
}

// awaitRival returns a row that conflicts with the one at position i, once no open transaction can change that. If
// there is none, none can come until this transaction ends.
func (w *Writer) awaitRival(x *index, i int, rowID uint64) (*otherRow, error) {
	values, complete := x.excludes.values(x, i)
	if !complete {
		return nil, nil
	}
	x.excludes.group = x.excludes.group[:0]
	for _, n := range x.order[:len(x.order)-len(values)] {
		x.excludes.group = row.AppendKeyAt(x.excludes.group, x.Keys[n], x.columns[n], i)
	}
	if !w.building {
		if err := w.stake(x, values); err != nil {
			return nil, err
		}
	}
	for settled := (kv.Record{}); ; {
		rival, err := w.findRival(x, values, rowID)
		if rival == nil || err != nil || rival.record.RowID == settled.RowID && rival.record.Writer == settled.Writer {
			return rival, err
		}
		// Whoever is taking the rival's key away has it locked against this mode.
		settled = rival.record
		err = w.pass(lock.Tag{Kind: lock.KindRow, A: uint64(w.stored.Space), B: settled.RowID}, lock.ForKeyShare)
		if err != nil {
			return nil, err
		}
	}
}

// pass waits until a lock could be had.
func (w *Writer) pass(tag lock.Tag, mode lock.Mode) error {
	owner := w.txn().Owner()
	defer owner.ReleaseTo(owner.Mark())
	return w.txn().Lock(w.ctx(), tag, mode, lock.Block)
}

func (w *Writer) findRival(x *index, values []types.Value, rowID uint64) (*otherRow, error) {
	group, key := kv.PrefixSpan(x.excludes.group), x.fresh.keyColumns()
	if !x.excludes.disjoint {
		return w.rivalIn(x, group, kv.Forward, values, rowID)
	}
	rival, err := w.rivalIn(x, kv.Span{Start: group.Start, End: key}, kv.Reverse, values, rowID)
	if rival != nil || err != nil {
		return rival, err
	}
	return w.rivalIn(x, kv.Span{Start: key, End: group.End}, kv.Forward, values, rowID)
}

func (w *Writer) rivalIn(x *index, span kv.Span, dir kv.Direction, own []types.Value, rowID uint64) (*otherRow, error) {
	newest := w.txn().Latest()
	it := newest.Scan(x.space, span, dir)
	defer it.Close()
	for it.Next() {
		if it.Record().RowID == rowID {
			continue
		}
		// A commit may have taken the entry away since the scan began.
		stands, err := w.belongs(x, newest, it.Record())
		if err = cmp.Or(err, w.interrupted()); err != nil {
			return nil, err
		}
		if !stands {
			continue
		}
		if values, complete := x.excludes.values(x.other.index, 0); complete {
			if conflicts, err := x.excludes.conflict(own, values); conflicts || err != nil {
				x.other.record.Key = bytes.Clone(x.other.record.Key)
				return x.other, err
			}
		}
		if x.excludes.disjoint {
			break
		}
	}
	return nil, it.Err()
}

// checkExcluded makes a check that was put off, on the row as it is now.
func (s *settlement) checkExcluded(t *task) error {
	table := s.env.Catalog().Relation(t.table)
	if table == nil {
		return nil
	}
	w, err := s.writer(table)
	if err != nil {
		return err
	}
	n := slices.IndexFunc(w.indexes, func(x *index) bool { return x.Constraint == t.constraint })
	if n < 0 {
		return nil
	}
	x := w.indexes[n]
	own, err := w.reread(x, w.txn().Latest(), []byte(t.key))
	if !own.fresh.present || err != nil {
		return err
	}
	own.excludes = x.excludes
	return w.requireNoRival(own.index, 0, own.record.RowID)
}
