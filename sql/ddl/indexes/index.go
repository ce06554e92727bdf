// Package indexes has CREATE INDEX, REINDEX and exclusion constraints.
package indexes

import (
	"cmp"
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

const maxIndexColumns = 32

// Create blocks writers while it builds, unless it is CONCURRENTLY.
func Create(c command.Command, stmt *pg.IndexStmt) error {
	mode := lock.Share
	if stmt.Concurrent {
		if err := c.RequireNoBlock("CREATE INDEX CONCURRENTLY"); err != nil {
			return err
		}
		mode = lock.ShareUpdateExclusive
	}
	c.Only = !stmt.Relation.Inh
	table, err := c.LockRelation(bind.RelationName(stmt.Relation), mode, c.RequireOwner)
	if err != nil {
		return err
	}
	if table.Kind() != catalog.TableKind && table.Kind() != catalog.MaterializedViewKind {
		return command.ErrWrongKind(table, `cannot create index on relation "%s"`, table.Name)
	}
	if stmt.Concurrent && table.IsPartitioned() {
		return pgerr.New(pgerr.FeatureNotSupported, `cannot create index on partitioned table "%s" concurrently`,
			table.Name)
	}
	if stmt.Idxname != "" {
		if err := c.Draft().LockName(table.Parent, stmt.Idxname); err != nil {
			return err
		}
		if c.Catalog().RelationID(table.Parent, stmt.Idxname) != 0 {
			return c.SkipIf(stmt.IfNotExists, catalog.ErrNameTaken(table, stmt.Idxname))
		}
	}
	if stmt.Concurrent && !table.Temporary {
		return createConcurrently(c, table.ID, stmt)
	}
	return build(c, table.ID, func(e *rewrite.Edit) error { return DefineIndex(e, stmt) })
}

// build defines an index as the current role, and fills it as the table's owner.
func build(c command.Command, table catalog.OID, define func(*rewrite.Edit) error) error {
	edit, err := rewrite.Start(c, table)
	if err != nil {
		return err
	}
	if err := define(edit); err != nil {
		return err
	}
	return c.AsOwner(edit.Table, edit.Save)
}

// DefineIndex adds an index that is no constraint's.
func DefineIndex(e *rewrite.Edit, stmt *pg.IndexStmt) error {
	index, names, err := readIndex(e, stmt)
	if err != nil {
		return err
	}
	return AddIndex(e, index, names, false)
}

// readIndex also gives what each column adds to a generated name.
func readIndex(e *rewrite.Edit, stmt *pg.IndexStmt) (index catalog.Index, names []string, err error) {
	method, err := findMethod(stmt)
	err = cmp.Or(err, clause.CheckTablespace(stmt.TableSpace), clause.CheckStorageParameters(stmt.Options))
	if err != nil {
		return index, nil, err
	}
	index = catalog.Index{Name: stmt.Idxname, Unique: stmt.Unique, NullsNotDistinct: stmt.NullsNotDistinct}
	if method != opclass.BTree {
		index.Method = method.Name
	}
	if err := readKeys(e, &index, stmt); err != nil {
		return index, nil, err
	}
	if index.Include, err = lists.Map(stmt.IndexIncludingParams, func(node *pg.Node) (catalog.ColumnID, error) {
		key, _, err := indexKey(e, node.GetIndexElem())
		if key.Expr != nil {
			err = pgerr.New(pgerr.FeatureNotSupported, "expressions are not supported in included columns")
		}
		return key.Column, err
	}); err != nil {
		return index, nil, err
	}
	for _, node := range slices.Concat(stmt.IndexParams, stmt.IndexIncludingParams) {
		names = append(names, keyName(node.GetIndexElem(), names))
	}
	if stmt.WhereClause != nil {
		index.Predicate = new(catalog.Text)
		*index.Predicate, _, err = bind.FreezeExpr(e.Env, e.Table, stmt.WhereClause, bind.Use{Kind: bind.IndexPredicate})
	}
	return index, names, err
}

func readKeys(e *rewrite.Edit, index *catalog.Index, stmt *pg.IndexStmt) error {
	var keyTypes []*types.Type
	for n, node := range stmt.IndexParams {
		key, t, err := indexKey(e, node.GetIndexElem())
		if err == nil {
			err = declareClass(e, opclass.MethodNamed(index.Method), &key, node.GetIndexElem(), t)
		}
		if err != nil {
			return err
		}
		if n < len(stmt.ExcludeOpNames) {
			key.Operator = lists.Last(clause.NameOf(stmt.ExcludeOpNames[n]))
		}
		index.Keys, keyTypes = append(index.Keys, key), append(keyTypes, t)
	}
	return Classify(e, index, keyTypes)
}

// Key reads a column or an expression of a partition key.
func Key(e *rewrite.Edit, element *pg.IndexElem) (catalog.IndexKey, error) {
	key, t, err := indexKey(e, element)
	if err != nil || len(element.Opclass) == 0 {
		return key, err
	}
	name := lists.Last(clause.StringsOf(element.Opclass))
	if class := opclass.Named(opclass.BTree, name); class == nil || !class.Accepts(t) {
		return key, pgerr.Unsupported(`operator class "%s"`, name)
	}
	return key, nil
}

func indexKey(e *rewrite.Edit, element *pg.IndexElem) (key catalog.IndexKey, _ *types.Type, err error) {
	key = catalog.IndexKey{Descending: element.Ordering == pg.SortByDir_SORTBY_DESC}
	key.NullsFirst = element.NullsOrdering == pg.SortByNulls_SORTBY_NULLS_FIRST ||
		key.Descending && element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_LAST
	name, expr, collation := element.Name, element.Expr, element.Collation
	if collated := expr.GetCollateClause(); collated != nil && collation == nil {
		expr, collation = collated.Arg, collated.Collname
	}
	if fields := expr.GetColumnRef().GetFields(); len(fields) == 1 {
		name = clause.StringsOf(fields)[0]
	}
	if name != "" {
		column := e.Table.Column(name)
		if column == nil {
			return key, nil, pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, name)
		}
		key.Column = column.ID
		key.Collation, err = bind.Collation(e.Env, clause.StringsOf(collation), column.Type)
		return key, column.Type, err
	}
	text, bound, err := bind.FreezeExpr(e.Env, e.Table, expr, bind.Use{Kind: bind.IndexKey})
	if err != nil {
		return key, nil, err
	}
	key.Expr = &text
	key.Collation, err = bind.Collation(e.Env, clause.StringsOf(collation), bound.Expr.Type())
	return key, bound.Expr.Type(), err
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
	case *pg.Node_CollateClause:
		return exprName(n.CollateClause.Arg)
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
