package syntax

import "github.com/freshetdb/freshet/sql/pgerr"

func (p *statementParser) createMaterializedView(orReplace bool) Statement {
	view := p.materializedView(orReplace)
	if p.rest == nil {
		return nil
	}
	view.Standard = p.standard()
	return view
}

// materializedView follows the word VIEW, and overwrites the additions.
func (p *statementParser) materializedView(orReplace bool) *CreateMaterializedView {
	view := &CreateMaterializedView{OrReplace: orReplace}
	if orReplace {
		p.overwrite(p.at-4, p.at-3, "")
	}
	p.ifNotExists()
	p.qualifiedName()
	for p.at < len(p.tokens) && !p.isAny(p.at, "as", "refresh") {
		p.at = p.next(p.at)
	}
	if first := p.at; p.accept("refresh") {
		view.Refresh = p.refreshOrOff()
		p.overwrite(first, p.at-1, "")
	}
	return view
}

func (p *statementParser) refreshOrOff() Refresh {
	if p.accept("off") {
		return Refresh{Mode: RefreshOff}
	}
	return p.refresh()
}

func (p *statementParser) alterRefresh() Statement {
	ifExists, name := p.accept("if", "exists"), p.qualifiedName()
	if !p.accept("refresh") {
		return nil
	}
	return &SetRefresh{Name: name, IfExists: ifExists, Refresh: p.refreshOrOff()}
}

func (p *statementParser) explainMaterializedView() Statement {
	for p.isAny(p.at, "(", "verbose", "analyze", "analyse") {
		p.at = p.next(p.at)
	}
	optionsEnd := p.at
	orReplace := p.accept("create", "or", "replace", "materialized", "view")
	if !orReplace && !p.accept("create", "materialized", "view") {
		return nil
	}
	if optionsEnd > 1 {
		p.failWith(pgerr.Unsupported("an option of EXPLAIN CREATE MATERIALIZED VIEW").At(int32(p.start(1))))
	}
	p.overwrite(0, 0, "")
	view := p.materializedView(orReplace)
	view.Standard = p.standard()
	return &ExplainMaterializedView{view}
}
