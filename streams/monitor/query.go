package monitor

import (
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

// newStage resolves and checks what a CREATE STREAM reads.
func newStage(env Env, statement *syntax.CreateStream, given references) (s stage, err error) {
	query := selectOf(statement)
	source, lookup, err := tablesOf(query)
	if err != nil {
		return s, err
	}
	if s.Source, err = watchable(env, source, statement.Query == nil); err != nil {
		return s, err
	}
	if lookup != nil {
		if s.Lookup, err = watchable(env, lookup, true); err != nil {
			return s, err
		}
	}
	if err := s.narrow(given); err != nil || statement.Query == nil && statement.Where == nil {
		return s, err
	}
	defer env.Draft().Suppose(env.Role(), s.tables()...)()
	text, bound, err := env.Freeze(&pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}})
	if err != nil {
		return s, err
	}
	s.Query = &text
	if err := checkRowByRow(bound); err != nil {
		return s, err
	}
	return s, checkLiterals(env, query, bound)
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
		star := pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, -1)
		query = selecting(pg.MakeResTargetNodeWithVal(star, -1))
		query.FromClause = []*pg.Node{{Node: &pg.Node_RangeVar{RangeVar: statement.Table}}}
	}
	switch {
	case query == nil || statement.Where == nil:
	case query.WhereClause == nil:
		query.WhereClause = statement.Where.Node
	default:
		query.WhereClause = pg.MakeBoolExprNode(pg.BoolExprType_AND_EXPR,
			[]*pg.Node{query.WhereClause, statement.Where.Node}, -1)
	}
	return query
}

func errShape() error {
	return pgerr.Unsupported("a stream on this query").
		WithHint("A stream's query selects and filters the rows of one table, with at most one inner or LEFT SEMI JOIN. " +
			"For anything else, put the stream on a materialized view.")
}

// tablesOf finds the watched table, and the lookup table if there is one.
func tablesOf(query *pg.SelectStmt) (source, lookup *pg.RangeVar, err error) {
	if query == nil || query.WithClause != nil || query.IntoClause != nil || query.LockingClause != nil {
		return nil, nil, errShape()
	}
	from := query.FromClause
	if len(from) == 1 && from[0].GetJoinExpr() != nil {
		join := from[0].GetJoinExpr()
		if flavor, _ := syntax.JoinFlavor(join); flavor != syntax.Semi && join.Jointype != pg.JoinType_JOIN_INNER {
			return nil, nil, errShape()
		}
		from = []*pg.Node{join.Larg, join.Rarg}
	}
	switch {
	case len(from) == 1 && from[0].GetRangeVar() != nil:
		return from[0].GetRangeVar(), nil, nil
	case len(from) == 2 && from[0].GetRangeVar() != nil && from[1].GetRangeVar() != nil:
		return from[0].GetRangeVar(), from[1].GetRangeVar(), nil
	}
	return nil, nil, errShape()
}

// watchable resolves a name to a relation that has a change log.
func watchable(env Env, name *pg.RangeVar, orView bool) (*catalog.Relation, error) {
	table, err := env.Relation(object.Name(name), lock.AccessShare, catalog.Select)
	switch {
	case err != nil:
		return nil, err
	case table.Temporary:
		return nil, pgerr.New(pgerr.WrongObjectType, `a stream cannot read temporary table "%s"`, table.Name)
	case table.Kind() == catalog.MaterializedViewKind && !orView:
		return nil, pgerr.New(pgerr.WrongObjectType,
			`"%s" is a materialized view, but the first table of a stream's query must be a regular table`, table.Name)
	case table.Space() == 0 || table.Kind() != catalog.TableKind && table.Kind() != catalog.MaterializedViewKind:
		return nil, pgerr.New(pgerr.WrongObjectType, `a stream cannot read %s "%s"`, table.Kind(), table.Name).
			WithHint("Streams read tables and materialized views.")
	}
	return outline(table), nil
}

// checkRowByRow makes sure that what a query gives for a row depends on that row and the lookup
// table alone, and so is the same whenever it is worked out.
func checkRowByRow(bound *plan.Statement) (err error) {
	isSubquery := func(e plan.Expr) bool { _, is := e.(*plan.Subquery); return is }
	plan.Walk(bound.Root, func(n plan.Node) {
		switch n.(type) {
		case *plan.Scan, *plan.Filter, *plan.Project, *plan.Join:
		default:
			err = errShape()
		}
		for _, e := range plan.Exprs(n) {
			if plan.Contains(e, isSubquery) {
				err = pgerr.Unsupported("a subquery in a stream").WithHint("Use ON QUERY with a LEFT SEMI JOIN.")
			}
		}
	})
	switch {
	case err != nil:
		return err
	case len(bound.Params) > 0:
		return pgerr.Unsupported("a parameter in a stream")
	case plan.TreeVolatility(bound.Root) > builtin.Zoned:
		return pgerr.New(pgerr.InvalidObjectDefinition,
			"functions in a stream's filter, join condition and select list must be immutable")
	}
	return nil
}
