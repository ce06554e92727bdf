package plsyntax

import (
	"strconv"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// loop reads any loop, after its label.
func (p *parser) loop(label string) Statement {
	outer := p.scope
	defer func() { p.scope = outer }()
	head := Loop{At: At{Line: p.here()}, Label: p.open(label, true)}
	switch p.oneOf("loop", "while", "foreach", "for") {
	case "loop":
		return &While{Loop: p.loopBody(head, "LOOP")}
	case "while":
		return &While{Condition: p.expressionThen("loop"), Loop: p.loopBody(head, "WHILE")}
	case "foreach":
		return p.forEach(head)
	}
	return p.forLoop(head)
}

func (p *parser) loopBody(head Loop, what string) Loop {
	head.What, head.Body = what, p.statements()
	p.expect("end", "loop")
	p.endLabel(head.Label)
	p.expect(";")
	return head
}

func (p *parser) forEach(head Loop) *ForEach {
	loop := &ForEach{Targets: p.targets()}
	if p.accept("slice") {
		var err error
		if loop.Slice, err = strconv.Atoi(p.Text(p.at)); err != nil {
			p.syntaxError()
		}
		p.at++
	}
	p.expect("in", "array")
	loop.Array = p.expressionThen("loop")
	loop.Loop = p.loopBody(head, "FOREACH over array")
	return loop
}

// forLoop looks past IN first, since only a loop over a query needs its variables to be declared.
func (p *parser) forLoop(head Loop) Statement {
	variables := p.at
	p.skipTo("in")
	isLone := p.at == variables+1
	p.at++
	source := p.at
	ownVariable := func(what string) (name string) {
		if !isLone {
			p.fail(pgerr.SyntaxError, "%s FOR loop must have only one target variable", what)
		}
		name, _ = p.Name(variables)
		return name
	}
	if cursor, next := p.peekVariable(); cursor != nil && cursor.Type == types.Refcursor {
		p.at = next
		return p.forCursor(head, cursor, ownVariable("cursor"))
	}
	if !p.sees("execute") {
		p.skipTo("loop", "..")
	}
	if p.sees("..") {
		p.at = source
		return p.forRange(head, ownVariable("integer"))
	}
	p.at = variables
	return p.forRows(head)
}

func (p *parser) forRange(head Loop, counter string) *ForRange {
	loop := &ForRange{Reverse: p.accept("reverse"), From: p.expressionThen(".."), To: p.expression("loop", "by")}
	if p.accept("by") {
		loop.By = p.expression("loop")
	}
	p.expect("loop")
	loop.Counter = p.declareOf(counter, types.Int4)
	loop.Loop = p.loopBody(head, "FOR with integer loop variable")
	return loop
}

func (p *parser) forCursor(head Loop, cursor *Variable, row string) *ForCursor {
	if cursor.Cursor == nil {
		p.fail(pgerr.SyntaxError, "cursor FOR loop must use a bound cursor variable")
	}
	loop := &ForCursor{Open: p.openBound(head.At, cursor, "loop")}
	loop.Targets = []Target{{Variable: p.declareOf(row, types.Row)}}
	loop.Loop = p.loopBody(head, "FOR over cursor")
	return loop
}

func (p *parser) forRows(head Loop) *ForRows {
	if name, next := p.peekName(); len(name) == 1 && p.Is(next, "in") {
		if variable, _ := p.scope.Find(name); variable == nil {
			p.fail(pgerr.SyntaxError,
				"loop variable of loop over rows must be a record variable or list of scalar variables")
		}
	}
	loop := &ForRows{Targets: p.targets()}
	p.expect("in")
	what := "FOR over SELECT rows"
	if loop.Query = p.query("loop"); loop.Query.Dynamic != nil {
		what = "FOR over EXECUTE statement"
	}
	loop.Loop = p.loopBody(head, what)
	return loop
}

func (p *parser) exit(at At, isContinue bool) *Exit {
	var name string
	if p.seesIdentifier() {
		name = p.identifier()
	}
	exit := &Exit{At: at, Continue: isContinue, Label: p.scope.findLabel(name)}
	switch {
	case exit.Label == nil && name != "":
		p.fail(pgerr.SyntaxError, `there is no label "%s" attached to any block or loop enclosing this statement`, name)
	case exit.Label == nil && isContinue:
		p.fail(pgerr.SyntaxError, "CONTINUE cannot be used outside a loop")
	case exit.Label == nil:
		p.fail(pgerr.SyntaxError, "EXIT cannot be used outside a loop, unless it has a label")
	case isContinue && !exit.Label.IsLoop:
		p.fail(pgerr.SyntaxError, `block label "%s" cannot be used in CONTINUE`, name)
	}
	if p.accept("when") {
		exit.When = p.expression(";")
	}
	p.expect(";")
	return exit
}
