// Package tables creates, alters and truncates tables and views, with their columns and constraints.
package tables

import (
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/ddl/partitions"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

func Create(c command.Command, stmt *pg.CreateStmt, additions *syntax.CreateTable) error {
	switch {
	case stmt.Partspec != nil && len(stmt.Options) > 0:
		return errPartitionedStorage()
	case len(stmt.InhRelations) > 0 && stmt.Partbound == nil:
		return pgerr.Unsupported("table inheritance")
	case stmt.OfTypename != nil:
		return pgerr.Unsupported("a typed table")
	}
	if err := clause.CheckStorage(stmt.AccessMethod, stmt.Tablespacename, stmt.Options); err != nil {
		return err
	}
	table, err := depend.ClaimRelation(c, stmt.Relation, catalog.TableKind, additions.OrReplace, stmt.IfNotExists)
	if table == nil {
		return err
	}
	if err := setOnCommit(table, stmt.Oncommit); err != nil {
		return err
	}
	edit, err := rewrite.NewTable(c, table)
	if err != nil {
		return err
	}
	var above *catalog.Relation
	if stmt.Partbound != nil {
		if above, err = partitions.LockAbove(c, stmt.InhRelations[0].GetRangeVar()); err != nil {
			return err
		}
		edit.InheritColumns(above)
	}
	if err := defineTable(edit, stmt, additions); err != nil {
		return err
	}
	if above != nil {
		return partitions.Join(edit, above, stmt.Partbound)
	}
	return edit.Save()
}

func errPartitionedStorage() error {
	return pgerr.New(pgerr.WrongObjectType, "cannot specify storage parameters for a partitioned table")
}

func defineTable(e *rewrite.Edit, stmt *pg.CreateStmt, additions *syntax.CreateTable) error {
	if err := Define(e, stmt.TableElts); err != nil {
		return err
	}
	if stmt.Partspec != nil {
		if err := partitions.DefineKey(e, stmt.Partspec); err != nil {
			return err
		}
	}
	return applyAdditions(e.Table, additions)
}

func applyAdditions(table *catalog.Relation, additions *syntax.CreateTable) error {
	table.Tracked, table.RetentionDays = additions.ChangeTracking, additions.RetentionDays
	return lists.Each(additions.ShardKey, func(name string) error {
		if table.Column(name) == nil {
			return pgerr.New(pgerr.UndefinedColumn, `column "%s" named in key does not exist`, name)
		}
		return nil
	})
}

// CreateFromQuery is CREATE TABLE AS, SELECT INTO and CREATE MATERIALIZED VIEW. It gives the new
// relation, if any, and the command tag.
func CreateFromQuery(
	c command.Command, stmt *pg.CreateTableAsStmt, additions *syntax.CreateTable,
) (*catalog.Relation, string, error) {
	into, kind, tag := stmt.Into, command.RelationKinds[stmt.Objtype], "CREATE TABLE AS"
	if kind == catalog.MaterializedViewKind {
		tag = "CREATE MATERIALIZED VIEW"
	}
	if err := clause.CheckStorage(into.AccessMethod, into.TableSpaceName, into.Options); err != nil {
		return nil, "", err
	}
	table, err := depend.ClaimRelation(c, into.Rel, kind, additions.OrReplace, stmt.IfNotExists)
	if table == nil {
		return nil, tag, err
	}
	query, err := defineByQuery(c, table, stmt)
	if err == nil {
		err = applyAdditions(table, additions)
	}
	if err == nil {
		err = c.Create(table)
	}
	if err != nil {
		return nil, "", err
	}
	table = c.Catalog().Relation(table.ID)
	if into.SkipData && stmt.Query.GetExecuteStmt() != nil {
		return table, "SELECT 0", nil
	} else if into.SkipData {
		return table, tag, nil
	}
	count, err := fill(c, table, query.Root)
	return table, fmt.Sprintf("SELECT %d", count), err
}

func defineByQuery(
	c command.Command, table *catalog.Relation, stmt *pg.CreateTableAsStmt,
) (query *plan.Statement, err error) {
	switch {
	case stmt.Query.GetExecuteStmt() != nil:
		query, err = c.BindExecute(stmt.Query.GetExecuteStmt())
	case table.Kind() == catalog.MaterializedViewKind:
		table.MaterializedView().Unpopulated = stmt.Into.SkipData
		query, err = freezeMaterialized(c, table, stmt.Query)
	default:
		query, err = bind.Statement(c.Env, stmt.Query, bind.Options{Body: c.Body()})
	}
	if err != nil {
		return nil, err
	}
	if len(stmt.Into.ColNames) > len(query.Columns) {
		return nil, pgerr.New(pgerr.SyntaxError, "too many column names were specified")
	}
	if err := addResultColumns(table, query, clause.StringsOf(stmt.Into.ColNames)); err != nil {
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
		if result.Collating.Strength == plan.Indeterminate {
			return pgerr.New(pgerr.IndeterminateCollation, `no collation was derived for column "%s"`, column.Name).
				WithHint("Use the COLLATE clause to set the collation explicitly.")
		}
		if c := result.Collating.Collation; c.OID() != column.Type.OwnCollation().OID() {
			column.Collation = c
		}
		if err := appendColumn(relation, column); err != nil {
			return err
		}
	}
	return nil
}

// fill inserts a query's rows into a new table, and counts them.
func fill(c command.Command, table *catalog.Relation, query plan.Node) (count int, err error) {
	writer, err := write.New(c.Env, table)
	if err != nil {
		return 0, err
	}
	progress := longwork.On(table, longwork.FillTable)
	defer c.Track(progress)()
	err = c.EachBatch(query, func(batch *types.Batch) error {
		count = int(progress.Rows.Add(int64(len(batch.Rows))))
		return writer.Insert(batch)
	})
	if err != nil {
		return 0, err
	}
	return count, writer.Finish()
}
