package plsyntax

import (
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// skipTo stops at the first of these tokens outside brackets, and gives the text up to it.
func (p *parser) skipTo(ends ...string) string {
	first := p.at
	for brackets := 0; brackets > 0 || !p.sees(ends...); p.at++ {
		switch {
		case p.sees("(", "["):
			brackets++
		case p.sees(")", "]"):
			brackets--
		}
		switch ended := p.at >= p.Len() || p.sees(";"); {
		case brackets < 0 || ended && brackets > 0:
			p.complain("mismatched parentheses")
		case ended:
			p.fail(pgerr.SyntaxError, `missing "%s" at end of SQL expression`, strings.ToUpper(ends[0]))
		}
	}
	if p.at == first {
		p.complain("missing expression")
	}
	return p.textFrom(first)
}

// textFrom is the text from a token to the last one taken.
func (p *parser) textFrom(first int) string { return p.text[p.Start(first):p.End(p.at-1)] }

func (p *parser) embed(text, written, noun string) *SQL {
	sql := &SQL{ID: len(p.function.Texts), Text: text, Written: written, Noun: noun, Scope: p.scope}
	p.function.Texts = append(p.function.Texts, sql)
	return sql
}

func (p *parser) embedStatement(text string) *SQL { return p.embed(text, text, "SQL statement") }

func (p *parser) embedExpression(text string) *SQL {
	return p.embed("SELECT "+text, text, "PL/pgSQL expression")
}

// expression reads up to one of these tokens, which it leaves.
func (p *parser) expression(ends ...string) *SQL { return p.embedExpression(p.skipTo(ends...)) }

// expressionThen reads up to a token, and takes that too.
func (p *parser) expressionThen(end string) *SQL {
	sql := p.expression(end)
	p.at++
	return sql
}

// query reads a statement, or EXECUTE with its USING, and takes the token that ends it.
func (p *parser) query(end string) (query Query) {
	if !p.accept("execute") {
		query.Static = p.embedStatement(p.skipTo(end))
	} else {
		query.Dynamic = p.expression(end, "using")
		if p.accept("using") {
			query.Using = p.expressions(end)
		}
	}
	p.expect(end)
	return query
}

// expressions reads a list up to one of these tokens.
func (p *parser) expressions(ends ...string) (list []*SQL) {
	for ends = append(ends, ","); list == nil || p.accept(","); {
		list = append(list, p.expression(ends...))
	}
	return list
}

// sqlStatement reads a statement of SQL, and takes its INTO clause out of it.
func (p *parser) sqlStatement() (*SQL, *Into) {
	var into *Into
	var before string
	first, rest := p.at, p.Start(p.at)
	for parentheses, blocks := 0, 0; parentheses > 0 || blocks > 0 || !p.sees(";"); {
		switch {
		case p.at >= p.Len():
			p.complain("unexpected end of function definition")
		case p.sees("("):
			parentheses++
		case p.sees(")"):
			parentheses--
		case p.sees("into") && !p.Is(p.at-1, "insert", "merge") && !p.Is(first, "import"):
			if into != nil {
				p.complain("INTO specified more than once")
			}
			before = p.text[rest:p.Start(p.at)]
			into, rest = p.into(), p.Start(p.at)
			continue
		}
		blocks = p.BodyNesting(first, p.at, blocks)
		p.at++
	}
	text := strings.TrimSpace(before + p.text[rest:max(rest, p.End(p.at-1))])
	p.at++
	return p.embedStatement(text), into
}

func (p *parser) into() *Into {
	p.expect("into")
	return &Into{Strict: p.accept("strict"), Targets: p.targets()}
}

// targets reads one row variable, or a list of scalars.
func (p *parser) targets() []Target {
	list := []Target{p.target()}
	for p.accept(",") {
		if list[0].Path == nil && list[0].Variable.IsRow() {
			p.fail(pgerr.SyntaxError, "record variable cannot be part of multiple-item INTO list")
		}
		list = append(list, p.target())
	}
	return list
}

// target reads the name of a variable or of a field of one.
func (p *parser) target() Target {
	name, next := p.peekName()
	if name == nil {
		p.syntaxError()
	}
	variable, parts := p.scope.Find(name)
	if variable == nil {
		p.fail(pgerr.SyntaxError, `"%s" is not a known variable`, strings.Join(name, "."))
	}
	if variable.Constant {
		p.fail(pgerr.ErrorInAssignment, `variable "%s" is declared CONSTANT`, variable.Name)
	}
	target := Target{Variable: variable}
	for _, field := range name[parts:] {
		target.Path = append(target.Path, Step{Field: field})
	}
	p.at = next
	return target
}

func (p *parser) assignment(at At) *Assign {
	first, target := p.at, p.target()
	for p.sees("[", ".") {
		if p.accept(".") {
			target.Path = append(target.Path, Step{Field: p.identifier()})
		} else {
			target.Path = append(target.Path, p.subscripts())
		}
	}
	p.oneOf(":=", "=")
	value := p.embed("SELECT "+p.skipTo(";"), "", "PL/pgSQL assignment")
	value.Written = p.textFrom(first)
	p.at++
	return &Assign{At: at, Target: target, Value: value}
}

// subscripts reads adjacent subscripts. If one is a slice they all are, and a lone bound is the upper.
func (p *parser) subscripts() (step Step) {
	bound := func() *SQL {
		if p.sees(":", "]") {
			return nil
		}
		return p.expression("]", ":")
	}
	isSlice := false
	for p.accept("[") {
		lower, upper := bound(), (*SQL)(nil)
		if p.accept(":") {
			isSlice, upper = true, bound()
		} else if lower == nil {
			p.syntaxError()
		} else {
			lower, upper = p.embedExpression("1"), lower
		}
		p.expect("]")
		step.Lower, step.Upper = append(step.Lower, lower), append(step.Upper, upper)
	}
	if !isSlice {
		step.Lower = nil
	}
	return step
}
