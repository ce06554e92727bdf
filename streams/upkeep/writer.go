package upkeep

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// writer changes a target through the executor, which keeps its indexes and its log.
type writer struct {
	decoder          *row.Decoder
	deletes, inserts *statement
}

// statement is a write that runs on batches of the rows that are put in its vectors.
type statement struct {
	env     Env
	program *run.Program
	feed    *follow.Feed
	vectors []*types.Vector
	rows    int
}

func newWriter(env Env, table *catalog.Relation) (w *writer, err error) {
	locators := &catalog.Relation{Header: table.Header}
	locators.AddColumn(catalog.Column{Name: "locator", Type: types.Bytea, Mod: types.NoMod})
	w = &writer{decoder: row.NewDecoder(table, nil)}
	w.deletes, err = newStatement(env, locators, func(input plan.Node) plan.Node {
		target := plan.Target{Table: table, Row: columnsOf(table), Locator: input.Output()[0]}
		return &plan.Modify{Target: target, Input: input, Actions: []plan.Action{{Do: plan.DoDelete}}}
	})
	if err != nil {
		return nil, err
	}
	w.inserts, err = newStatement(env, table, func(input plan.Node) plan.Node { return InsertInto(table, input) })
	return w, err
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

func newStatement(env Env, shape *catalog.Relation, write func(input plan.Node) plan.Node) (s *statement, err error) {
	s = &statement{env: env, feed: follow.NewFeed(shape, types.BatchSize), vectors: follow.NewVectors(shape)}
	scan := &plan.Foreign{Table: shape, Columns: columnsOf(shape), Request: s.feed}
	s.program, err = env.Compile(write(&plan.Project{Input: scan, Items: plan.Pass(scan.Columns...)}))
	return s, err
}

func (w *writer) delete(record *kv.Record) error {
	w.deletes.vectors[0].Append(types.Of(w.decoder.Locator(record)))
	return w.deletes.endRow()
}

// insert adds a stored row, after all earlier deletes.
func (w *writer) insert(stored []byte) error {
	if err := w.deletes.flush(); err != nil {
		return err
	}
	if err := w.decoder.Append(w.inserts.vectors, stored); err != nil {
		return err
	}
	return w.inserts.endRow()
}

func (w *writer) flush() error {
	if err := w.deletes.flush(); err != nil {
		return err
	}
	return w.inserts.flush()
}

func (s *statement) endRow() error {
	s.rows++
	if s.rows < types.BatchSize {
		return nil
	}
	return s.flush()
}

func (s *statement) flush() error {
	if s.rows == 0 {
		return nil
	}
	s.feed.Set(s.vectors, 0, s.rows)
	err := follow.Run(s.env, s.program, nil, nil)
	for _, vector := range s.vectors {
		vector.Reset(0)
	}
	s.rows = 0
	return err
}
