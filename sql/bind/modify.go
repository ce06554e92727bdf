package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

func (b *binder) update(stmt *pg.UpdateStmt, outer *scope) output {
	t := b.writeTarget(stmt.Relation, catalog.Update)
	node, s := b.rowsToModify(t, stmt.FromClause, stmt.WhereClause, outer)
	node.Actions = []plan.Action{{Do: plan.DoUpdate, Set: b.setList(stmt.TargetList, t, s.in("UPDATE", permitLifting))}}
	node.Returning = len(stmt.ReturningList) > 0
	return b.returning(node, stmt.ReturningList, t, s)
}

func (b *binder) delete(stmt *pg.DeleteStmt, outer *scope) output {
	t := b.writeTarget(stmt.Relation, catalog.Delete)
	node, s := b.rowsToModify(t, stmt.UsingClause, stmt.WhereClause, outer)
	node.Actions = []plan.Action{{Do: plan.DoDelete}}
	node.Returning = len(stmt.ReturningList) > 0
	return b.returning(node, stmt.ReturningList, t, s)
}

// rowsToModify joins the target to the other tables of an UPDATE or DELETE, and filters the rows.
func (b *binder) rowsToModify(t *writeTarget, from []*pg.Node, where *pg.Node, outer *scope) (*plan.Modify, *scope) {
	if current := where.GetCurrentOfExpr(); current != nil {
		t.current, where = b.currentRow(current, t), nil
	}
	input, target := t.scan()
	s := newScope(outer).seeing(t.item)
	if len(from) > 0 {
		others := s.barring()
		input = crossJoin(input, b.from(from, others))
		s.items = append(s.items, others.items[1:]...)
	}
	condition := b.where(where, s, true)
	recheck := plan.And(t.visible(), condition)
	return &plan.Modify{Target: target, Input: plan.Where(input, condition), Recheck: recheck}, s
}

var (
	mergeMatches = map[pg.MergeMatchKind]plan.Match{
		pg.MergeMatchKind_MERGE_WHEN_MATCHED:               plan.Matched,
		pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET: plan.NotMatched,
		pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE: plan.NotMatchedBySource,
	}
	mergeVerbs = map[pg.CmdType]struct {
		verb plan.Verb
		need catalog.Privilege
	}{
		pg.CmdType_CMD_NOTHING: {plan.DoNothing, catalog.Select},
		pg.CmdType_CMD_INSERT:  {plan.DoInsert, catalog.Insert},
		pg.CmdType_CMD_UPDATE:  {plan.DoUpdate, catalog.Update}, pg.CmdType_CMD_DELETE: {plan.DoDelete, catalog.Delete},
	}
)

func (b *binder) merge(stmt *pg.MergeStmt, outer *scope) output {
	t := b.writeTarget(stmt.Relation, 0)
	scan, target := t.scan()
	sources := newScope(outer)
	join := &plan.Join{Kind: plan.Inner, Left: b.from([]*pg.Node{stmt.SourceRelation}, sources), Right: scan}
	s := sources.seeing(addItems(sources.items, []*fromItem{t.item})...)
	join.On = b.condition(stmt.JoinCondition, s.in("JOIN conditions"), "JOIN/ON")
	node := &plan.Modify{
		Target: target, Input: join, Recheck: plan.And(t.visible(), join.On), Merge: true,
		Returning: len(stmt.ReturningList) > 0,
	}
	views := map[plan.Match]*scope{plan.Matched: s, plan.NotMatched: sources, plan.NotMatchedBySource: s.seeing(t.item)}
	for _, entry := range stmt.MergeWhenClauses {
		clause := entry.GetMergeWhenClause()
		match := mergeMatches[clause.MatchKind]
		if slices.ContainsFunc(node.Actions,
			func(a plan.Action) bool { return a.Match == match && a.Condition == nil }) {
			fail(pgerr.SyntaxError, nowhere, "unreachable WHEN clause specified after unconditional WHEN clause")
		}
		node.Actions = append(node.Actions, b.mergeWhen(clause, t, views[match]))
	}
	keepUnmatched(node, join)
	if node.Returning {
		node.ActionName = plan.NewColumn("merge_action", types.Text)
		s.level.mergeAction = node.ActionName
	}
	return b.returning(node, stmt.ReturningList, t, s)
}

func (b *binder) mergeWhen(clause *pg.MergeWhenClause, t *writeTarget, s *scope) plan.Action {
	command := mergeVerbs[clause.CommandType]
	t.require(command.need)
	t.isRead = t.isRead || command.need == catalog.Select
	t.requireIntercepted(command.verb)
	action := plan.Action{
		Match: mergeMatches[clause.MatchKind], Do: command.verb,
		Condition: b.condition(clause.Condition, s.in("MERGE WHEN conditions"), "WHEN"),
	}
	switch action.Do {
	case plan.DoUpdate:
		action.Set = b.setList(clause.TargetList, t, s.in("UPDATE"))
	case plan.DoInsert:
		for position, value := range b.newInserter(t, clause.TargetList, clause.Override).
			valuesRow(clause.Values, s.in("VALUES")) {
			action.Set = append(action.Set, plan.Assignment{Position: position, Value: value})
		}
	}
	return action
}

// keepUnmatched makes a MERGE's join an outer one on the sides whose lone rows have an action.
func keepUnmatched(node *plan.Modify, join *plan.Join) {
	has := func(match plan.Match) bool {
		return slices.ContainsFunc(node.Actions, func(a plan.Action) bool { return a.Match == match })
	}
	if has(plan.NotMatched) {
		join.Kind = plan.LeftOuter
	}
	if !has(plan.NotMatchedBySource) {
		return
	}
	join.Kind = map[plan.JoinKind]plan.JoinKind{plan.Inner: plan.RightOuter, plan.LeftOuter: plan.FullOuter}[join.Kind]
	node.HasSource = plan.NewColumn("has source", types.Bool)
	join.Left = &plan.Project{
		Input: join.Left,
		Items: append(plan.Pass(join.Left.Output()...), plan.Item{Column: node.HasSource, Expr: plan.Bool(true)}),
	}
}
