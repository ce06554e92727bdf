package external

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage/lock"
)

// refresher makes external tables as their server now has them.
type refresher struct {
	Env
	engine remote.Engine
	// cascade drops what no longer fits, which is otherwise an error.
	cascade bool
}

func discovererOf(engine remote.Engine) (remote.Discoverer, error) {
	discoverer, ok := engine.(remote.Discoverer)
	if !ok {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "a %s server cannot be asked for its tables and columns",
			engine.Options().Engine)
	}
	return discoverer, nil
}

func (r refresher) nameOf(table *catalog.Relation) string {
	return syntax.QuoteName(r.Catalog().Schema(table.Parent).Name) + "." + syntax.QuoteName(table.Name)
}

// exec runs a statement that drops something.
func (r refresher) exec(statement string) error {
	if r.cascade {
		statement += " CASCADE"
	}
	_, err := r.Exec(statement)
	if pgerr.Is(err, pgerr.DependentObjectsStillExist) {
		return pgerr.From(err).WithHint(cascadeHint)
	}
	return err
}

const cascadeHint = "Change what depends on it first, or use REFRESH CASCADE to drop that too."

// table matches columns by name. One that stays keeps its id, its grants and what depends on it.
func (r refresher) table(table *catalog.Relation) error {
	discoverer, err := discovererOf(r.engine)
	if err := cmp.Or(err, checkOwned(r, table)); err != nil {
		return err
	}
	found, err := discoverer.Discover(r.Context(), table)
	if err != nil {
		return err
	}
	if err := r.LockTable(table.ID, lock.AccessExclusive); err != nil {
		return err
	}
	if table = r.Catalog().Relation(table.ID); table == nil {
		return nil
	}
	for _, column := range table.Columns {
		if slices.ContainsFunc(found, func(now remote.Column) bool { return r.sameName(column.Name, now.Name) }) {
			continue
		}
		err := r.exec("ALTER TABLE " + r.nameOf(table) + " DROP COLUMN " + syntax.QuoteName(column.Name))
		if err != nil {
			return err
		}
	}
	return r.follow(r.Catalog().Relation(table.ID), found)
}

func (r refresher) sameName(a, b string) bool { return r.engine.(remote.Discoverer).SameName(a, b) }

// follow adds and retypes columns.
func (r refresher) follow(table *catalog.Relation, found []remote.Column) error {
	changed, retyped := catalog.Clone(table), false
	for _, now := range found {
		at := slices.IndexFunc(changed.Columns, func(c catalog.Column) bool { return r.sameName(c.Name, now.Name) })
		var old *catalog.Column
		if at >= 0 {
			old = &changed.Columns[at]
		}
		column, err := localColumn(r, table, now, old)
		switch {
		case err != nil:
			return err
		case old == nil:
			changed.AddColumn(column)
		case old.TypeID != column.Type.OID || old.Mod != column.Mod:
			old.Type, old.TypeID, old.Mod, old.Default, retyped = column.Type, column.Type.OID, column.Mod, nil, true
		}
	}
	changed.External().Options[remote.Discovered.Key] = "true"
	if err := r.DDL().Alter(changed); err != nil || !retyped {
		return err
	}
	return r.refitViews(table.ID)
}

// refitViews gives the views on a relation, oldest first, the types that their queries now have.
func (r refresher) refitViews(id catalog.OID) error {
	var views []catalog.OID
	for dependent := range r.Catalog().Dependents(id) {
		views = append(views, dependent.Head().ID)
	}
	slices.Sort(views)
	for _, id := range views {
		if view := r.Catalog().Relation(id); view != nil && view.Query() != nil {
			if err := r.refit(view); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r refresher) refit(view *catalog.Relation) error {
	query, err := r.Bind(*view.Query())
	if err != nil {
		return r.misfit(view, err)
	}
	columns := query.Columns
	sameType := func(c catalog.Column, now *plan.Column) bool { return c.TypeID == now.T.OID && c.Mod == now.Mod }
	switch {
	case slices.EqualFunc(view.Columns, columns, sameType):
		return nil
	case view.Kind() != catalog.ViewKind:
		return r.misfit(view, pgerr.New(pgerr.DatatypeMismatch, "it stores a column whose type has changed"))
	}
	if err := r.LockTable(view.ID, lock.AccessExclusive); err != nil {
		return err
	}
	changed, err := catalog.Edit[*catalog.Relation](r.Draft(), view.ID)
	if err != nil {
		return err
	}
	for i, now := range columns {
		changed.Columns[i].Type, changed.Columns[i].TypeID, changed.Columns[i].Mod = now.T, now.T.OID, now.Mod
	}
	if err := r.DDL().Alter(changed); err != nil {
		return err
	}
	return r.refitViews(view.ID)
}

// misfit deals with a view that the new types break. Any other kind of error is passed on.
func (r refresher) misfit(view *catalog.Relation, reason error) error {
	failure := pgerr.From(reason)
	switch class := failure.Code[:2]; {
	case class != "42" && class != "22" || failure.Code == pgerr.InsufficientPrivilege:
		return reason
	case r.cascade:
		r.Notice(pgerr.New(pgerr.SuccessfulCompletion, `drop cascades to %s %s`, view.Kind(), view.Name))
		return r.DDL().Drop(view, true)
	}
	return pgerr.New(pgerr.DependentObjectsStillExist, `%s "%s" does not fit the server's new column types: %s`,
		view.Kind(), view.Name, failure.Message).WithHint(cascadeHint)
}
