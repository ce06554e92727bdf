package tables

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

func freezeMaterialized(c command.Command, view *catalog.Relation, node *pg.Node) (*plan.Statement, error) {
	freeze := bind.Freeze
	if view.Unpopulated() {
		freeze = bind.FreezeView
	}
	text, query, err := freezeView(c, node, "materialized views", freeze)
	switch {
	case err != nil:
		return nil, err
	case view.Unlogged:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "materialized views cannot be unlogged")
	case view.Temporary || usesTemporary(c, text):
		return nil, pgerr.New(pgerr.FeatureNotSupported, "materialized views must not use temporary tables or views")
	}
	view.View().Query = &text
	stampRefresh(c, view)
	return query, nil
}

// DefineMaterialized makes a view with no rows, or gives the one that it replaces its query and leaves its rows to
// be refreshed. It gives nil if IF NOT EXISTS leaves nothing to do.
func DefineMaterialized(c command.Command, stmt *pg.CreateTableAsStmt, orReplace bool) (*catalog.Relation, error) {
	next, existing, err := c.NewRelation(stmt.Into.Rel, catalog.MaterializedViewKind)
	if err != nil {
		return nil, err
	}
	if existing == 0 || !orReplace || stmt.IfNotExists {
		empty := proto.CloneOf(stmt)
		empty.Into.SkipData = true
		view, _, err := CreateFromQuery(c, empty, &syntax.CreateTable{})
		return view, err
	}
	if err := clause.CheckStorage(stmt.Into.AccessMethod, stmt.Into.TableSpaceName, stmt.Into.Options); err != nil {
		return nil, err
	}
	// This lets readers in, who see the old rows until the commit.
	if _, err := depend.LockReplaced(c, existing, next, lock.Exclusive); err != nil {
		return nil, err
	}
	if _, err := defineByQuery(c, next, stmt); err != nil {
		return nil, err
	}
	if err := refuseCycle(c, existing, next); err != nil {
		return nil, err
	}
	err = reshape(c, c.Catalog().Relation(existing), next)
	return c.Catalog().Relation(existing), err
}

// refuseCycle keeps a view's new query from reading that view through a materialized one, whose every refresh
// would then call for another.
func refuseCycle(c command.Command, id catalog.OID, next *catalog.Relation) error {
	type visit struct {
		id           catalog.OID
		materialized bool
	}
	seen := map[visit]bool{}
	var reaches func(from *catalog.Relation, materialized bool) bool
	reaches = func(from *catalog.Relation, materialized bool) bool {
		materialized = materialized || from.Kind() == catalog.MaterializedViewKind
		return from.Query() != nil && slices.ContainsFunc(from.Query().Names, func(name catalog.FrozenName) bool {
			read, here := c.Catalog().Relation(name.ID), visit{name.ID, materialized}
			if read == nil || seen[here] || name.ID == id {
				return name.ID == id && materialized
			}
			seen[here] = true
			return reaches(read, materialized)
		})
	}
	if reaches(next, false) {
		return pgerr.New(pgerr.InvalidObjectDefinition, `%s "%s" would depend on itself`, next.Kind(), next.Name)
	}
	return nil
}

// reshape gives a view the query and the columns of another. A column can only be added at the end, so those that
// stay are the leading ones of the new that the old has too, in that order.
func reshape(c command.Command, old, next *catalog.Relation) error {
	var dropped []command.Object
	staying := 0
	for _, column := range old.Columns {
		if staying < len(next.Columns) && sameColumn(column, next.Columns[staying]) {
			staying++
		} else {
			dropped = append(dropped, command.ColumnObject(old.ID, command.ColumnPart, column.ID))
		}
	}
	if len(dropped) > 0 {
		if err := c.LockTable(old.ID, lock.AccessExclusive); err != nil {
			return err
		}
		if err := depend.Drop(c, depend.RestrictOnly, dropped...); err != nil {
			return err
		}
	}
	return rewrite.Table(c, old.ID, func(e *rewrite.Edit) error {
		e.Table.View().Query = next.Query()
		if err := lists.Each(next.Columns[staying:], func(column catalog.Column) error {
			return appendColumn(e.Table, column)
		}); err != nil {
			return err
		}
		return restoreIndexes(e, catalog.Clone(old))
	})
}

func sameColumn(a, b catalog.Column) bool {
	return a.Name == b.Name && a.Type.OID == b.Type.OID && a.Mod == b.Mod
}

// restoreIndexes brings back the indexes that went with columns which have only moved.
func restoreIndexes(e *rewrite.Edit, old *catalog.Relation) error {
	for _, index := range old.Indexes() {
		if slices.ContainsFunc(e.Table.Indexes(), func(kept catalog.Index) bool { return kept.ID == index.ID }) {
			continue
		}
		fits := true
		for _, id := range columnsIn(&index) {
			before := old.Columns[old.Position(*id)]
			if after := e.Table.Column(before.Name); after != nil && sameColumn(before, *after) {
				*id = after.ID
			} else {
				fits = false
			}
		}
		if !fits {
			e.Noticef(pgerr.SuccessfulCompletion, `dropping index "%s", which the new columns do not fit`, index.Name)
			continue
		}
		index.Space = e.Draft().NewSpace()
		e.Table.Stored().Indexes = append(e.Table.Stored().Indexes, index)
	}
	return nil
}

// columnsIn points at each mention of a column in an index.
func columnsIn(index *catalog.Index) (ids []*catalog.ColumnID) {
	for i, key := range index.Keys {
		if key.Column != 0 {
			ids = append(ids, &index.Keys[i].Column)
		}
	}
	for i := range index.Include {
		ids = append(ids, &index.Include[i])
	}
	for _, text := range index.Texts() {
		for _, name := range text.Names {
			for i, column := range name.Columns {
				if column.Used {
					ids = append(ids, &name.Columns[i].ID)
				}
			}
		}
	}
	return ids
}

// KeyByContent makes a materialized view that the caller has locked ContentKeyed.
func KeyByContent(c command.Command, id catalog.OID) error {
	if c.Catalog().Relation(id).ContentKeyed() {
		return nil
	}
	if err := c.LockTable(id, lock.AccessExclusive); err != nil {
		return err
	}
	return rewrite.Table(c, id, func(e *rewrite.Edit) error {
		e.Table.Stored().ContentKeyed = true
		return nil
	})
}

// RefreshView never blocks readers, so CONCURRENTLY needs no unique index.
func RefreshView(c command.Command, stmt *pg.RefreshMatViewStmt) error {
	view, err := c.LockRelation(bind.RelationName(stmt.Relation), lock.Exclusive, c.RequirePrivilege(catalog.Maintain))
	switch {
	case err != nil:
		return err
	case view.Kind() != catalog.MaterializedViewKind && view.Kind() != catalog.TableKind:
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a table or materialized view`, view.Name)
	case view.Kind() == catalog.TableKind:
		return pgerr.New(pgerr.FeatureNotSupported, `"%s" is not a materialized view`, view.Name)
	case stmt.Concurrent && view.Unpopulated():
		return pgerr.New(pgerr.FeatureNotSupported,
			"CONCURRENTLY cannot be used when the materialized view is not populated")
	case stmt.Concurrent && stmt.SkipData:
		return pgerr.New(pgerr.SyntaxError, "CONCURRENTLY and WITH NO DATA options cannot be used together")
	}
	_, err = Refresh(c, view.ID, !stmt.SkipData)
	return err
}

func stampRefresh(c command.Command, view *catalog.Relation) {
	view.MaterializedView().Refreshed = max(calendar.FromTime(c.Now()), view.MaterializedView().Refreshed+1)
}

// Refresh recomputes a locked materialized view with its owner's rights, or else empties it. It counts the rows.
func Refresh(c command.Command, id catalog.OID, populate bool) (count int64, err error) {
	err = command.Update(c, id, func(view *catalog.Relation) error {
		view.MaterializedView().Unpopulated = !populate
		stampRefresh(c, view)
		return nil
	})
	switch {
	case err != nil:
		return 0, err
	case !populate:
		return 0, Empty(c, id)
	}
	view := c.Catalog().Relation(id)
	err = c.AsOwner(view, func() (err error) {
		count, err = recompute(c, view)
		return err
	})
	return count, err
}

func recompute(c command.Command, view *catalog.Relation) (int64, error) {
	query, err := bind.StoredAs(c.Env, *view.Query(), view.Owner)
	if err != nil {
		return 0, err
	}
	rows, err := c.OpenQuery(query.Root)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	return write.Replace(c.Env, c.Catalog().Relation(view.ID), rows)
}
