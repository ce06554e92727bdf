package monitor

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/object"
)

// newStage resolves and checks what a CREATE STREAM reads, and decides whether its rows can be judged
// one by one.
func (d *definition) newStage(env Env, statement *syntax.CreateStream, given references) (stage, error) {
	query := selectOf(statement)
	s, rowByRow, err := watchingStage(env, statement, query, given)
	plain := s.Query == nil && s.Source != nil && s.Source.Kind() == catalog.TableKind
	switch {
	case err != nil:
		return s, err
	case given.trackBy != nil && !rowByRow:
		return s, errUntrackable()
	case given.trackBy != nil:
		return s, s.track(env, given.trackBy)
	case rowByRow && d.Key == nil && (plain || d.insertsOnly()):
		return s, nil
	case s.Source == nil && (given.columns.given || given.lookupColumns.given):
		return s, object.Invalid(keyColumns, `and "%s" apply only to a table and its lookup table`, keyLookupColumns)
	}
	result, err := s.freezeResult(env, query)
	if err != nil {
		return s, err
	}
	return d.resultStage(env, result)
}

// watchingStage gives the stage of a query that reads a table and perhaps a lookup table, or else the zero stage.
func watchingStage(
	env Env, statement *syntax.CreateStream, query *pg.SelectStmt, given references,
) (s stage, rowByRow bool, _ error) {
	var tables []*catalog.Relation
	for i, name := range tablesOf(query) {
		table, err := watchable(env, name)
		if err != nil || table.Kind() == catalog.ViewKind ||
			table.Kind() == catalog.MaterializedViewKind && i == 0 && statement.Query != nil {
			return s, false, err
		}
		tables = append(tables, outline(table))
	}
	if tables == nil {
		return s, false, nil
	}
	s.Source = tables[0]
	if len(tables) > 1 {
		s.Lookup = tables[1]
	}
	if err := s.narrow(given); err != nil || statement.Query == nil && statement.Where == nil {
		return s, true, err
	}
	text, bound, err := s.freeze(env, query)
	s.Query = &text
	return s, err == nil && isRowByRow(bound), err
}

// freeze checks a query over the stage's tables, and gives it in the form to store.
func (s stage) freeze(env Env, query *pg.SelectStmt) (catalog.Text, *plan.Statement, error) {
	if s.Source != nil {
		defer env.Draft().Suppose(env.Role(), s.tables()...)()
	}
	text, bound, err := env.Freeze(&pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}})
	switch {
	case err != nil:
		return text, nil, err
	case len(bound.Params) > 0:
		return text, nil, pgerr.Unsupported("a parameter in a stream")
	}
	return text, bound, checkLiterals(env, query, bound)
}

// narrow applies COLUMNS and LOOKUP_COLUMNS. A table that is joined with itself is seen in one way.
func (s *stage) narrow(given references) (err error) {
	if s.Source, err = given.columns.narrow(s.Source); err != nil {
		return err
	}
	switch {
	case s.Lookup != nil && s.Lookup.ID != s.Source.ID:
		s.Lookup, err = given.lookupColumns.narrow(s.Lookup)
	case given.lookupColumns.given:
		err = object.Invalid(keyLookupColumns, "applies only to a join with another table")
	case s.Lookup != nil:
		s.Lookup = s.Source
	}
	return err
}

// selectOf writes ON TABLE or ON QUERY, and the WHERE, as one query. It is nil if ON QUERY is no SELECT.
func selectOf(statement *syntax.CreateStream) *pg.SelectStmt {
	var query *pg.SelectStmt
	if statement.Query != nil {
		query = proto.CloneOf(statement.Query.Node.GetSelectStmt())
	} else {
		query = selectingAll(&pg.Node{Node: &pg.Node_RangeVar{RangeVar: statement.Table}})
	}
	switch {
	case query == nil || statement.Where == nil:
	case combinesRows(query):
		query = selectingAll(&pg.Node{Node: &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{
			Subquery: &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}, Alias: &pg.Alias{Aliasname: "query"},
		}}})
		fallthrough
	case query.WhereClause == nil:
		query.WhereClause = statement.Where.Node
	default:
		query.WhereClause = pg.MakeBoolExprNode(pg.BoolExprType_AND_EXPR,
			[]*pg.Node{query.WhereClause, statement.Where.Node}, -1)
	}
	return query
}

func selectingAll(from *pg.Node) *pg.SelectStmt {
	query := selecting(pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, -1), -1))
	query.FromClause = []*pg.Node{from}
	return query
}

// combinesRows reports whether a query has a clause after which a WHERE can only be about its result.
func combinesRows(query *pg.SelectStmt) bool {
	return query.Op != pg.SetOperation_SETOP_NONE || query.ValuesLists != nil || query.GroupClause != nil ||
		query.HavingClause != nil || query.DistinctClause != nil || query.LimitCount != nil || query.LimitOffset != nil
}

// tablesOf lists the watched table and any lookup table, or gives nil if the query is not of that shape.
func tablesOf(query *pg.SelectStmt) (names []*pg.RangeVar) {
	if query == nil || query.WithClause != nil || query.IntoClause != nil || query.LockingClause != nil {
		return nil
	}
	from := query.FromClause
	if len(from) == 1 && from[0].GetJoinExpr() != nil {
		join := from[0].GetJoinExpr()
		if flavor, _ := syntax.JoinFlavor(join); flavor != syntax.Semi && join.Jointype != pg.JoinType_JOIN_INNER {
			return nil
		}
		from = []*pg.Node{join.Larg, join.Rarg}
	}
	for _, item := range from {
		if item.GetRangeVar() == nil || len(from) > 2 {
			return nil
		}
		names = append(names, item.GetRangeVar())
	}
	return names
}

// watchable resolves a name to a view, or to a relation that has a change log.
func watchable(env Env, name *pg.RangeVar) (*catalog.Relation, error) {
	table, err := env.Relation(object.Name(name), lock.AccessShare, catalog.Select)
	if err != nil {
		return nil, err
	}
	return table, checkWatchable(table)
}

func checkWatchable(table *catalog.Relation) error {
	switch {
	case table.Temporary:
		return pgerr.New(pgerr.WrongObjectType, `a stream cannot read temporary table "%s"`, table.Name)
	case table.BuiltIn() || table.Kind() != catalog.ViewKind && table.Stored() == nil:
		return pgerr.New(pgerr.WrongObjectType, `a stream cannot read %s "%s"`, table.Kind(), table.Name).
			WithHint("Streams read tables, views and materialized views.")
	}
	return nil
}

// isRowByRow reports whether what a query gives for a row depends on that row and the lookup table
// alone, and so is the same whenever it is worked out.
func isRowByRow(bound *plan.Statement) bool {
	is := plan.TreeVolatility(bound.Root) <= builtin.Zoned
	plan.Walk(bound.Root, func(n plan.Node) {
		switch n.(type) {
		case *plan.Scan, *plan.Filter, *plan.Project, *plan.Join:
			is = is && !slices.ContainsFunc(plan.Exprs(n), plan.HasSubquery)
		default:
			is = false
		}
	})
	return is
}
