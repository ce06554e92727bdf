package plsyntax

import (
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func (p *parser) optionalLabel() (name string) {
	if p.accept("<<") {
		name = p.identifier()
		p.expect(">>")
	}
	return name
}

func (p *parser) endLabel(label *Label) {
	if !p.seesIdentifier() {
		return
	}
	switch name := p.identifier(); {
	case label.Name == "":
		p.fail(pgerr.SyntaxError, `end label "%s" specified for unlabeled block`, name)
	case label.Name != name:
		p.fail(pgerr.SyntaxError, `end label "%s" differs from block's label "%s"`, name, label.Name)
	}
}

func (p *parser) block(label string) *Block {
	outer := p.scope
	block := &Block{Label: p.open(label, false)}
	for p.accept("declare") {
		for !p.sees("begin", "declare") {
			if variable := p.declaration(); variable != nil {
				block.Variables = append(block.Variables, variable)
			}
		}
	}
	block.At = At{p.here(), "statement block"}
	p.expect("begin")
	block.Body = p.statements()
	if p.accept("exception") {
		block.State, block.Message = p.declareOf("sqlstate", types.Text), p.declareOf("sqlerrm", types.Text)
		block.State.Constant, block.Message.Constant = true, true
		for block.Handlers == nil || p.sees("when") {
			block.Handlers = append(block.Handlers, p.handler())
		}
	}
	p.expect("end")
	p.endLabel(block.Label)
	p.scope = outer
	return block
}

func (p *parser) handler() (handler Handler) {
	p.expect("when")
	for more := true; more; more = p.accept("or") {
		if p.accept("others") {
			handler.Others = true
		} else {
			_, codes := p.condition()
			handler.Codes = append(handler.Codes, codes...)
		}
	}
	p.expect("then")
	handler.Body = p.statements()
	return handler
}

// condition reads a condition's name, or SQLSTATE and a code.
func (p *parser) condition() (written string, codes []pgerr.Code) {
	if p.accept("sqlstate") {
		written, _ = p.String(p.at)
		if !pgerr.Code(written).Valid() {
			p.complain("invalid SQLSTATE code")
		}
		p.at++
		return written, []pgerr.Code{pgerr.Code(written)}
	}
	written = p.identifier()
	codes = pgerr.Named(written)
	if codes == nil {
		p.fail(pgerr.UndefinedObject, `unrecognized exception condition "%s"`, written)
	}
	return written, codes
}

// declaration gives nil for an alias, which makes no variable.
func (p *parser) declaration() *Variable {
	if p.sees("<<") {
		p.fail(pgerr.SyntaxError, "block label must be placed before DECLARE, not after")
	}
	variable := p.newVariable()
	switch {
	case p.accept("alias", "for"):
		p.name(variable.Name, p.aliased())
		return nil
	case p.sees("cursor", "scroll") || p.sees("no") && p.Is(p.at+1, "scroll"):
		variable.Type, variable.Cursor = types.Refcursor, p.cursorDeclaration(variable.Name)
	default:
		p.variableDeclaration(variable)
	}
	return p.declare(variable)
}

func (p *parser) newVariable() *Variable {
	if name, _ := p.Name(p.at); p.scope.declares(name) {
		p.complain("duplicate declaration")
	} else if hidden, _ := p.scope.Find([]string{name}); hidden != nil {
		p.function.Shadowing = append(p.function.Shadowing, name)
	}
	return &Variable{At: At{Line: p.here()}, Name: p.identifier(), Mod: types.NoMod}
}

func (p *parser) aliased() *Variable {
	name, next := p.peekName()
	if name == nil {
		p.syntaxError()
	}
	variable, parts := p.scope.Find(name)
	if parts < len(name) {
		p.fail(pgerr.UndefinedObject, `variable "%s" does not exist`, strings.Join(name, "."))
	}
	p.at = next
	p.expect(";")
	return variable
}

func (p *parser) variableDeclaration(variable *Variable) {
	variable.Constant = p.accept("constant")
	p.dataType(variable)
	if p.accept("collate") {
		p.collation(variable.Type)
	}
	variable.NotNull = p.accept("not", "null")
	if p.accept(":=") || p.accept("=") || p.accept("default") {
		variable.Default = p.expression(";")
	}
	p.expect(";")
	if variable.NotNull && variable.Default == nil {
		p.fail(pgerr.NullValueNotAllowed,
			`variable "%s" must have a default value, since it's declared NOT NULL`, variable.Name)
	}
}

// collation accepts those that order as the database does.
func (p *parser) collation(t *types.Type) {
	name, next := p.peekName()
	switch {
	case name == nil:
		p.syntaxError()
	case t.Category != types.CategoryString && (t.Elem == nil || t.Elem.Category != types.CategoryString):
		p.fail(pgerr.DatatypeMismatch, "collations are not supported by type %s", t)
	}
	if last := name[len(name)-1]; last != "default" && last != "C" && last != "POSIX" {
		p.check(pgerr.Unsupported(`a variable of collation "%s"`, last))
	}
	p.at = next
}

func (p *parser) dataType(variable *Variable) {
	var err error
	if name, next := p.peekName(); name != nil && p.Is(next, "%") && p.Is(next+1, "type", "rowtype") {
		if p.Is(next+1, "type") {
			variable.Type, variable.Mod, err = p.typeOf(name)
		} else {
			variable.Type, err = p.catalog.RowType(name)
		}
		p.check(err)
		p.at = next + 2
		p.arrayBounds(variable)
	} else {
		text := p.skipTo(";", "collate", "not", ":=", "=", "default", ",", ")")
		variable.Type, variable.Mod, err = p.catalog.TypeNamed(text)
		p.check(err)
	}
	if t := variable.Type; t != types.Row && (t.Category == types.CategoryPseudo || t.Elem == types.Row) {
		p.fail(pgerr.FeatureNotSupported, `variable "%s" has pseudo-type %s`, variable.Name, t)
	}
}

// typeOf is name%TYPE.
func (p *parser) typeOf(name []string) (*types.Type, types.Mod, error) {
	if variable, parts := p.scope.Find(name); parts == len(name) {
		return variable.Type, variable.Mod, nil
	}
	if len(name) == 1 {
		p.fail(pgerr.UndefinedObject, `variable "%s" does not exist`, name[0])
	}
	return p.catalog.ColumnType(name)
}

// arrayBounds reads what may follow %TYPE to make an array of it.
func (p *parser) arrayBounds(variable *Variable) {
	isArray := p.accept("array")
	for p.accept("[") {
		if !p.sees("]") {
			p.at++
		}
		p.expect("]")
		isArray = true
	}
	switch t := variable.Type; {
	case !isArray || t.Array == nil && t.Elem != nil:
	case t.Array == nil:
		p.fail(pgerr.UndefinedObject, "could not find array type for data type %s", t)
	default:
		variable.Type = t.Array
	}
}
