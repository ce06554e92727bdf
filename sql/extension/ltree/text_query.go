package ltree

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// maxTerms bounds the words and operators of an ltxtquery, and so its depth. It bounds its parentheses too.
const maxTerms = 32767

// term is an ltxtquery: a word, or an operator. The operand of ! is right.
type term struct {
	operator    byte
	left, right *term
	word        word
}

type termParser struct {
	scanner
	terms, groups int
}

func parseTextQuery(text string) (pattern, error) {
	p := termParser{scanner: scanner{TextQuery, text, text}}
	whole, err := p.alternatives()
	if err == nil && p.rest != "" {
		err = p.problem()
	}
	return whole, err
}

// skip takes a symbol, and any spaces before it.
func (p *termParser) skip(symbol string) bool {
	p.rest = strings.TrimLeft(p.rest, " \t\n\r\v\f")
	return p.accept(symbol)
}

func (p *termParser) alternatives() (*term, error) {
	return p.chain("|", func() (*term, error) { return p.chain("&", p.operand) })
}

func (p *termParser) chain(operator string, operand func() (*term, error)) (*term, error) {
	whole, err := operand()
	for err == nil && p.skip(operator) {
		p.terms++
		whole = &term{operator: operator[0], left: whole}
		whole.right, err = operand()
	}
	return whole, err
}

func (p *termParser) operand() (t *term, err error) {
	if p.terms >= maxTerms || p.groups >= maxTerms {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "ltxtquery is too large")
	}
	if p.skip("(") {
		p.groups++
		if t, err = p.alternatives(); err == nil && !p.skip(")") {
			err = p.problem()
		}
		return t, err
	}
	p.terms++
	if t = (&term{}); p.skip("!") {
		t.operator = '!'
		t.right, err = p.operand()
	} else {
		t.word, err = p.word()
	}
	return t, err
}

func (t *term) appendText(buf []byte) []byte {
	switch t.operator {
	case 0:
		return t.word.appendText(buf)
	case '!':
		return t.right.appendOperand(append(buf, '!'), t.right.operator != 0)
	}
	buf = append(t.left.appendOperand(buf, t.left.operator == '|'), ' ', t.operator, ' ')
	return t.right.appendOperand(buf, t.right.operator == '|')
}

func (t *term) appendOperand(buf []byte, grouped bool) []byte {
	if grouped {
		return append(t.appendText(append(buf, "( "...)), " )"...)
	}
	return t.appendText(buf)
}

func (t *term) matches(labels []string, stop builtin.Interruption) (bool, error) {
	switch t.operator {
	case 0:
		return slices.ContainsFunc(labels, t.word.fits), stop()
	case '!':
		holds, err := t.right.matches(labels, stop)
		return !holds, err
	}
	if holds, err := t.left.matches(labels, stop); err != nil || holds == (t.operator == '|') {
		return holds, err
	}
	return t.right.matches(labels, stop)
}
