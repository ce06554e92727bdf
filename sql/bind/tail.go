package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// tail is what follows the computing of a query's rows: ORDER BY, DISTINCT, FOR UPDATE and LIMIT.
type tail struct {
	order []plan.SortKey
	// distinct is nil without DISTINCT.
	distinct []plan.Expr
	// sets are the select list's set-returning calls, if they wait for the sort and for DISTINCT ON.
	sets          setCalls
	lock          *plan.LockRows
	count, offset plan.Expr
	withTies      bool
}

func (b *binder) tail(stmt *pg.SelectStmt, targets []target, s *scope) *tail {
	term := func(clause string) func(*pg.Node) plan.Expr {
		return func(node *pg.Node) plan.Expr {
			if e := findTarget(node, targets, clause); e != nil {
				return e
			}
			return b.expr(node, s.in(clause, permitAll))
		}
	}
	t := &tail{
		order:    b.sortKeys(stmt.SortClause, term("ORDER BY")),
		withTies: stmt.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES,
	}
	switch {
	case len(stmt.DistinctClause) == 0:
	case stmt.DistinctClause[0].Node == nil:
		t.distinct = targetExprs(targets)
		for i, key := range t.order {
			if indexOf(t.distinct, key.Expr) < 0 {
				fail(pgerr.InvalidColumnReference, location(stmt.SortClause[i].GetSortBy().Node),
					"for SELECT DISTINCT, ORDER BY expressions must appear in select list")
			}
		}
	default:
		t.distinct = mapped(stmt.DistinctClause, term("DISTINCT ON"))
		t.orderForDistinctOn(location(stmt.DistinctClause[0]))
	}
	for i, key := range t.distinct {
		t.distinct[i] = b.ordered(key, "equality", nowhere)
	}
	if t.withTies && stmt.LimitCount.GetAConst().GetIsnull() {
		fail(pgerr.InvalidRowCountInLimitClause, nowhere, "row count cannot be null in FETCH FIRST ... WITH TIES clause")
	}
	t.count, t.offset = b.limit(stmt.LimitCount, s, "LIMIT"), b.limit(stmt.LimitOffset, s, "OFFSET")
	return t
}

// orderForDistinctOn checks that the DISTINCT ON keys lead the order, and adds any that it lacks.
func (t *tail) orderForDistinctOn(at int32) {
	sorted := sortExprs(t.order)
	leading := slices.IndexFunc(sorted, func(e plan.Expr) bool { return indexOf(t.distinct, e) < 0 })
	if leading >= 0 && !containsAll(sorted[:leading], t.distinct) {
		fail(pgerr.InvalidColumnReference, at, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
	}
	for _, key := range t.distinct {
		if indexOf(sorted, key) < 0 && key.Type() != types.Unknown {
			t.order = append(t.order, plan.SortKey{Expr: key})
		}
	}
}

func (b *binder) sortKeys(clause []*pg.Node, term func(*pg.Node) plan.Expr) []plan.SortKey {
	return mapped(clause, func(node *pg.Node) plan.SortKey {
		by := node.GetSortBy()
		using := lastWord(by.UseOp)
		if using != "" && using != "<" && using != ">" {
			fail(pgerr.WrongObjectType, by.Location, "operator %s is not a valid ordering operator", using)
		}
		descending := by.SortbyDir == pg.SortByDir_SORTBY_DESC || using == ">"
		return plan.SortKey{
			Expr:       b.ordered(term(by.Node), "ordering", location(by.Node)),
			Descending: descending,
			NullsFirst: by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST ||
				descending && by.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST,
		}
	})
}

func sortExprs(keys []plan.SortKey) []plan.Expr {
	return mapped(keys, func(key plan.SortKey) plan.Expr { return key.Expr })
}

func (b *binder) limit(node *pg.Node, s *scope, clause string) plan.Expr {
	if node == nil {
		return nil
	}
	return b.require(b.rowInvariant(node, s, clause), types.Int8, clause, location(node))
}

// rowInvariant binds an expression that may not use its own query's columns.
func (b *binder) rowInvariant(node *pg.Node, s *scope, clause string) plan.Expr {
	before := s.level.references
	e := b.expr(node, s.in(clause))
	if s.level.references != before {
		fail(pgerr.InvalidColumnReference, location(node), "argument of %s must not contain variables", clause)
	}
	return e
}

// restate rewrites the keys.
func (t *tail) restate(f func(plan.Expr) plan.Expr) {
	for i := range t.order {
		t.order[i].Expr = f(t.order[i].Expr)
	}
	for i := range t.distinct {
		t.distinct[i] = f(t.distinct[i])
	}
}

// finish applies the tail and then computes the targets, so that rows which are cut cost nothing
// and locked rows show their latest values.
func (b *binder) finish(node plan.Node, targets []target, t *tail) output {
	node = b.computeKeys(node, targets, t)
	// Removing duplicates first leaves less to sort, unless the order chooses among them.
	distinctFirst := t.distinct != nil && containsAll(t.distinct, sortExprs(t.order)) &&
		containsAll(t.distinct, targetExprs(targets))
	t.order, t.distinct = b.keyedOrder(t.order), b.keys(t.distinct, builtin.UsesEquality)
	node = b.computeKeys(node, targets, t)
	if distinctFirst {
		node = &plan.Distinct{Input: node, Keys: t.distinct}
	}
	if len(t.order) > 0 {
		node = &plan.Sort{Input: node, Keys: t.order}
	}
	if t.distinct != nil && !distinctFirst {
		node = &plan.Distinct{Input: node, Keys: t.distinct}
	}
	node = t.sets.over(node)
	if t.lock != nil {
		t.lock.Input = node
		node = t.lock
	}
	if t.count != nil || t.offset != nil {
		limit := &plan.Limit{Input: node, Count: t.count, Offset: t.offset}
		if t.withTies {
			limit.Ties = sortExprs(t.order)
		}
		node = limit
	}
	return b.projectTargets(node, targets)
}

// computeKeys evaluates the tail's keys once, and has the targets that are keys reuse them.
func (b *binder) computeKeys(input plan.Node, targets []target, t *tail) plan.Node {
	var keys []plan.Expr
	var columns []*plan.Column
	t.restate(func(e plan.Expr) plan.Expr {
		if isColumn(e) {
			return e
		}
		if indexOf(keys, e) < 0 {
			keys, columns = append(keys, e), append(columns, b.columnFor("key", e))
		}
		return columns[indexOf(keys, e)]
	})
	if len(keys) == 0 {
		return input
	}
	for i := range targets {
		if key := indexOf(keys, targets[i].expr); key >= 0 && t.lock == nil {
			targets[i].expr = columns[key]
		}
	}
	passed := input.Output()
	return project(input, slices.Concat(passed, columns), slices.Concat(exprsOf(passed), keys))
}

// orderResult applies the tail of a set operation or of VALUES, which sees only the result.
func (b *binder) orderResult(stmt *pg.SelectStmt, result output, outer *scope) output {
	if len(stmt.LockingClause) > 0 {
		fail(pgerr.FeatureNotSupported, nowhere, "FOR UPDATE is not allowed with UNION/INTERSECT/EXCEPT or VALUES")
	}
	if len(stmt.SortClause) == 0 && stmt.LimitCount == nil && stmt.LimitOffset == nil {
		return result
	}
	s := newScope(outer).seeing(newItem("", result.columns))
	targets := mapped(result.columns, func(column *plan.Column) target { return target{column.Name, column} })
	t := b.tail(stmt, targets, s)
	for i, key := range t.order {
		if stmt.Op != pg.SetOperation_SETOP_NONE && indexOf(exprsOf(result.columns), key.Expr) < 0 ||
			len(s.level.aggregates)+len(s.level.windows)+len(s.level.sets) > 0 {
			fail(pgerr.FeatureNotSupported, location(stmt.SortClause[i].GetSortBy().Node),
				"invalid UNION/INTERSECT/EXCEPT ORDER BY clause: only result column names can be used")
		}
	}
	return b.finish(result.node, targets, t)
}
