// Package indexes has CREATE INDEX and REINDEX.
package indexes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

const maxIndexColumns = 32

// Create blocks writers while it builds, with CONCURRENTLY too.
func Create(c command.Command, stmt *pg.IndexStmt) error {
	if stmt.Concurrent {
		if err := c.RequireNoBlock("CREATE INDEX CONCURRENTLY"); err != nil {
			return err
		}
	}
	c.Only = !stmt.Relation.Inh
	table, err := c.LockRelation(bind.RelationName(stmt.Relation), lock.Share, c.RequireOwner)
	if err != nil {
		return err
	}
	if table.Kind() != catalog.TableKind && table.Kind() != catalog.MaterializedViewKind {
		return command.ErrWrongKind(table, `cannot create index on relation "%s"`, table.Name)
	}
	if stmt.Concurrent && table.IsPartitioned() {
		return pgerr.New(pgerr.FeatureNotSupported, `cannot create index on partitioned table "%s" concurrently`, table.Name)
	}
	if stmt.Idxname != "" {
		if err := c.Draft().LockName(table.Parent, stmt.Idxname); err != nil {
			return err
		}
		if c.Catalog().RelationID(table.Parent, stmt.Idxname) != 0 {
			return c.SkipIf(stmt.IfNotExists, catalog.ErrNameTaken(table, stmt.Idxname))
		}
	}
	return rewrite.Table(c, table.ID, func(e *rewrite.Edit) error { return DefineIndex(e, stmt) })
}

func DefineIndex(e *rewrite.Edit, stmt *pg.IndexStmt) error {
	if err := cmp.Or(checkIndexMethod(stmt.AccessMethod), clause.CheckTablespace(stmt.TableSpace),
		clause.CheckStorageParameters(stmt.Options)); err != nil {
		return err
	}
	index := catalog.Index{Name: stmt.Idxname, Unique: stmt.Unique, NullsNotDistinct: stmt.NullsNotDistinct}
	var names []string
	for i, node := range slices.Concat(stmt.IndexParams, stmt.IndexIncludingParams) {
		key, err := Key(e, node.GetIndexElem())
		switch {
		case err != nil:
			return err
		case i < len(stmt.IndexParams):
			index.Keys = append(index.Keys, key)
		case key.Expr != nil:
			return pgerr.New(pgerr.FeatureNotSupported, "expressions are not supported in included columns")
		default:
			index.Include = append(index.Include, key.Column)
		}
		names = append(names, keyName(node.GetIndexElem(), names))
	}
	if err := lists.Each(command.KeyColumns(&index), func(id catalog.ColumnID) error {
		return RequireOrdered(e.Table.Columns[e.Table.Position(id)].Type)
	}); err != nil {
		return err
	}
	if stmt.WhereClause != nil {
		text, _, err := bind.FreezeExpr(e.Env, e.Table, stmt.WhereClause, bind.Use{Kind: bind.IndexPredicate})
		if err != nil {
			return err
		}
		index.Predicate = &text
	}
	return AddIndex(e, index, names, false)
}

func checkIndexMethod(method string) error {
	switch method {
	case "btree":
		return nil
	case "hash", "gin", "gist", "spgist", "brin":
		return pgerr.Unsupported(`index access method "%s"`, method)
	default:
		return pgerr.New(pgerr.UndefinedObject, `access method "%s" does not exist`, method)
	}
}

func RequireOrdered(t *types.Type) error {
	if t.Ordered() {
		return nil
	}
	return pgerr.New(pgerr.UndefinedObject, `data type %s has no default operator class for access method "btree"`, t)
}

// Key reads a column or an expression of an index, or of a partition key.
func Key(e *rewrite.Edit, element *pg.IndexElem) (catalog.IndexKey, error) {
	key := catalog.IndexKey{Descending: element.Ordering == pg.SortByDir_SORTBY_DESC}
	key.NullsFirst = element.NullsOrdering == pg.SortByNulls_SORTBY_NULLS_FIRST ||
		key.Descending && element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_LAST
	name := element.Name
	if fields := element.Expr.GetColumnRef().GetFields(); len(fields) == 1 {
		name = clause.StringsOf(fields)[0]
	}
	if name != "" {
		column := e.Table.Column(name)
		if column == nil {
			return key, pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, name)
		}
		key.Column = column.ID
		return key, checkKeyOrder(element, column.Type)
	}
	text, bound, err := bind.FreezeExpr(e.Env, e.Table, element.Expr, bind.Use{Kind: bind.IndexKey})
	if err != nil {
		return key, err
	}
	key.Expr = &text
	return key, cmp.Or(RequireOrdered(bound.Expr.Type()), checkKeyOrder(element, bound.Expr.Type()))
}

// checkKeyOrder accepts the collations and operator classes that give a type's usual order, as
// the pattern classes do under the C collation.
func checkKeyOrder(element *pg.IndexElem, t *types.Type) error {
	if len(element.Opclass) > 0 {
		class := lists.Last(clause.StringsOf(element.Opclass))
		forText := t.Category == types.CategoryString &&
			(class == "text_ops" || strings.HasSuffix(class, "_pattern_ops"))
		if !forText && class != t.Name+"_ops" {
			return pgerr.Unsupported(`operator class "%s"`, class)
		}
	}
	return clause.CheckCollation(element.Collation, t)
}

// keyName is what a key adds to its index's generated name.
func keyName(element *pg.IndexElem, earlier []string) string {
	base := cmp.Or(element.Name, exprName(element.Expr), "expr")
	name := base
	for n := 1; slices.Contains(earlier, name); n++ {
		name = base + strconv.Itoa(n)
	}
	return name
}

func exprName(expr *pg.Node) string {
	switch n := expr.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return lists.Last(clause.StringsOf(n.ColumnRef.Fields))
	case *pg.Node_FuncCall:
		return lists.Last(clause.StringsOf(n.FuncCall.Funcname))
	case *pg.Node_TypeCast:
		return cmp.Or(exprName(n.TypeCast.Arg), lists.Last(clause.StringsOf(n.TypeCast.TypeName.Names)))
	case *pg.Node_CoalesceExpr:
		return "coalesce"
	case *pg.Node_CaseExpr:
		return "case"
	default:
		return ""
	}
}

func AddIndex(e *rewrite.Edit, index catalog.Index, keyNames []string, constraint bool) error {
	if len(index.Keys)+len(index.Include) > maxIndexColumns {
		return pgerr.New(pgerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	}
	err := e.IdentifyIndex(e.Table, &index, keyNames, constraint)
	e.Table.Stored().Indexes = append(e.Table.Indexes(), index)
	return err
}

// Reindex builds one index or all of a table's anew.
func Reindex(c command.Command, stmt *pg.ReindexStmt) error {
	if stmt.Relation == nil {
		return pgerr.Unsupported("REINDEX of a schema or a database")
	}
	found, err := c.LockNamed(pg.ObjectType_OBJECT_TABLE, bind.RelationName(stmt.Relation), lock.AccessExclusive,
		c.RequirePrivilege(catalog.Maintain))
	if err != nil {
		return err
	}
	if stmt.Kind == pg.ReindexObjectType_REINDEX_OBJECT_INDEX {
		err = c.RequireKind(found, pg.ObjectType_OBJECT_INDEX)
	} else if kind := c.Catalog().Relation(found.ID).Kind(); found.Part != command.Whole ||
		kind != catalog.TableKind && kind != catalog.MaterializedViewKind {
		err = pgerr.New(pgerr.WrongObjectType, `"%s" is not a table or materialized view`, stmt.Relation.Relname)
	}
	if err != nil {
		return err
	}
	return c.AsOwner(c.Catalog().Get(found.ID), func() error { return rebuild(c, found) })
}

// rebuild builds an index again, or all those of a table.
func rebuild(c command.Command, found command.Object) error {
	return lists.Each(c.Catalog().Leaves(c.Catalog().Relation(found.ID)), func(leaf *catalog.Relation) error {
		return rewrite.Table(c, leaf.ID, func(e *rewrite.Edit) error {
			named := c.Catalog().IndexIn(e.Table, found.Sub)
			for i := range e.Table.Indexes() {
				if index := &e.Table.Indexes()[i]; index.Space != 0 && (found.Part == command.Whole || index == named) {
					index.Space = c.Draft().NewSpace()
				}
			}
			return nil
		})
	})
}
