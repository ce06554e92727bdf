package ddl

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

const maxIndexColumns = 32

// createIndex blocks writers while it builds, with CONCURRENTLY too.
func (c command) createIndex(stmt *pg.IndexStmt) error {
	if stmt.Concurrent {
		if err := c.requireNoBlock("CREATE INDEX CONCURRENTLY"); err != nil {
			return err
		}
	}
	table, err := c.lockRelation(bind.RelationName(stmt.Relation), lock.Share, c.requireOwner)
	if err != nil {
		return err
	}
	if table.Kind != catalog.Table && table.Kind != catalog.MaterializedView {
		return errWrongKind(table, `cannot create index on relation "%s"`, table.Name)
	}
	if stmt.Idxname != "" {
		if err := c.Draft().LockName(table.Parent, stmt.Idxname); err != nil {
			return err
		}
		if c.Catalog().RelationID(table.Parent, stmt.Idxname) != 0 {
			return c.skipIf(stmt.IfNotExists, catalog.ErrNameTaken(table, stmt.Idxname))
		}
	}
	return c.editTable(table.ID, func(e *tableEdit) error { return e.defineIndex(stmt) })
}

func (e *tableEdit) defineIndex(stmt *pg.IndexStmt) error {
	if err := cmp.Or(checkIndexMethod(stmt.AccessMethod), checkTablespace(stmt.TableSpace), checkStorageParameters(stmt.Options)); err != nil {
		return err
	}
	index := catalog.Index{Name: stmt.Idxname, Unique: stmt.Unique, NullsNotDistinct: stmt.NullsNotDistinct}
	var names []string
	for i, node := range slices.Concat(stmt.IndexParams, stmt.IndexIncludingParams) {
		key, err := e.indexKey(node.GetIndexElem())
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
	if err := each(keyColumns(&index), func(id catalog.ColumnID) error { return requireOrdered(e.table.Columns[e.table.Position(id)].Type) }); err != nil {
		return err
	}
	if stmt.WhereClause != nil {
		text, _, err := bind.FreezeExpr(e.Session, e.table, stmt.WhereClause, bind.Use{Kind: bind.IndexPredicate})
		if err != nil {
			return err
		}
		index.Predicate = &text
	}
	return e.addIndex(index, names, false)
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

func requireOrdered(t *types.Type) error {
	if t.Ordered() {
		return nil
	}
	return pgerr.New(pgerr.UndefinedObject, `data type %s has no default operator class for access method "btree"`, t)
}

func (e *tableEdit) indexKey(element *pg.IndexElem) (catalog.IndexKey, error) {
	key := catalog.IndexKey{Descending: element.Ordering == pg.SortByDir_SORTBY_DESC}
	key.NullsFirst = element.NullsOrdering == pg.SortByNulls_SORTBY_NULLS_FIRST ||
		key.Descending && element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_LAST
	name := element.Name
	if fields := element.Expr.GetColumnRef().GetFields(); len(fields) == 1 {
		name = stringsOf(fields)[0]
	}
	if name != "" {
		column := e.table.Column(name)
		if column == nil {
			return key, pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, name)
		}
		key.Column = column.ID
		return key, checkKeyOrder(element, column.Type)
	}
	text, bound, err := bind.FreezeExpr(e.Session, e.table, element.Expr, bind.Use{Kind: bind.IndexKey})
	if err != nil {
		return key, err
	}
	key.Expr = &text
	return key, cmp.Or(requireOrdered(bound.Expr.Type()), checkKeyOrder(element, bound.Expr.Type()))
}

// checkKeyOrder accepts the collations and operator classes that give a type's usual order, as
// the pattern classes do under the C collation.
func checkKeyOrder(element *pg.IndexElem, t *types.Type) error {
	if len(element.Opclass) > 0 {
		class := last(stringsOf(element.Opclass))
		forText := t.Category == types.CategoryString && (class == "text_ops" || strings.HasSuffix(class, "_pattern_ops"))
		if !forText && class != t.Name+"_ops" {
			return pgerr.Unsupported(`operator class "%s"`, class)
		}
	}
	return checkCollation(element.Collation, t)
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
		return last(stringsOf(n.ColumnRef.Fields))
	case *pg.Node_FuncCall:
		return last(stringsOf(n.FuncCall.Funcname))
	case *pg.Node_TypeCast:
		return cmp.Or(exprName(n.TypeCast.Arg), last(stringsOf(n.TypeCast.TypeName.Names)))
	case *pg.Node_CoalesceExpr:
		return "coalesce"
	case *pg.Node_CaseExpr:
		return "case"
	default:
		return ""
	}
}

// keyColumns lists the keys that are plain columns.
func keyColumns(index *catalog.Index) []catalog.ColumnID {
	var ids []catalog.ColumnID
	for _, key := range index.Keys {
		if key.Column != 0 {
			ids = append(ids, key.Column)
		}
	}
	return ids
}

// keysRows reports whether an index is the key of its table's rows. A deferrable one cannot be,
// since it may hold duplicates for a while.
func keysRows(index *catalog.Index) bool { return index.Primary && !index.Deferrable }

func (e *tableEdit) addIndex(index catalog.Index, keyNames []string, constraint bool) error {
	if len(index.Keys)+len(index.Include) > maxIndexColumns {
		return pgerr.New(pgerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	}
	err := e.identifyIndex(e.table, &index, keyNames, constraint)
	e.table.Indexes = append(e.table.Indexes, index)
	return err
}

// identifyIndex gives a new index its OIDs, its storage, and a name if it has none.
func (c command) identifyIndex(table *catalog.Relation, index *catalog.Index, keyNames []string, constraint bool) error {
	switch {
	case index.Name != "":
	case index.Primary:
		index.Name = c.relationName(table, nil, "pkey")
	case constraint:
		index.Name = c.relationName(table, keyNames, "key")
	default:
		index.Name = c.relationName(table, keyNames, "idx")
	}
	index.Unique = index.Unique || index.Primary
	if !keysRows(index) {
		index.Space = c.Draft().NewSpace()
	}
	if constraint {
		return c.newIDs(&index.ID, &index.Constraint)
	}
	return c.newIDs(&index.ID)
}

// reindex builds one index or all of a table's anew.
func (c command) reindex(stmt *pg.ReindexStmt) error {
	if stmt.Relation == nil {
		return pgerr.Unsupported("REINDEX of a schema or a database")
	}
	found, err := c.lockNamed(pg.ObjectType_OBJECT_TABLE, bind.RelationName(stmt.Relation), lock.AccessExclusive, c.requirePrivilege(catalog.Maintain))
	if err != nil {
		return err
	}
	if stmt.Kind == pg.ReindexObjectType_REINDEX_OBJECT_INDEX {
		err = c.requireKind(found, pg.ObjectType_OBJECT_INDEX)
	} else if kind := c.Catalog().Relation(found.id).Kind; found.part != whole || kind != catalog.Table && kind != catalog.MaterializedView {
		err = pgerr.New(pgerr.WrongObjectType, `"%s" is not a table or materialized view`, stmt.Relation.Relname)
	}
	if err != nil {
		return err
	}
	return c.editTable(found.id, func(e *tableEdit) error {
		for i := range e.table.Indexes {
			if index := &e.table.Indexes[i]; index.Space != 0 && (found.part == whole || found.sub == index.ID) {
				index.Space = c.Draft().NewSpace()
			}
		}
		return nil
	})
}
