package copy

import (
	"io"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c *Copy) prepareFrom(statement *pg.CopyStmt) error {
	table, err := c.env.Relation(relationName(statement.Relation), lock.RowExclusive, catalog.Insert)
	if err != nil {
		return err
	}
	if err := checkWritable(c.env, table); err != nil {
		return err
	}
	if c.names, err = listedColumns(table, statement.Attlist); err != nil {
		return err
	}
	if err := c.authorizeLoad(table); err != nil {
		return err
	}
	rules, err := c.env.Rules(table)
	if err != nil {
		return err
	}
	c.load = newLoad(c.env, table, c.names, c.options)
	c.progress = c.load.progress
	rows := c.wholeRows(rules)
	condition, err := c.bindWhere(statement, rows.Output())
	if err != nil {
		return err
	}
	c.program, err = c.env.Compile(plan.Where(rows, condition))
	return err
}

func (c *Copy) authorizeLoad(table *catalog.Relation) error {
	cat, role := c.env.Catalog(), c.env.Role()
	for position, column := range table.Columns {
		if !slices.Contains(c.names, column.Name) {
			continue
		}
		if err := cat.AuthorizeColumns(role, table, catalog.Insert, position); err != nil {
			return err
		}
	}
	switch {
	case !cat.Restricted(role, table):
		return nil
	case c.env.RefusesPolicies():
		return bind.ErrWouldBeRestricted(table)
	}
	return pgerr.New(pgerr.FeatureNotSupported, "COPY FROM not supported with row-level security").
		WithHint("Use INSERT statements instead.")
}

func checkWritable(env Env, table *catalog.Relation) error {
	readOnly, _ := env.Setting("transaction_read_only")
	switch {
	case table.Kind() == catalog.ExternalKind:
		return pgerr.New(pgerr.WrongObjectType, "cannot insert/update/delete from external table")
	case table.Kind() != catalog.TableKind && table.Intercepted()&catalog.OnInsert == 0:
		return pgerr.New(pgerr.WrongObjectType, `cannot copy to %s "%s"`, catalog.Noun(table), table.Name)
	case table.ReadOnly() || table.Engine() != "":
		return pgerr.New(pgerr.WrongObjectType, `cannot copy to read-only table "%s"`, table.Name)
	case readOnly == "on" && !table.Temporary:
		return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute COPY FROM in a read-only transaction")
	}
	return nil
}

func planColumns(columns []catalog.Column) []*plan.Column {
	planned := make([]*plan.Column, len(columns))
	for i, column := range columns {
		planned[i] = &plan.Column{Name: column.Name, T: column.Type, Mod: column.Mod, ID: column.ID}
	}
	return planned
}

// wholeRows plans the data as rows of the table, with defaults for what the data leaves out.
func (c *Copy) wholeRows(rules *plan.Rules) plan.Node {
	table, scan := rules.Table, c.load.scan
	rows := &plan.Project{Input: scan}
	for i, column := range planColumns(table.Columns) {
		value, listed := rules.Defaults[i], slices.Index(c.names, column.Name)
		switch {
		case table.Columns[i].Generated:
			value = plan.Null(column.T)
		case listed >= 0 && c.options.defaultMarker != nil:
			wantsDefault := scan.Columns[len(c.names)+listed]
			value = &plan.Case{Whens: []plan.When{{If: wantsDefault, Then: value}}, Else: scan.Columns[listed]}
		case listed >= 0:
			value = scan.Columns[listed]
		}
		rows.Items = append(rows.Items, plan.Item{Column: column, Expr: value})
	}
	return rows
}

// bindWhere binds the condition in a query of the table, and moves it from there onto row.
func (c *Copy) bindWhere(statement *pg.CopyStmt, row []*plan.Column) (plan.Expr, error) {
	if statement.WhereClause == nil {
		return nil, nil
	}
	_, query, err := c.env.Freeze(selectFrom(statement.Relation, nil, statement.WhereClause))
	if err != nil {
		return nil, err
	}
	condition, table := findCondition(query.Root), c.load.table
	if plan.Contains(condition, func(e plan.Expr) bool { _, is := e.(*plan.Subquery); return is }) {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "cannot use subquery in COPY FROM WHERE condition")
	}
	moved := map[*plan.Column]plan.Expr{}
	for column := range plan.Uses(condition) {
		position := table.Position(column.ID)
		if position < 0 || table.Columns[position].Generated {
			return nil, pgerr.New(pgerr.InvalidColumnReference,
				`column "%s" cannot be used in a COPY FROM WHERE condition`, column.Name)
		}
		moved[column] = row[position]
	}
	return plan.Substitute(condition, moved), nil
}

func findCondition(node plan.Node) (condition plan.Expr) {
	if filter, ok := node.(*plan.Filter); ok {
		return filter.Condition
	}
	plan.MapNode(node, func(input plan.Node) plan.Node {
		condition = findCondition(input)
		return input
	}, nil)
	return condition
}

func (c *Copy) runFrom(data io.Reader) (rows int64, err error) {
	writer, err := write.New(c.env, c.load.table)
	if err != nil {
		return 0, err
	}
	if err := writer.Begin(catalog.OnInsert, nil); err != nil {
		return 0, err
	}
	c.load.read(countingReader{data, c.progress})
	err = c.eachBatch(func(batch *types.Batch) error {
		c.progress.Rows.Add(int64(len(batch.Rows)))
		for _, i := range batch.Rows {
			c.load.written.add(c.load.lines[i])
		}
		err := writer.Insert(batch)
		rows += int64(len(writer.Written().Rows))
		return err
	})
	if err == nil {
		err = writer.Flush()
	}
	if err != nil {
		return 0, c.load.blameRow(err)
	}
	c.load.reportSkipped()
	if err := writer.End(); err != nil {
		return 0, err
	}
	return rows, writer.Finish()
}

// countingReader reports the bytes that pass through it.
type countingReader struct {
	io.Reader
	progress *longwork.Progress
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.progress.Bytes.Add(int64(n))
	return n, err
}

func (c *Copy) eachBatch(use func(*types.Batch) error) error {
	defer c.program.Close()
	if err := c.program.Open(nil); err != nil {
		return err
	}
	for {
		batch, err := c.program.Next()
		if batch == nil || err != nil {
			return err
		}
		if err := use(batch); err != nil {
			return err
		}
	}
}
