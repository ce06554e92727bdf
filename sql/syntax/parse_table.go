package syntax

import "github.com/freshetdb/freshet/sql/pgerr"

// createTable takes the additions out of a CREATE TABLE and leaves the rest to PostgreSQL's grammar.
func (p *statementParser) createTable(orReplace bool) Statement {
	table := &CreateTable{OrReplace: orReplace, Replicated: p.accept("replicated")}
	prefixEnd := p.at
	for p.isAny(p.at, "global", "local", "temp", "temporary", "unlogged") {
		p.at++
	}
	if !p.accept("table") {
		return nil
	}
	if prefixEnd > 1 {
		p.overwrite(1, prefixEnd-1, "")
	}
	for p.at < len(p.tokens) && !p.is(p.at, "as") && p.err == nil {
		if first := p.at; p.tableProperty(table) {
			p.overwrite(first, p.at-1, "")
		} else if p.accept("(") {
			p.shardKeyAmongColumns(table)
		} else {
			p.at++
		}
	}
	if p.rest == nil {
		return nil
	}
	table.Standard = p.standard()
	return table
}

func (p *statementParser) tableProperty(table *CreateTable) bool {
	switch {
	case p.accept("change_tracking", "="):
		table.ChangeTracking = p.boolean()
	case p.accept("data_retention_time_in_days", "="):
		table.RetentionDays = new(p.retentionDays())
	default:
		return p.shardKey(table)
	}
	return true
}

func (p *statementParser) shardKey(table *CreateTable) bool {
	if !p.accept("shard", "key", "(") {
		return false
	}
	table.ShardKey = p.identifiers()
	p.expect(")")
	return true
}

// shardKeyAmongColumns passes over a list whose opening parenthesis was just consumed.
func (p *statementParser) shardKeyAmongColumns(table *CreateTable) {
	for end := p.closing(); p.at < end && p.err == nil; {
		if first := p.at; p.accept(",") && p.shardKey(table) {
			p.overwrite(first, p.at-1, "")
		} else if p.at == first {
			p.at = p.next(p.at)
		}
	}
}

func (p *statementParser) retentionDays() float64 {
	location := int32(p.start(p.at))
	days := p.number()
	if days < 0 {
		p.failWith(pgerr.New(pgerr.InvalidParameterValue,
			"DATA_RETENTION_TIME_IN_DAYS must not be negative").At(location))
	}
	return days
}

func (p *statementParser) alterTracking(view bool) Statement {
	ifExists, name := p.accept("if", "exists"), p.qualifiedName()
	switch {
	case p.accept("set", "change_tracking"):
		p.expect("=")
		return &SetChangeTracking{Name: name, IfExists: ifExists, View: view, Enabled: p.boolean()}
	case !view && p.accept("set", "data_retention_time_in_days"):
		p.expect("=")
		return &SetRetention{Name: name, IfExists: ifExists, Days: p.retentionDays()}
	}
	return nil
}
