package plsyntax

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// statements reads a list, up to the word that ends it.
func (p *parser) statements() (list []Statement) {
	if p.depth++; p.depth > nesting.Limit() {
		p.check(nesting.TooDeep("PL/pgSQL", nesting.Limit()))
	}
	for !p.sees("end", "else", "when", "elsif", "elseif", "exception") || p.seesAssignment() {
		if !p.accept("null", ";") {
			list = append(list, p.statement())
		}
	}
	p.depth--
	return list
}

func (p *parser) seesAssignment() bool {
	name, next := p.peekName()
	return name != nil && p.Is(next, ":=", "=", "[")
}

func (p *parser) statement() Statement {
	if p.seesAssignment() {
		return p.assignment(At{p.here(), "assignment"})
	}
	switch label := p.optionalLabel(); {
	case p.sees("declare", "begin"):
		block := p.block(label)
		p.expect(";")
		return block
	case label != "" || p.sees("loop", "while", "for", "foreach"):
		return p.loop(label)
	}
	if statement := p.keywordStatement(); statement != nil {
		return statement
	}
	if !p.seesIdentifier() {
		p.syntaxError()
	}
	execute := &Execute{At: At{p.here(), "SQL statement"}}
	execute.Query.Static, execute.Into = p.sqlStatement()
	return execute
}

// keywordStatement gives nil if the next word begins no statement of PL/pgSQL's own.
func (p *parser) keywordStatement() Statement {
	word := strings.ToLower(p.Text(p.at))
	at := At{p.here(), strings.ToUpper(word)}
	p.at++
	switch word {
	case "if":
		return p.ifStatement(at)
	case "case":
		return p.caseStatement(at)
	case "exit", "continue":
		return p.exit(at, word == "continue")
	case "return":
		return p.returnStatement(at)
	case "raise":
		return p.raise(at)
	case "assert":
		return p.assert(at)
	case "execute":
		return p.execute(at)
	case "perform":
		return &Execute{At: at, Query: Query{Static: p.restAfter("SELECT")}, Discard: true}
	case "call", "do":
		return &Call{At: at, SQL: p.restAfter(p.Text(p.at - 1))}
	case "get":
		return p.diagnostics(at)
	case "open":
		return p.openStatement(at)
	case "fetch", "move":
		return p.fetch(at, word == "move")
	case "close":
		statement := &Close{At: at, Cursor: p.cursorVariable()}
		p.expect(";")
		return statement
	case "commit", "rollback":
		statement := &EndTransaction{At: at, Commit: word == "commit", Chain: p.accept("and", "chain")}
		p.accept("and", "no", "chain")
		p.expect(";")
		return statement
	}
	p.at--
	return nil
}

// restAfter makes a statement of SQL from a word and the rest of the present statement.
func (p *parser) restAfter(word string) *SQL {
	if !p.sees(";") {
		word += " " + p.skipTo(";")
	}
	p.at++
	return p.embedStatement(word)
}

func (p *parser) ifStatement(at At) *Choice {
	choice := &Choice{At: at}
	for choice.Branches == nil || p.accept("elsif") || p.accept("elseif") {
		choice.Branches = append(choice.Branches, Branch{p.expressionThen("then"), p.statements()})
	}
	if p.accept("else") {
		choice.Else = p.statements()
	}
	p.expect("end", "if", ";")
	return choice
}

func (p *parser) caseStatement(at At) *Choice {
	choice := &Choice{At: at}
	if !p.sees("when") {
		choice.Subject = p.expression("when")
		choice.Holder = p.declareOf(fmt.Sprint("CASE subject ", len(p.function.Variables)), nil)
	}
	for choice.Branches == nil || p.sees("when") {
		p.expect("when")
		condition := p.expressionThen("then")
		if choice.Holder != nil {
			condition.Text = fmt.Sprintf(`SELECT "%s" IN (%s)`, choice.Holder.Name, condition.Written)
		}
		choice.Branches = append(choice.Branches, Branch{condition, p.statements()})
	}
	if choice.Exhaustive = !p.accept("else"); !choice.Exhaustive {
		choice.Else = p.statements()
	}
	p.expect("end", "case", ";")
	return choice
}

func (p *parser) returnStatement(at At) Statement {
	variable, _ := p.peekVariable()
	if variable == nil && p.sees("next", "query") {
		at.What += " " + strings.ToUpper(p.oneOf("next", "query"))
		if p.header.Returns != ReturnsSet {
			p.fail(pgerr.DatatypeMismatch, "cannot use %s in a non-SETOF function", at.What)
		}
	}
	if at.What == "RETURN QUERY" {
		return &ReturnQuery{At: at, Query: p.query(";")}
	}
	statement := &Return{At: at, Next: at.What == "RETURN NEXT"}
	if code, where := p.whyNoValue(statement.Next); where == "" {
		statement.Value = p.expression(";")
	} else if !p.sees(";") {
		p.fail(code, "%s cannot have a parameter in %s", at.What, where)
	}
	p.at++
	return statement
}

// whyNoValue names the kind of routine, if it is one in which a RETURN takes no value.
func (p *parser) whyNoValue(isNext bool) (pgerr.Code, string) {
	switch returns := p.header.Returns; {
	case returns == ReturnsFromProcedure:
		return pgerr.SyntaxError, "a procedure"
	case returns == ReturnsSet && !isNext:
		return pgerr.DatatypeMismatch, "function returning set"
	case returns == ReturnsVoid:
		return pgerr.DatatypeMismatch, "function returning void"
	case p.header.HasOutputs:
		return pgerr.DatatypeMismatch, "function with OUT parameters"
	}
	return "", ""
}

func (p *parser) execute(at At) *Execute {
	execute := &Execute{At: at, Query: Query{Dynamic: p.expression(";", "into", "using")}}
	for !p.accept(";") {
		switch {
		case execute.Into == nil && p.sees("into"):
			execute.Into = p.into()
		case execute.Query.Using == nil && p.accept("using"):
			execute.Query.Using = p.expressions(";", "into")
		default:
			p.syntaxError()
		}
	}
	return execute
}
