package plsyntax

import (
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// scroll reads [NO] SCROLL. As in PostgreSQL, a cursor that says neither may go backwards too.
func (p *parser) scroll() bool {
	if p.accept("no", "scroll") {
		return false
	}
	p.accept("scroll")
	return true
}

func (p *parser) cursorDeclaration(name string) *Cursor {
	cursor, outer := &Cursor{Scroll: p.scroll()}, p.scope
	p.expect("cursor")
	p.open(name, false)
	if p.accept("(") {
		for cursor.Params == nil || p.accept(",") {
			param := p.newVariable()
			p.dataType(param)
			cursor.Params = append(cursor.Params, p.declare(param))
		}
		p.expect(")")
	}
	p.oneOf("for", "is")
	cursor.Query = p.embedStatement(p.skipTo(";"))
	p.at, p.scope = p.at+1, outer
	return cursor
}

// peekVariable gives the variable that the next name means whole, or nil, and the token after the name.
func (p *parser) peekVariable() (*Variable, int) {
	name, next := p.peekName()
	if name == nil {
		return nil, next
	}
	if variable, parts := p.scope.Find(name); parts == len(name) {
		return variable, next
	}
	return nil, next
}

func (p *parser) cursorVariable() *Variable {
	variable, next := p.peekVariable()
	switch {
	case variable == nil && next == p.at:
		p.syntaxError()
	case variable == nil:
		p.fail(pgerr.SyntaxError, `"%s" is not a known variable`, p.text[p.Start(p.at):p.End(next-1)])
	case variable.IsRow() || p.Is(next, "["):
		p.fail(pgerr.DatatypeMismatch, "cursor variable must be a simple variable")
	case variable.Type != types.Refcursor:
		p.fail(pgerr.DatatypeMismatch, `variable "%s" must be of type cursor or refcursor`, variable.Name)
	}
	p.at = next
	return variable
}

func (p *parser) openStatement(at At) *Open {
	cursor := p.cursorVariable()
	if cursor.Cursor != nil {
		return p.openBound(at, cursor, ";")
	}
	open := &Open{At: at, Cursor: cursor, Scroll: p.scroll()}
	p.expect("for")
	open.Query = p.query(";")
	return open
}

// openBound reads the arguments of a bound cursor, and the token that ends them.
func (p *parser) openBound(at At, variable *Variable, end string) *Open {
	cursor := variable.Cursor
	open := &Open{At: at, Cursor: variable, Query: Query{Static: cursor.Query}, Scroll: cursor.Scroll}
	switch given := p.accept("("); {
	case given && cursor.Params == nil:
		p.fail(pgerr.SyntaxError, `cursor "%s" has no arguments`, variable.Name)
	case !given && cursor.Params != nil:
		p.fail(pgerr.SyntaxError, `cursor "%s" has arguments`, variable.Name)
	case given:
		open.Args = p.cursorArguments(variable)
	}
	p.expect(end)
	return open
}

func (p *parser) cursorArguments(cursor *Variable) []*SQL {
	params := cursor.Cursor.Params
	args := make([]*SQL, len(params))
	for n := range params {
		position := n
		if p.Is(p.at+1, ":=", "=>") {
			name := p.identifier()
			p.at++
			position = slices.IndexFunc(params, func(param *Variable) bool { return param.Name == name })
			if position < 0 {
				p.fail(pgerr.SyntaxError, `cursor "%s" has no argument named "%s"`, cursor.Name, name)
			}
		}
		if args[position] != nil {
			p.fail(pgerr.SyntaxError, `value for parameter "%s" of cursor "%s" specified more than once`,
				params[position].Name, cursor.Name)
		}
		args[position] = p.expression(")", ",")
		switch end, isLast := p.oneOf(",", ")"), n == len(params)-1; {
		case end == ")" && !isLast:
			p.fail(pgerr.SyntaxError, `not enough arguments for cursor "%s"`, cursor.Name)
		case end == "," && isLast:
			p.fail(pgerr.SyntaxError, `too many arguments for cursor "%s"`, cursor.Name)
		}
	}
	return args
}

func (p *parser) fetch(at At, isMove bool) *Fetch {
	fetch := &Fetch{At: at, Rows: 1}
	isMany := p.direction(fetch)
	_ = p.accept("from") || p.accept("in")
	fetch.Cursor = p.cursorVariable()
	if !isMove {
		p.expect("into")
		fetch.Targets = p.targets()
	}
	p.expect(";")
	if isMany && !isMove {
		p.fail(pgerr.FeatureNotSupported, "FETCH statement cannot return multiple rows")
	}
	return fetch
}

// direction reports whether it may pass more than one row.
func (p *parser) direction(fetch *Fetch) (isMany bool) {
	switch variable, next := p.peekVariable(); {
	case p.sees("from", "in"), variable != nil && p.Is(next, "into", ";"), p.accept("next"):
	case p.accept("prior"):
		fetch.Direction = Backward
	case p.accept("first"):
		fetch.Direction = Absolute
	case p.accept("last"):
		fetch.Direction, fetch.Rows = Absolute, -1
	case p.accept("absolute"):
		fetch.Direction, fetch.Count = Absolute, p.expression("from", "in")
	case p.accept("relative"):
		fetch.Direction, fetch.Count = Relative, p.expression("from", "in")
	case p.accept("backward"):
		fetch.Direction = Backward
		return p.count(fetch)
	default:
		p.accept("forward")
		return p.count(fetch)
	}
	return false
}

func (p *parser) count(fetch *Fetch) (isGiven bool) {
	switch {
	case p.sees("from", "in"):
		return false
	case p.accept("all"):
		fetch.Rows = math.MaxInt64
	default:
		fetch.Count = p.expression("from", "in")
	}
	return true
}
