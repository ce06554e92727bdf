package upkeep

import (
	"bytes"
	"cmp"
	"errors"
	"iter"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/follow"
)

// tableTarget is a ContentKeyed table. It is written through the executor, which keeps its indexes and its log.
type tableTarget struct {
	env              Env
	table            *catalog.Relation
	decoder          *row.Decoder
	deletes, inserts *run.Program
	difference       *delta.Difference
}

func newTableTarget(env Env, table *catalog.Relation) (t *tableTarget, err error) {
	t = &tableTarget{env: env, table: table, decoder: row.NewDecoder(table, nil)}
	locator := plan.NewColumn("locator", types.Bytea)
	t.deletes, err = env.Compile(&plan.Modify{
		Target: plan.Target{Table: table, Row: columnsOf(table), Locator: locator},
		Input:  t.changes(-1, []*plan.Column{locator}), Actions: []plan.Action{{Do: plan.DoDelete}},
	})
	if err != nil {
		return nil, err
	}
	t.inserts, err = env.Compile(InsertInto(table, t.changes(1, columnsOf(table))))
	return t, err
}

// InsertInto is the plan that adds a query's rows to a target, which SQL may not write.
func InsertInto(table *catalog.Relation, query plan.Node) plan.Node {
	return &plan.Insert{Target: plan.Target{Table: table, Row: columnsOf(table)}, Input: query}
}

func columnsOf(table *catalog.Relation) []*plan.Column {
	columns := make([]*plan.Column, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = &plan.Column{Name: column.Name, T: column.Type, Mod: column.Mod, Table: table.ID, ID: column.ID}
	}
	return columns
}

func (t *tableTarget) Encode(key, stored []byte, columns []*types.Vector, i int) (_, _ []byte) {
	stored = row.Append(stored, t.table, columns[:len(t.table.Columns)], i)
	return row.AppendDigest(key, columns, i, stored), stored
}

func (t *tableTarget) scan(span kv.Span) kv.Iterator {
	return t.env.Txn().Latest().Scan(t.table.Space(), span, kv.Forward)
}

func (t *tableTarget) EachRow(visit func(key, row []byte) error) error {
	rows := t.scan(kv.Span{})
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows.Record().Key[:row.DigestLen], rows.Record().Value); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Exact holds while anything follows the table's log.
func (t *tableTarget) Exact() bool {
	view := t.env.Txn().View()
	defer view.Release()
	_, err := view.Coverage(follow.LogOf(t.table.ID))
	return !errors.Is(err, changelog.ErrNotCovered)
}

// Apply deletes first, since the table may have a unique index.
func (t *tableTarget) Apply(_ Round, difference *delta.Difference) error {
	t.difference = difference
	if difference.Has(-1) {
		if err := t.deletes.Run(nil, nil); err != nil {
			return err
		}
	}
	if !difference.Has(1) {
		return nil
	}
	return t.inserts.Run(nil, nil)
}

// changes reads the difference: the rows that come, or the locators of those that go.
func (t *tableTarget) changes(sign int64, columns []*plan.Column) plan.Node {
	scan := &plan.Foreign{Table: t.table, Columns: columns, Request: changesOf{t, sign}}
	return &plan.Project{Input: scan, Items: plan.Pass(columns...)}
}

type changesOf struct {
	*tableTarget
	sign int64
}

func (changesOf) Estimate() float64 { return types.BatchSize }

func (c changesOf) Open(_ *run.Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	rows := &changedRows{changesOf: c}
	rows.next, rows.stop = iter.Pull2(c.difference.All())
	for _, column := range scan.Columns {
		rows.batch.Columns = append(rows.batch.Columns, types.NewVector(column.T))
	}
	if c.sign < 0 {
		rows.stored = c.scan(kv.Span{End: []byte{}})
	}
	return rows, nil
}

type changedRows struct {
	changesOf
	next func() (delta.Change, error, bool)
	stop func()
	// change has as much weight as is still to be given. For a row that goes, stored reads those with its digest.
	change delta.Change
	stored kv.Iterator
	batch  types.Batch
}

func (r *changedRows) Close() {
	r.stop()
	if r.stored != nil {
		r.stored.Close()
	}
}

func (r *changedRows) Next() (*types.Batch, error) { return fillBatch(&r.batch, r.add) }

func (r *changedRows) add() (size int, more bool, err error) {
	for r.change.Weight*r.sign <= 0 {
		if r.change, err, more = r.next(); !more || err != nil {
			return 0, false, err
		}
		if r.stored != nil && r.change.Weight < 0 {
			r.stored.Reset(kv.PrefixSpan(r.change.Key))
		}
	}
	r.change.Weight -= r.sign
	if r.stored == nil {
		return len(r.change.Row), true, r.decoder.Append(r.batch.Columns, r.change.Row)
	}
	for r.stored.Next() {
		if record := r.stored.Record(); bytes.Equal(record.Value, r.change.Row) {
			r.batch.Columns[0].Append(types.Of(r.decoder.Locator(record)))
			return len(record.Key), true, nil
		}
	}
	return 0, false, cmp.Or(r.stored.Err(),
		error(pgerr.New(pgerr.DataCorrupted, `"%s" lacks a row that its upkeep wrote`, r.table.Name)))
}
