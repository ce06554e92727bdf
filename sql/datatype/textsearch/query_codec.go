package textsearch

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func queryCodec() types.Codec[string] {
	c := types.TextCodec()
	c.Parse = func(_ types.Env, text string) (string, error) {
		return parseQuery(text, func(written *node) (*node, error) { return written, checkLexeme(written.lexeme) })
	}
	c.AppendText = func(_ types.Env, buf []byte, packed string) []byte { return unpack(packed).appendText(buf, 0) }
	c.ParseBinary = func(_ types.Env, data []byte) (string, error) {
		n, err := readQuery(string(data))
		if err != nil {
			return "", err
		}
		return n.pack()
	}
	c.AppendKey = appendQueryKey
	c.Compare = func(a, b string) int { return bytes.Compare(appendQueryKey(nil, a), appendQueryKey(nil, b)) }
	return c
}

// precedence is higher for an operator that binds more tightly.
var precedence = [...]int{or: 1, and: 2, followedBy: 3, not: 4, operand: 5}

// appendText puts parentheses around a node that binds less tightly than some precedence.
func (n *node) appendText(buf []byte, least int) []byte {
	switch {
	case n == nil:
		return buf
	case precedence[n.op] < least:
		return append(n.appendText(append(buf, "( "...), 0), " )"...)
	case n.op == operand:
		return n.appendOperand(buf)
	case n.op == not:
		return n.right.appendText(append(buf, '!'), precedence[not])
	}
	symbol, onRight := " | ", precedence[n.op]
	switch {
	case n.op == and:
		symbol = " & "
	case n.op == followedBy && n.distance == 1:
		symbol, onRight = " <-> ", onRight+1
	case n.op == followedBy:
		symbol, onRight = " <"+strconv.Itoa(n.distance)+"> ", onRight+1
	}
	return n.right.appendText(append(n.left.appendText(buf, precedence[n.op]), symbol...), onRight)
}

func (n *node) appendOperand(buf []byte) []byte {
	if buf = appendQuoted(buf, n.lexeme); n.prefix || n.weights != 0 {
		buf = append(buf, ':')
	}
	if n.prefix {
		buf = append(buf, '*')
	}
	for weight := len(weightLetters) - 1; weight >= 0; weight-- {
		if n.weights&(1<<weight) != 0 {
			buf = append(buf, weightLetters[weight])
		}
	}
	return buf
}

const operatorCharacters = "!&|()<"

// queryParser reads the syntax of tsquery.
type queryParser struct {
	reader
	// interpret gives what an operand, as it is written, stands for.
	interpret func(*node) (*node, error)
	steps     int
}

func parseQuery(text string, interpret func(*node) (*node, error)) (string, error) {
	p := queryParser{reader: reader{t: Query, whole: text, rest: text}, interpret: interpret}
	var tree *node
	if p.skipSpaces() {
		var err error
		if tree, err = p.expression(0); err != nil {
			return "", err
		}
	}
	if p.rest != "" {
		return "", p.errSyntax()
	}
	return packWithoutStopWords(tree)
}

// expression reads operands joined by operators of at least some precedence.
func (p *queryParser) expression(least int) (*node, error) {
	left, err := p.term()
	for err == nil && p.skipSpaces() {
		op := map[byte]operator{'&': and, '|': or, '<': followedBy}[p.rest[0]]
		if op == operand || precedence[op] < least {
			break
		}
		left, p.rest = &node{op: op, left: left}, p.rest[1:]
		if op == followedBy {
			left.distance, err = p.distance()
		}
		if err == nil {
			left.right, err = p.expression(precedence[op] + 1)
		}
	}
	return left, err
}

func (p *queryParser) distance() (int, error) {
	if p.take("->") {
		return 1, nil
	}
	digits := p.takeAny("0123456789")
	distance, err := strconv.Atoi(digits)
	if digits != "" && (err != nil || distance > maxDistance) {
		return 0, errDistance()
	}
	if digits == "" || !p.take(">") {
		return 0, p.errSyntax()
	}
	return distance, nil
}

func errDistance() error {
	return pgerr.New(pgerr.InvalidParameterValue,
		"distance in phrase operator must be an integer value between zero and %d inclusive", maxDistance)
}

func (p *queryParser) term() (*node, error) {
	switch p.steps++; {
	case p.steps > maxNodes:
		return nil, errQueryTooLarge()
	case !p.skipSpaces():
		return nil, pgerr.New(pgerr.SyntaxError, `no operand in tsquery: "%s"`, p.whole)
	case p.take("!"):
		negated, err := p.term()
		return &node{op: not, right: negated}, err
	case p.take("("):
		inner, err := p.expression(0)
		if err == nil && !p.take(")") {
			err = p.errSyntax()
		}
		return inner, err
	case strings.Contains(operatorCharacters+":", p.rest[:1]):
		return nil, p.errSyntax()
	}
	lexeme, err := p.lexeme(spaces + operatorCharacters + ":")
	if err != nil {
		return nil, err
	}
	written := &node{lexeme: lexeme}
	if p.take(":") {
		marks := p.takeAny("ABCDabcd*")
		written.weights, written.prefix = weightSetOf(marks), strings.Contains(marks, "*")
	}
	return p.interpret(written)
}
