package monitor

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/monitor/rowkey"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// freezeResult checks a query whose result is to be followed, and gives it in the form to store.
func (s stage) freezeResult(env Env, query *pg.SelectStmt) (catalog.Text, error) {
	if query == nil || query.IntoClause != nil {
		return catalog.Text{}, pgerr.New(pgerr.SyntaxError, "the query of a stream must be a SELECT")
	}
	text, bound, err := s.freeze(env, query)
	if err != nil {
		return text, err
	}
	if bound.Writes {
		return text, pgerr.Unsupported("changing or locking rows in the query of a stream")
	}
	for _, relation := range follow.Beneath(env.Catalog(), text) {
		if err := checkWatchable(relation); err != nil {
			return text, err
		}
	}
	return text, nil
}

// bindResult binds a query whose privileges have been checked, whoever is now changing its tables.
func bindResult(env Env, query catalog.Text) (*plan.Statement, error) {
	return env.Outline(query)
}

// resultStage makes a stage that follows the result of a query, under the key that the stream gives or needs.
func (d *definition) resultStage(env Env, query catalog.Text) (stage, error) {
	return d.keyedStage(env, query, !d.insertsOnly())
}

// keyedStage is resultStage that is told whether to use a key which follows from the query.
func (d *definition) keyedStage(env Env, query catalog.Text, infers bool) (s stage, err error) {
	bound, err := bindResult(env, query)
	if err != nil {
		return s, err
	}
	s = stage{Result: &query}
	s.label(env.Catalog())
	if s.Journal, err = newJournal(env, bound.Columns, env.Txn().Store().NewSpace()); err != nil {
		return s, err
	}
	shape := rowkey.Infer(bound.Root, func(view *catalog.Relation) (*plan.Statement, error) {
		return bindResult(env, *view.Query())
	})
	for i, notNull := range shape.NotNull {
		s.Journal.Rows.Columns[i].NotNull = notNull
	}
	switch {
	case d.Key != nil:
		return s, s.Journal.keyByNames(d.Key)
	case shape.Keyed && infers:
		s.Journal.Keyed = true
		s.Journal.keyBy(shape.Key)
	default:
		s.Journal.keyBy(leading(s.Journal.Shown))
	}
	return s, nil
}

// leading lists the first positions.
func leading(count int) []int {
	positions := make([]int, count)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

func (j *journal) keyByNames(names []string) error {
	var positions []int
	for _, name := range names {
		named := func(column catalog.Column) bool { return column.Name == name }
		position := slices.IndexFunc(j.shown(), named)
		switch {
		case position < 0:
			return pgerr.New(pgerr.UndefinedColumn,
				`option "%s" names column "%s", which the stream does not publish`, keyKey, name)
		case slices.ContainsFunc(j.shown()[position+1:], named):
			return pgerr.New(pgerr.AmbiguousColumn, `option "%s" names column "%s", which is ambiguous`, keyKey, name)
		case !j.shown()[position].Type.Ordered():
			return errUnordered(keyKey, j.shown()[position])
		}
		positions = append(positions, position)
	}
	j.Keyed = true
	j.keyBy(positions)
	return nil
}

func errUnordered(option string, column catalog.Column) error {
	return object.Invalid(option, "names a column of type %s, which has no order", column.Type)
}

// label gives a result the present name of the first relation in its query, to show as its source.
func (s *stage) label(cat *catalog.Catalog) {
	s.Source = &catalog.Relation{Header: catalog.Header{Name: "query"}, Form: &catalog.Table{}}
	if named := s.reads(cat); len(named) > 0 {
		first := cat.Relation(named[0])
		s.Source.Header = catalog.Header{ID: first.ID, Parent: first.Parent, Name: first.Name}
	}
}

// spec describes a stage's result to its keeper.
func (s stage) spec(cat *catalog.Catalog, of *stream) *upkeep.Spec {
	return &upkeep.Spec{
		ID: s.Journal.Rows.ID, Query: *s.Result, Baseline: true,
		Database: cat.DatabaseOf(of.Extra), Role: of.Owner, Settings: of.Def.Settings,
	}
}
