package syntax

import pg_query "github.com/pganalyze/pg_query_go/v6"

func (p *statementParser) createExternalTable(orReplace bool) Statement {
	table := &CreateExternalTable{OrReplace: orReplace, IfNotExists: p.ifNotExists(), Name: p.qualifiedName()}
	if p.accept("(") {
		offset, end := p.end(p.at-1), p.closing()
		table.ColumnText = p.Text[offset:p.start(end)]
		table.Columns, table.ColumnsErr = parseColumnsAt(table.ColumnText, offset)
		if p.at == end {
			p.fail()
		}
		p.at = end
		p.expect(")")
	}
	table.Engine, table.Options = p.engineClause()
	return table
}

func parseColumnsAt(columns string, offset int) ([]*pg_query.Node, error) {
	node, err := parseAt("CREATE TABLE t(", columns, ")", offset)
	return node.GetCreateStmt().GetTableElts(), err
}

func (p *statementParser) engineClause() (engine string, options []Option) {
	p.expect("engine")
	p.accept("=")
	engine = foldCase(p.identifier())
	if p.accept("with") {
		options = p.optionList()
	}
	return engine, options
}

func (p *statementParser) createExternalSchema() Statement {
	schema := &CreateExternalSchema{IfNotExists: p.ifNotExists(), Name: p.identifier()}
	schema.Engine, schema.Options = p.engineClause()
	schema.NoTables = p.accept("with", "no", "tables")
	return schema
}

func (p *statementParser) alterExternalTable() Statement {
	return &AlterExternalTable{
		IfExists: p.accept("if", "exists"), Name: p.qualifiedName(), ExternalChange: p.externalChange(),
	}
}

func (p *statementParser) externalChange() ExternalChange {
	if p.accept("refresh") {
		return ExternalChange{Refresh: true, Cascade: !p.accept("restrict") && p.accept("cascade")}
	}
	p.expect("set")
	return ExternalChange{Options: p.optionList()}
}
