package syntax

import pg_query "github.com/pganalyze/pg_query_go/v6"

// Subscribe is `SUBSCRIBE [TO] { relation | (query) } [WITH (options)] [AS OF position]`. It may
// also stand in a DECLARE or a COPY: see [Standard].
type Subscribe struct {
	// Query is a SELECT, also where a relation was named.
	Query   *pg_query.Node
	Options []Option
	// AsOf is a bigint expression, or nil.
	AsOf *pg_query.Node
}

// Command implements [Statement].
func (*Subscribe) Command() string { return "SUBSCRIBE" }

// Outline is a query that has the statement's parameters and columns, and is not meant to run.
func (s *Subscribe) Outline() *pg_query.Node {
	position, one := s.AsOf, asBigint(pg_query.MakeAConstIntNode(1, -1))
	if position == nil {
		position = one
	}
	outline := selectAllFrom(&pg_query.Node{Node: &pg_query.Node_RangeSubselect{
		RangeSubselect: &pg_query.RangeSubselect{Subquery: s.Query, Alias: &pg_query.Alias{Aliasname: "result"}},
	}})
	query := outline.GetSelectStmt()
	query.TargetList = append([]*pg_query.Node{
		pg_query.MakeResTargetNodeWithNameAndVal("freshet_position", position, -1),
		pg_query.MakeResTargetNodeWithNameAndVal("freshet_diff", one, -1),
	}, query.TargetList...)
	return outline
}

func asBigint(value *pg_query.Node) *pg_query.Node {
	name := []*pg_query.Node{pg_query.MakeStrNode("pg_catalog"), pg_query.MakeStrNode("int8")}
	return &pg_query.Node{Node: &pg_query.Node_TypeCast{TypeCast: &pg_query.TypeCast{
		Arg: value, TypeName: &pg_query.TypeName{Names: name, Typemod: -1, Location: -1}, Location: -1,
	}}}
}

func selectAllFrom(item *pg_query.Node) *pg_query.Node {
	query := SelectOf(pg_query.MakeColumnRefNode([]*pg_query.Node{pg_query.MakeAStarNode()}, -1))
	query.GetSelectStmt().FromClause = []*pg_query.Node{item}
	return query
}

// subscribe reads what follows SUBSCRIBE, up to the token end.
func (p *statementParser) subscribe(end int) *Subscribe {
	s := &Subscribe{}
	p.accept("to")
	if p.accept("(") {
		s.Query = p.query(p.closing()).Node
		p.expect(")")
	} else {
		s.Query = selectAllFrom(&pg_query.Node{Node: &pg_query.Node_RangeVar{RangeVar: p.qualifiedName()}})
	}
	if p.accept("with") {
		s.Options = p.flagList()
	}
	if p.accept("as", "of") {
		s.AsOf = asBigint(p.expression(end).Node)
	}
	if p.at != end {
		p.fail()
	}
	return s
}

// flagList reads `(name [[=] value], …)`. A name alone is true.
func (p *statementParser) flagList() (options []Option) {
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		option := Option{Location: int32(p.start(p.at)), Key: p.identifier(), Value: "true"}
		if p.accept("=") || !p.isAny(p.at, ",", ")") {
			option.Value = p.optionValue()
		}
		options = append(options, option)
	}
	p.expect(")")
	return options
}

// declareSubscribe reads a DECLARE, if it is for a SUBSCRIBE.
func (p *statementParser) declareSubscribe() Statement {
	for p.at < len(p.tokens) && !p.is(p.at, "for") {
		p.at++
	}
	if !p.accept("for", "subscribe") {
		return nil
	}
	declare := p.aroundSubscribe(len(p.tokens))
	if p.err == nil {
		declare.Node.GetDeclareCursorStmt().Query = declare.Subscribe.Outline()
	}
	return declare
}

// copySubscribe reads what follows `COPY (SUBSCRIBE`.
func (p *statementParser) copySubscribe() Statement {
	statement := p.aroundSubscribe(min(p.next(1)-1, len(p.tokens)))
	if p.err == nil {
		statement.Node.GetCopyStmt().Query = statement.Subscribe.Outline()
	}
	return statement
}

// aroundSubscribe reads a SUBSCRIBE, and has PostgreSQL's grammar read the rest around a bare SELECT.
func (p *statementParser) aroundSubscribe(end int) *Standard {
	first := p.at - 1
	subscribe := p.subscribe(end)
	p.overwrite(first, end-1, "SELECT")
	statement := p.standard()
	statement.Subscribe = subscribe
	return statement
}

// fetchWith reads a FETCH or a MOVE, if it ends in WITH (options).
func (p *statementParser) fetchWith() Statement {
	for p.at < len(p.tokens) && !p.are(p.at, "with", "(") {
		p.at++
	}
	first := p.at
	if !p.accept("with") {
		return nil
	}
	options := p.flagList()
	if p.at < len(p.tokens) {
		p.fail()
	}
	p.overwrite(first, len(p.tokens)-1, "")
	fetch := p.standard()
	fetch.FetchOptions = options
	return fetch
}
