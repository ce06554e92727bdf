package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

var rowStrengths = map[pg.LockClauseStrength]plan.RowStrength{
	pg.LockClauseStrength_LCS_FORKEYSHARE:    plan.ForKeyShare,
	pg.LockClauseStrength_LCS_FORSHARE:       plan.ForShare,
	pg.LockClauseStrength_LCS_FORNOKEYUPDATE: plan.ForNoKeyUpdate,
	pg.LockClauseStrength_LCS_FORUPDATE:      plan.ForUpdate,
}

// locking binds FOR UPDATE and its kin, less the node's input. It is nil if nothing is locked. It restates the
// targets over the tables beneath views and subqueries, so that they show the versions that were locked.
func (b *binder) locking(
	stmt *pg.SelectStmt, s *scope, isGrouped bool, recheck plan.Expr, targets []target,
) *plan.LockRows {
	if len(stmt.LockingClause) == 0 {
		return nil
	}
	if isGrouped || len(stmt.DistinctClause) > 0 || len(s.level.windows) > 0 || len(s.level.sets) > 0 {
		fail(pgerr.FeatureNotSupported, nowhere,
			"FOR UPDATE is not allowed with DISTINCT, GROUP BY, or aggregate, window or set-returning functions")
	}
	node := &plan.LockRows{Recheck: recheck}
	for _, entry := range stmt.LockingClause {
		clause := entry.GetLockingClause()
		named := lockedItems(clause, s)
		for _, item := range named {
			b.renamer.itemNamed(item)
		}
		for _, item := range itemsBeneath(named) {
			rowLock := item.binder.rowLock(node, item)
			rowLock.Strength = max(rowLock.Strength, rowStrengths[clause.Strength])
			rowLock.NoWait = rowLock.NoWait || clause.WaitPolicy == pg.LockWaitPolicy_LockWaitError
			rowLock.SkipLocked = !rowLock.NoWait &&
				(rowLock.SkipLocked || clause.WaitPolicy == pg.LockWaitPolicy_LockWaitSkip)
		}
	}
	if len(node.Locks) == 0 {
		return nil
	}
	b.writes = true
	reachThrough(node, s.items, targets)
	return node
}

func lockedItems(clause *pg.LockingClause, s *scope) (items []*fromItem) {
	for _, node := range clause.LockedRels {
		name := node.GetRangeVar()
		index := slices.IndexFunc(s.items, func(item *fromItem) bool { return item.alias == name.Relname })
		if index < 0 {
			fail(pgerr.UndefinedTable, name.Location,
				"relation \"%s\" in FOR UPDATE clause not found in FROM clause", name.Relname)
		}
		items = append(items, s.items[index])
	}
	if items != nil {
		return items
	}
	return lockableItems(s)
}

func lockableItems(s *scope) []*fromItem {
	return slices.DeleteFunc(slices.Clone(s.items), func(item *fromItem) bool {
		return item.table == nil && !item.readsTables
	})
}

// rowLock finds or adds the lock on an item's rows.
func (b *binder) rowLock(node *plan.LockRows, item *fromItem) *plan.RowLock {
	scan := item.scan
	switch {
	case item.table != nil && item.table.Kind() == catalog.MaterializedViewKind:
		fail(pgerr.WrongObjectType, nowhere, "cannot lock rows in materialized view \"%s\"", item.table.Name)
	case scan == nil || scan.Table.Kind() != catalog.TableKind:
		panic(unsupported(nowhere, "locking the rows of \"%s\", which is not a table,", item.alias))
	}
	if i := slices.IndexFunc(node.Locks, func(l plan.RowLock) bool { return l.Locator == scan.Locator }); i >= 0 {
		return &node.Locks[i]
	}
	b.lockTable(scan.Table.ID, lock.RowShare)
	b.lockPartitions(scan.Table, lock.RowShare)
	b.authorizeColumns(scan.Table, catalog.Update)
	if item.barrier != nil {
		rows := plan.Where(item.barrier.Input, b.visibleRows(scan.Table, scan.Columns, catalog.Update)).(*plan.Filter)
		item.barrier.Input = rows
		node.Recheck = plan.And(b.visibleRows(scan.Table, scan.Columns, catalog.Select), rows.Condition, node.Recheck)
	}
	node.Locks = append(node.Locks, plan.RowLock{Target: locate(scan)})
	return &node.Locks[len(node.Locks)-1]
}

// locate makes a scan say where its rows are.
func locate(scan *plan.Scan) plan.Target {
	if scan.Locator == nil {
		scan.Locator = plan.NewColumn("locator", types.Bytea)
	}
	return plan.Target{Table: scan.Table, Row: scan.Columns, Locator: scan.Locator}
}

// joinConditions is what the inner joins of a FROM clause require of every row.
func joinConditions(node plan.Node) plan.Expr {
	join, ok := node.(*plan.Join)
	switch {
	case !ok:
		return nil
	case join.Kind == plan.Inner:
		return plan.And(joinConditions(join.Left), joinConditions(join.Right), join.On)
	case join.Kind == plan.RightOuter:
		return joinConditions(join.Right)
	}
	return joinConditions(join.Left)
}
