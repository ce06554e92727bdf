package syntax

import (
	"math"
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// statementParser is the recursive-descent parser of the added statements, over lowered tokens.
// The first error sticks: after it nothing is accepted, so rules need not check at each step.
type statementParser struct {
	*Source
	at  int
	err *pgerr.Error
	// rest is the text less the additions that were read, for PostgreSQL's grammar. It is nil until
	// something is overwritten, and as long as the text, so that locations hold in both.
	rest []byte
}

func (p *statementParser) fail() { p.failWith(p.syntaxErrorAt(p.at)) }

func (p *statementParser) failWith(err error) {
	if p.err == nil && err != nil {
		p.err = pgerr.From(err)
	}
}

// accept consumes these words and symbols if all of them come next.
func (p *statementParser) accept(sequence ...string) bool {
	if p.err != nil || !p.are(p.at, sequence...) {
		return false
	}
	p.at += len(sequence)
	return true
}

func (p *statementParser) expect(sequence ...string) {
	for _, want := range sequence {
		if !p.accept(want) {
			p.fail()
		}
	}
}

// overwrite hides the tokens from first to last from PostgreSQL's grammar, behind text and spaces.
func (p *statementParser) overwrite(first, last int, text string) {
	if p.rest == nil {
		p.rest = []byte(p.Text)
	}
	span := p.rest[p.start(first):max(p.start(first), p.end(last))]
	for i := copy(span, text); i < len(span); i++ {
		span[i] = ' '
	}
}

// standard gives the whole statement, less what was overwritten, to PostgreSQL's grammar.
func (p *statementParser) standard() *Standard {
	if p.err != nil {
		return &Standard{}
	}
	sql := p.Text
	if p.rest != nil {
		sql = string(p.rest)
	}
	node, err := parseStandard(sql)
	p.failWith(err)
	p.at = len(p.tokens)
	return &Standard{Node: node, SQL: sql}
}

// expression parses the tokens up to end as one expression.
func (p *statementParser) expression(end int) *Fragment {
	for i := p.at; i < end; i = p.next(i) {
		if p.isAny(i, ")", ";") {
			p.failWith(p.syntaxErrorAt(i))
		}
	}
	return p.fragment(end, parseExprAt)
}

// query parses the tokens up to end as a SELECT.
func (p *statementParser) query(end int) *Fragment {
	first := p.at
	query := p.fragment(end, func(sql string, offset int) (*pg_query.Node, error) {
		return parseAt("", sql, "", offset)
	})
	if query.Node.GetSelectStmt() == nil {
		p.failWith(p.syntaxErrorAt(first))
	}
	return query
}

func (p *statementParser) fragment(end int, parse func(sql string, offset int) (*pg_query.Node, error)) *Fragment {
	if p.at >= end || p.err != nil {
		p.fail()
		return &Fragment{}
	}
	sql := p.Text[p.start(p.at):p.end(end-1)]
	node, err := parse(sql, p.start(p.at))
	if err != nil && pgerr.From(err).Position > p.end(end-1) {
		err = p.syntaxErrorAt(end) // the fragment stops short: blame what really follows it
	}
	p.failWith(err)
	p.at = end
	return &Fragment{SQL: sql, Node: node}
}

// closing returns the parenthesis that closes the one just consumed.
func (p *statementParser) closing() int { return min(p.next(p.at-1)-1, len(p.tokens)) }

func (p *statementParser) identifier() string {
	if p.err != nil || p.kind(p.at) != tokenWord && p.kind(p.at) != tokenQuotedName || p.name(p.at) == "" {
		p.fail()
		return ""
	}
	p.at++
	return p.name(p.at - 1)
}

func (p *statementParser) identifiers() []string {
	names := []string{p.identifier()}
	for p.accept(",") {
		names = append(names, p.identifier())
	}
	return names
}

// qualifiedName reads `[[database.]schema.]name`.
func (p *statementParser) qualifiedName() *pg_query.RangeVar {
	if !p.isName(p.at) {
		p.fail()
	}
	return p.namePattern(false)
}

// namePattern is qualifiedName, with an empty name for a final star if that is allowed.
func (p *statementParser) namePattern(star bool) *pg_query.RangeVar {
	name := &pg_query.RangeVar{Inh: true, Relpersistence: "p", Location: int32(p.start(p.at))}
	for more := true; more; more = name.Relname != "" && name.Catalogname == "" && p.accept(".") {
		name.Catalogname, name.Schemaname, name.Relname = name.Schemaname, name.Relname, ""
		if !star || !p.accept("*") {
			name.Relname = p.identifier()
		}
	}
	return name
}

func (p *statementParser) str() string {
	value, ok := p.stringValue(p.at)
	if !ok || p.err != nil {
		p.fail()
		return ""
	}
	p.at++
	return value
}

func (p *statementParser) number() float64 {
	sign := 1.0
	if p.accept("-") {
		sign = -1
	}
	value, err := strconv.ParseFloat(p.text(p.at), 64)
	if p.kind(p.at) != tokenNumber || err != nil || math.IsInf(value, 0) || p.err != nil {
		p.fail()
		return 0
	}
	p.at++
	return sign * value
}

func (p *statementParser) boolean() bool {
	if p.accept("true") {
		return true
	}
	p.expect("false")
	return false
}

// optionList reads `( [option, …] )`.
func (p *statementParser) optionList() []Option {
	p.expect("(")
	if p.accept(")") {
		return nil
	}
	options := p.options()
	p.expect(")")
	return options
}

func (p *statementParser) options() []Option {
	options := []Option{p.option()}
	for p.accept(",") {
		options = append(options, p.option())
	}
	return options
}

func (p *statementParser) option() Option {
	option := Option{Location: int32(p.start(p.at)), Key: p.optionKey()}
	p.expect("=")
	option.Value = p.optionValue()
	return option
}

func (p *statementParser) optionValue() (value string) {
	sign := either(p.accept("-"), "-", "")
	switch kind := p.kind(p.at); {
	case kind == tokenNumber, kind == tokenWord && sign == "":
		value = sign + p.text(p.at)
		p.at++
	case sign != "":
		p.fail()
	case kind == tokenQuotedName:
		value = unquote(p.text(p.at))
		p.at++
	default:
		value = p.str()
	}
	return value
}

func (p *statementParser) optionKey() string {
	var key string
	switch p.kind(p.at) {
	case tokenWord:
		for key, p.at = p.text(p.at), p.at+1; p.kind(p.at) == tokenWord || p.is(p.at, "."); p.at++ {
			key += either(p.is(p.at, ".") || p.is(p.at-1, "."), "", " ") + p.text(p.at)
			if len(key) > maxNameBytes {
				p.fail()
				break
			}
		}
	case tokenQuotedName:
		key, p.at = unquote(p.text(p.at)), p.at+1
	default:
		key = p.str()
	}
	const header = "header."
	if strings.HasPrefix(foldCase(key), header) {
		return header + key[len(header):]
	}
	return foldCase(key)
}
