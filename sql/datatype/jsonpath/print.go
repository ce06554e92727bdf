package jsonpath

import (
	"strconv"

	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// String prints a path as PostgreSQL does, but for the parentheses without which that would read back as another.
func (p *Path) String() string {
	var out printer
	if p.strict {
		out.add("strict ")
	}
	out.chain(p.head, true)
	return string(out)
}

// Field is the path to a member of the root.
func Field(key string) string { return "$." + string(jsonb.AppendString(nil, key)) }

type printer []byte

func (p *printer) add(text string)   { *p = append(*p, text...) }
func (p *printer) quote(text string) { *p = jsonb.AppendString(*p, text) }

// chain prints a node and the steps after it. enclose asks for parentheses round an operator.
func (p *printer) chain(n *node, enclose bool) {
	isOperator := n.rank() < byNothing || n.kind == likeRegex
	isNumber := n.kind == literal && n.value.Kind() == jsonb.Number
	if enclose && isOperator || n.next != nil && (isOperator || isNumber || n.kind >= and) {
		p.add("(")
		p.head(n)
		p.add(")")
	} else {
		p.head(n)
	}
	for n = n.next; n != nil; n = n.next {
		p.step(n)
	}
}

func (p *printer) between(opening string, n *node, closing string) {
	p.add(opening)
	p.chain(n, false)
	p.add(closing)
}

func (p *printer) operand(n *node, i int) { p.chain(n.operands[i], n.operands[i].rank() <= n.rank()) }

func (p *printer) head(n *node) {
	switch n.kind {
	case literal:
		*p = n.value.Append(*p)
	case root:
		p.add("$")
	case current:
		p.add("@")
	case lastIndex:
		p.add("last")
	case variable:
		p.add("$")
		p.quote(n.text)
	case sign:
		p.add(n.text)
		p.operand(n, 0)
	case not:
		p.between("!(", n.operands[0], ")")
	case exists:
		p.between("exists (", n.operands[0], ")")
	case isUnknown:
		p.between("(", n.operands[0], ") is unknown")
	case likeRegex:
		p.operand(n, 0)
		p.add(" like_regex ")
		if p.quote(n.text); n.flags != "" {
			p.add(` flag "` + n.flags + `"`)
		}
	default:
		p.operand(n, 0)
		p.add(" " + n.text + " ")
		p.operand(n, 1)
	}
}

func (p *printer) step(n *node) {
	switch n.kind {
	case member:
		p.add(".")
		p.quote(n.text)
	case anyMember:
		p.add(".*")
	case anyElement:
		p.add("[*]")
	case filter:
		p.between("?(", n.operands[0], ")")
	case descendants:
		p.add(".**" + levelsText(n.levels))
	case subscripts:
		for i, opening := 0, "["; i < len(n.operands); i, opening = i+2, "," {
			if p.between(opening, n.operands[i], ""); n.operands[i+1] != nil {
				p.between(" to ", n.operands[i+1], "")
			}
		}
		p.add("]")
	case method:
		p.add("." + n.text + "(")
		for i, separator := 0, ""; i < len(n.operands); i, separator = i+1, "," {
			p.between(separator, n.operands[i], "")
		}
		p.add(")")
	}
}

func levelsText(levels [2]int64) string {
	name := func(level int64) string {
		if level == lastLevel {
			return "last"
		}
		return strconv.FormatInt(level, 10)
	}
	switch {
	case levels == [2]int64{0, lastLevel}:
		return ""
	case levels[0] == levels[1]:
		return "{" + name(levels[0]) + "}"
	}
	return "{" + name(levels[0]) + " to " + name(levels[1]) + "}"
}
