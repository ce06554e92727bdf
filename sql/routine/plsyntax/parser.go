package plsyntax

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Header is what the parser must know of the routine whose body it reads.
type Header struct {
	Name string
	// Params can be called $1, $2… too. Implicit are the other variables that need no declaration.
	Params, Implicit []*Variable
	// Returns says whether RETURN takes a value, and if not, why.
	Returns Returns
	// HasOutputs says that the routine has OUT parameters.
	HasOutputs bool
}

// Returns is the kind of a routine's result.
type Returns uint8

// The kinds of result.
const (
	ReturnsValue Returns = iota
	ReturnsSet
	ReturnsVoid
	ReturnsFromProcedure
)

// Catalog resolves the types of declarations.
type Catalog interface {
	// TypeNamed reads a type as SQL writes it.
	TypeNamed(text string) (*types.Type, types.Mod, error)
	// ColumnType is table.column%TYPE, and RowType table%ROWTYPE.
	ColumnType(name []string) (*types.Type, types.Mod, error)
	RowType(name []string) (*types.Type, error)
}

// parser is recursive descent over tokens. An error travels as a panic, which Parse recovers.
type parser struct {
	*syntax.Tokens
	text     string
	header   *Header
	catalog  Catalog
	function *Function
	scope    *Scope
	// at is the next token, and depth counts the lists of statements around it.
	at, depth int
	// line is the number of the line that has the offset counted.
	line, counted int
}

type failure struct{ err error }

// Parse reads a body. It numbers the header's variables, first the parameters and then the others.
func Parse(body string, header *Header, catalog Catalog) (function *Function, err error) {
	tokens, err := syntax.Scan(body)
	if err != nil {
		return nil, err
	}
	p := &parser{Tokens: tokens, text: body, header: header, catalog: catalog, function: &Function{}, line: 1}
	defer p.catch(&err)
	p.declareHeader()
	for p.accept("#") {
		p.option()
	}
	p.function.Body = p.block(p.optionalLabel())
	p.accept(";")
	if p.at < p.Len() {
		p.syntaxError()
	}
	return p.function, nil
}

func (p *parser) catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case failure:
		known := pgerr.From(caught.err)
		known.Position = 0
		known.Where = fmt.Sprintf(`compilation of PL/pgSQL function "%s" near line %d`, p.header.Name, p.here())
		*err = known
	default:
		panic(caught)
	}
}

func (p *parser) declareHeader() {
	p.open(p.header.Name, false)
	for i, param := range p.header.Params {
		p.name("$"+strconv.Itoa(i+1), p.declare(param))
	}
	for _, variable := range p.header.Implicit {
		p.declare(variable)
	}
}

func (p *parser) option() {
	switch {
	case p.accept("variable_conflict"):
		p.function.Conflict = p.oneOf("error", "use_variable", "use_column")
	case p.accept("print_strict_params"):
		p.function.PrintStrictParams = p.oneOf("on", "off")
	default:
		p.expect("option", "dump") // which only writes to PostgreSQL's log
	}
}

func (p *parser) fail(code pgerr.Code, format string, args ...any) {
	panic(failure{pgerr.New(code, format, args...)})
}

func (p *parser) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (p *parser) syntaxError() { p.complain("syntax error") }

// complain fails with a message that ends by naming the next token.
func (p *parser) complain(format string, args ...any) {
	near := strings.TrimPrefix(p.SyntaxError(p.at).Message, "syntax error")
	p.fail(pgerr.SyntaxError, "%s%s", fmt.Sprintf(format, args...), near)
}

// here is the line of the next token.
func (p *parser) here() int {
	offset := p.Start(p.at)
	if offset < p.counted {
		p.line, p.counted = 1, 0
	}
	p.line, p.counted = p.line+strings.Count(p.text[p.counted:offset], "\n"), offset
	return p.line
}

func (p *parser) sees(choices ...string) bool { return p.Is(p.at, choices...) }

// accept takes these tokens, if they all come next.
func (p *parser) accept(sequence ...string) bool {
	for i, want := range sequence {
		if !p.Is(p.at+i, want) {
			return false
		}
	}
	p.at += len(sequence)
	return true
}

func (p *parser) expect(sequence ...string) {
	for _, want := range sequence {
		if !p.accept(want) {
			p.syntaxError()
		}
	}
}

func (p *parser) oneOf(choices ...string) string {
	i := slices.IndexFunc(choices, func(choice string) bool { return p.accept(choice) })
	if i < 0 {
		p.syntaxError()
	}
	return choices[i]
}

var reserved = strings.Fields(`all begin by case declare else end for foreach from if in into loop not null or
	then to using when while`)

func (p *parser) seesIdentifier() bool {
	_, isName := p.Name(p.at)
	return isName && !p.sees(reserved...)
}

func (p *parser) identifier() string {
	if !p.seesIdentifier() {
		p.syntaxError()
	}
	name, _ := p.Name(p.at)
	p.at++
	return name
}

// peekName gives the parts of the dotted name that comes next, if one does, and the token after it.
func (p *parser) peekName() (name []string, next int) {
	if !p.seesIdentifier() {
		return nil, p.at
	}
	for i := p.at; ; i += 2 {
		part, isName := p.Name(i)
		if !isName {
			return name, i - 1
		}
		name = append(name, part)
		if !p.Is(i+1, ".") {
			return name, i + 1
		}
	}
}

// open starts the scope of a block or a loop.
func (p *parser) open(name string, isLoop bool) *Label {
	p.scope = &Scope{outer: p.scope, label: &Label{Name: name, IsLoop: isLoop}}
	return p.scope.label
}

func (p *parser) declare(variable *Variable) *Variable {
	variable.Slot, p.function.Variables = len(p.function.Variables), append(p.function.Variables, variable)
	if variable.Name != "" {
		p.name(variable.Name, variable)
	}
	return variable
}

func (p *parser) declareOf(name string, t *types.Type) *Variable {
	return p.declare(&Variable{Name: name, Type: t, Mod: types.NoMod})
}

func (p *parser) name(name string, variable *Variable) {
	p.scope = &Scope{outer: p.scope, name: name, variable: variable}
}
