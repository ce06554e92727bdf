package tables

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/storage/lock"
)

func CreateView(c command.Command, stmt *pg.ViewStmt) error {
	if stmt.View.Relpersistence == command.UnloggedPersistence {
		return pgerr.New(pgerr.SyntaxError, "views cannot be unlogged because they do not have storage")
	}
	text, query, err := freezeView(c, stmt.Query, "views", bind.FreezeView)
	if err != nil {
		return err
	}
	if len(stmt.Aliases) > len(query.Columns) {
		return pgerr.New(pgerr.SyntaxError, "CREATE VIEW specifies more column names than columns")
	}
	name := stmt.View
	if name.Relpersistence != command.TemporaryPersistence && usesTemporary(c, text) {
		name = proto.CloneOf(name)
		name.Relpersistence = command.TemporaryPersistence
		c.Noticef(pgerr.SuccessfulCompletion, `view "%s" will be a temporary view`, name.Relname)
	}
	view, existing, err := c.NewRelation(name, catalog.ViewKind)
	if err != nil {
		return err
	}
	view.View().Query = &text
	if err := addResultColumns(view, query, clause.StringsOf(stmt.Aliases)); err != nil {
		return err
	}
	if err := setViewOptions(c, view, optionsGiven(stmt)); err != nil {
		return err
	}
	if existing != 0 && stmt.Replace {
		return replaceView(c, existing, view)
	}
	return c.Create(view)
}

// freezer is [bind.Freeze] or [bind.FreezeView].
type freezer func(bind.Resolver, *pg.Node) (catalog.Text, *plan.Statement, error)

func freezeView(c command.Command, node *pg.Node, noun string, freeze freezer) (catalog.Text, *plan.Statement, error) {
	if node.GetSelectStmt().GetIntoClause() != nil {
		return catalog.Text{}, nil, pgerr.New(pgerr.FeatureNotSupported, "%s must not contain SELECT INTO", noun)
	}
	for _, with := range node.GetSelectStmt().GetWithClause().GetCtes() {
		if with.GetCommonTableExpr().Ctequery.GetSelectStmt() == nil {
			return catalog.Text{}, nil, pgerr.New(pgerr.FeatureNotSupported,
				"%s must not contain data-modifying statements in WITH", noun)
		}
	}
	return freeze(c.Env, node)
}

func usesTemporary(c command.Command, text catalog.Text) bool {
	return slices.ContainsFunc(text.Names, func(name catalog.FrozenName) bool {
		relation := c.Catalog().Relation(name.ID)
		return relation != nil && relation.Temporary
	})
}

// replaceView gives a view a new query, which may add columns at the end and change no others.
func replaceView(c command.Command, id catalog.OID, replacement *catalog.Relation) error {
	view, err := depend.LockReplaced(c, id, replacement, lock.AccessExclusive)
	if err != nil {
		return err
	}
	if err := refuseCycle(c, id, replacement); err != nil {
		return err
	}
	if len(replacement.Columns) < len(view.Columns) {
		return pgerr.New(pgerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, old := range view.Columns {
		switch column := replacement.Columns[i]; {
		case column.Name != old.Name:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`,
				old.Name, column.Name).
				WithHint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead.")
		case column.TypeID != old.TypeID || column.Mod != old.Mod:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`,
				old.Name, old.Type.Format(old.Mod), column.Type.Format(column.Mod))
		case column.Collation.OID() != old.Collation.OID():
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change collation of view column "%s"`, old.Name)
		}
	}
	for _, column := range replacement.Columns[len(view.Columns):] {
		view.AddColumn(column)
	}
	*view.View() = *replacement.View()
	return c.Alter(view, false)
}
