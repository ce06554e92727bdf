package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c command) createView(stmt *pg.ViewStmt) error {
	if err := checkViewClauses(stmt); err != nil {
		return err
	}
	text, query, err := c.freezeView(stmt.Query, "views")
	if err != nil {
		return err
	}
	if len(stmt.Aliases) > len(query.Columns) {
		return pgerr.New(pgerr.SyntaxError, "CREATE VIEW specifies more column names than columns")
	}
	name := stmt.View
	if name.Relpersistence != temporaryPersistence && c.usesTemporary(text) {
		name = proto.CloneOf(name)
		name.Relpersistence = temporaryPersistence
		c.notice(pgerr.SuccessfulCompletion, `view "%s" will be a temporary view`, name.Relname)
	}
	view, existing, err := c.newRelation(name, catalog.View)
	if err != nil {
		return err
	}
	view.Query = &text
	if err := addResultColumns(view, query, stringsOf(stmt.Aliases)); err != nil {
		return err
	}
	if existing != 0 && stmt.Replace {
		return c.replaceView(existing, view)
	}
	return c.create(view)
}

func checkViewClauses(stmt *pg.ViewStmt) error {
	if stmt.View.Relpersistence == unloggedPersistence {
		return pgerr.New(pgerr.SyntaxError, "views cannot be unlogged because they do not have storage")
	}
	if stmt.WithCheckOption > pg.ViewCheckOption_NO_CHECK_OPTION {
		return pgerr.Unsupported("WITH CHECK OPTION")
	}
	return checkViewOptions(stmt.Options)
}

func checkViewOptions(nodes []*pg.Node) error {
	return each(nodes, func(node *pg.Node) error {
		option := node.GetDefElem()
		if !slices.Contains([]string{"security_barrier", "security_invoker", "check_option"}, option.Defname) {
			return pgerr.New(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, option.Defname)
		}
		if on, err := optionBool(option); err == nil && !on {
			return nil
		}
		return pgerr.Unsupported("the view option %s", option.Defname)
	})
}

func (c command) freezeView(node *pg.Node, noun string) (catalog.Text, *plan.Statement, error) {
	if node.GetSelectStmt().GetIntoClause() != nil {
		return catalog.Text{}, nil, pgerr.New(pgerr.FeatureNotSupported, "%s must not contain SELECT INTO", noun)
	}
	for _, with := range node.GetSelectStmt().GetWithClause().GetCtes() {
		if with.GetCommonTableExpr().Ctequery.GetSelectStmt() == nil {
			return catalog.Text{}, nil, pgerr.New(pgerr.FeatureNotSupported, "%s must not contain data-modifying statements in WITH", noun)
		}
	}
	return c.Freeze(node)
}

func (c command) usesTemporary(text catalog.Text) bool {
	return slices.ContainsFunc(text.Names, func(name catalog.FrozenName) bool {
		relation := c.Catalog().Relation(name.ID)
		return relation != nil && relation.Temporary
	})
}

// replaceView gives a view a new query, which may add columns at the end and change no others.
func (c command) replaceView(id catalog.OID, replacement *catalog.Relation) error {
	view, err := c.lockReplaced(id, replacement)
	if err != nil {
		return err
	}
	if len(replacement.Columns) < len(view.Columns) {
		return pgerr.New(pgerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, old := range view.Columns {
		switch column := replacement.Columns[i]; {
		case column.Name != old.Name:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`, old.Name, column.Name).
				WithHint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead.")
		case column.TypeID != old.TypeID || column.Mod != old.Mod:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`,
				old.Name, old.Type.Format(old.Mod), column.Type.Format(column.Mod))
		}
	}
	for _, column := range replacement.Columns[len(view.Columns):] {
		view.AddColumn(column)
	}
	view.Query = replacement.Query
	return c.alter(view, false)
}

func (c command) freezeMaterialized(view *catalog.Relation, node *pg.Node) (*plan.Statement, error) {
	text, query, err := c.freezeView(node, "materialized views")
	switch {
	case err != nil:
		return nil, err
	case view.Unlogged:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "materialized views cannot be unlogged")
	case view.Temporary || c.usesTemporary(text):
		return nil, pgerr.New(pgerr.FeatureNotSupported, "materialized views must not use temporary tables or views")
	}
	view.Query = &text
	c.stampRefresh(view)
	return query, nil
}

// refreshView never blocks readers, so CONCURRENTLY needs no unique index.
func (c command) refreshView(stmt *pg.RefreshMatViewStmt) error {
	view, err := c.lockRelation(bind.RelationName(stmt.Relation), lock.Exclusive, c.requirePrivilege(catalog.Maintain))
	switch {
	case err != nil:
		return err
	case view.Kind != catalog.MaterializedView && view.Kind != catalog.Table:
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a table or materialized view`, view.Name)
	case view.Kind == catalog.Table:
		return pgerr.New(pgerr.FeatureNotSupported, `"%s" is not a materialized view`, view.Name)
	case stmt.Concurrent && view.Unpopulated:
		return pgerr.New(pgerr.FeatureNotSupported, "CONCURRENTLY cannot be used when the materialized view is not populated")
	case stmt.Concurrent && stmt.SkipData:
		return pgerr.New(pgerr.SyntaxError, "CONCURRENTLY and WITH NO DATA options cannot be used together")
	}
	err = update(c, view.ID, func(view *catalog.Relation) error {
		view.Unpopulated = stmt.SkipData
		c.stampRefresh(view)
		return nil
	})
	switch {
	case err != nil:
		return err
	case stmt.SkipData:
		return c.empty(view.ID)
	}
	return c.refresh(view.ID)
}

func (c command) stampRefresh(view *catalog.Relation) {
	view.Refreshed = max(calendar.FromTime(c.Now()), view.Refreshed+1)
}

// refresh recomputes a locked materialized view with its owner's rights.
func (c command) refresh(id catalog.OID) error {
	view := c.Catalog().Relation(id)
	query, err := bind.StoredAs(c.Session, *view.Query, view.Owner)
	if err != nil {
		return err
	}
	rows, err := c.open(query.Root)
	if err != nil {
		return err
	}
	defer rows.Close()
	return write.Replace(c.Session, c.Catalog().Relation(id), rows)
}
