package ddl

import (
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c command) createTable(stmt *pg.CreateStmt, additions *syntax.CreateTable) error {
	switch {
	case stmt.Partspec != nil || stmt.Partbound != nil:
		return pgerr.Unsupported("partitioning")
	case len(stmt.InhRelations) > 0:
		return pgerr.Unsupported("table inheritance")
	case stmt.OfTypename != nil:
		return pgerr.Unsupported("a typed table")
	}
	if err := checkStorage(stmt.AccessMethod, stmt.Tablespacename, stmt.Options); err != nil {
		return err
	}
	table, err := c.claimRelation(stmt.Relation, catalog.Table, additions.OrReplace, stmt.IfNotExists)
	if table == nil {
		return err
	}
	if err := setOnCommit(table, stmt.Oncommit); err != nil {
		return err
	}
	edit, err := c.newTable(table)
	if err != nil {
		return err
	}
	if err := edit.define(stmt.TableElts); err != nil {
		return err
	}
	if err := applyAdditions(table, additions); err != nil {
		return err
	}
	return edit.save()
}

// claimRelation starts a new relation's descriptor, first dropping the one that it replaces. It
// gives nil if there is an error, or if IF NOT EXISTS leaves nothing to do.
func (c command) claimRelation(name *pg.RangeVar, kind catalog.Kind, orReplace, ifNotExists bool) (*catalog.Relation, error) {
	relation, existing, err := c.newRelation(name, kind)
	switch {
	case err != nil:
		return nil, err
	case existing == 0:
		return relation, nil
	case !orReplace || ifNotExists:
		return nil, c.skipIf(ifNotExists, catalog.ErrNameTaken(relation, relation.Name))
	}
	if _, err := c.lockReplaced(existing, relation); err != nil {
		return nil, err
	}
	if err := c.drop(restrict, object{id: existing}); err != nil {
		return nil, err
	}
	return relation, nil
}

// lockReplaced locks the relation that OR REPLACE is about to replace with another.
func (c command) lockReplaced(id catalog.OID, replacement *catalog.Relation) (*catalog.Relation, error) {
	existing := c.Catalog().Relation(id)
	if existing == nil || existing.Kind != replacement.Kind {
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a %s`, replacement.Name, replacement.Kind)
	}
	if err := c.requireOwner(existing); err != nil {
		return nil, err
	}
	if err := c.LockTable(id, lock.AccessExclusive); err != nil {
		return nil, err
	}
	return catalog.Edit[*catalog.Relation](c.Draft(), id)
}

func applyAdditions(table *catalog.Relation, additions *syntax.CreateTable) error {
	table.Tracked, table.RetentionDays = additions.ChangeTracking, additions.RetentionDays
	return each(additions.ShardKey, func(name string) error {
		if table.Column(name) == nil {
			return pgerr.New(pgerr.UndefinedColumn, `column "%s" named in key does not exist`, name)
		}
		return nil
	})
}

// createFromQuery is CREATE TABLE AS, SELECT INTO and CREATE MATERIALIZED VIEW. It gives the new
// relation, if any, and the command tag.
func (c command) createFromQuery(stmt *pg.CreateTableAsStmt, additions *syntax.CreateTable) (*catalog.Relation, string, error) {
	into, kind, tag := stmt.Into, relationKinds[stmt.Objtype], "CREATE TABLE AS"
	if kind == catalog.MaterializedView {
		tag = "CREATE MATERIALIZED VIEW"
	}
	if err := checkStorage(into.AccessMethod, into.TableSpaceName, into.Options); err != nil {
		return nil, "", err
	}
	table, err := c.claimRelation(into.Rel, kind, additions.OrReplace, stmt.IfNotExists)
	if table == nil {
		return nil, tag, err
	}
	query, err := c.defineByQuery(table, stmt)
	if err == nil {
		err = applyAdditions(table, additions)
	}
	if err == nil {
		err = c.create(table)
	}
	if err != nil {
		return nil, "", err
	}
	if table = c.Catalog().Relation(table.ID); into.SkipData {
		return table, tag, nil
	}
	count, err := c.fill(table, query.Root)
	return table, fmt.Sprintf("SELECT %d", count), err
}

func (c command) defineByQuery(table *catalog.Relation, stmt *pg.CreateTableAsStmt) (query *plan.Statement, err error) {
	switch {
	case stmt.Query.GetSelectStmt() == nil:
		err = pgerr.Unsupported("CREATE TABLE AS EXECUTE")
	case table.Kind == catalog.MaterializedView:
		table.Unpopulated = stmt.Into.SkipData
		query, err = c.freezeMaterialized(table, stmt.Query)
	default:
		query, err = bind.Statement(c.Session, stmt.Query, bind.Options{})
	}
	if err != nil {
		return nil, err
	}
	if len(stmt.Into.ColNames) > len(query.Columns) {
		return nil, pgerr.New(pgerr.SyntaxError, "too many column names were specified")
	}
	if err := addResultColumns(table, query, stringsOf(stmt.Into.ColNames)); err != nil {
		return nil, err
	}
	return query, setOnCommit(table, stmt.Into.OnCommit)
}

// addResultColumns gives a relation a query's columns, the first of them under other names.
func addResultColumns(relation *catalog.Relation, query *plan.Statement, names []string) error {
	for i, result := range query.Columns {
		column := catalog.Column{Name: result.Name, Type: result.T, Mod: result.Mod}
		if i < len(names) {
			column.Name = names[i]
		}
		if column.Type == types.Unknown {
			column.Type = types.Text
		}
		if err := addColumn(relation, column); err != nil {
			return err
		}
	}
	return nil
}

// fill inserts a query's rows into a new table, and counts them.
func (c command) fill(table *catalog.Relation, query plan.Node) (count int, err error) {
	writer, err := write.New(c.Session, table)
	if err != nil {
		return 0, err
	}
	progress := plug.ProgressOn(table, plug.FillTable)
	defer c.Track(progress)()
	err = c.run(query, func(batch *types.Batch) error {
		count = int(progress.Rows.Add(int64(len(batch.Rows))))
		return writer.Insert(batch)
	})
	if err != nil {
		return 0, err
	}
	return count, writer.Finish()
}
