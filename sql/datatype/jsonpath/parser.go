package jsonpath

import (
	"strings"
	"unsafe"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin/regex"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// parser reads by precedence. After an error it sees the end of the text, and its nodes mean nothing.
type parser struct {
	lexer
	// depth counts the open calls of operand, and the others the enclosing filters and subscripts.
	depth, filters, subscripts int
	maxHeight, bytes           int
	readsTimes                 bool
}

func parse(text string, maxHeight int) (*Path, error) {
	p := &parser{lexer: lexer{rest: text}, maxHeight: maxHeight, bytes: len(text)}
	if p.advance(); p.kind == endToken && p.err == nil {
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, text)
	}
	strict := p.word("strict")
	if !strict {
		p.word("lax")
	}
	head := p.expression(byOr)
	p.require(p.kind == endToken)
	return &Path{head: head, strict: strict, ReadsTimes: p.readsTimes, bytes: p.bytes}, p.err
}

func (p *parser) require(met bool) {
	if !met {
		p.failNear("syntax error", p.written)
	}
}

// accept moves past the next token if it is the one wanted.
func (p *parser) accept(wanted bool) bool {
	if wanted {
		p.advance()
	}
	return wanted
}

func (p *parser) isSymbol(text string) bool { return p.kind == symbolToken && p.text == text }
func (p *parser) symbol(text string) bool   { return p.accept(p.isSymbol(text)) }
func (p *parser) isWord(text string) bool {
	return p.kind == wordToken && strings.EqualFold(p.text, text)
}
func (p *parser) word(text string) bool { return p.accept(p.isWord(text)) }

func (p *parser) expect(kind tokenKind) string {
	p.require(p.kind == kind)
	return p.advance().text
}

func (p *parser) node(kind kind, text string, operands ...*node) *node {
	n := &node{kind: kind, text: text, operands: operands, height: 1}
	n.end = n
	for _, operand := range operands {
		if operand != nil {
			n.height = max(n.height, operand.height+1)
		}
	}
	p.checkHeight(n)
	p.hold(int(unsafe.Sizeof(node{})))
	return n
}

func (p *parser) checkHeight(n *node) {
	if n.height > p.maxHeight {
		p.fail(nesting.TooDeep("jsonpath", p.maxHeight))
	}
}

func (p *parser) hold(bytes int) {
	p.bytes += bytes
	p.check(valuesize.Check(p.bytes))
}

func (p *parser) check(err error) {
	if err != nil {
		p.fail(err)
	}
}

func (p *parser) literal(value *jsonb.Value) *node {
	n := p.node(literal, "")
	n.value = value
	p.hold(value.Bytes() + max(value.Number().Magnitude(), int(value.Number().Scale))) // 1e9999 is long in print
	return n
}

// value and predicate check that an operand is of the sort that its place takes.
func (p *parser) value(n *node) *node     { p.require(!n.isPredicate()); return n }
func (p *parser) predicate(n *node) *node { p.require(n.isPredicate()); return n }

// expression reads a value or a predicate whose operators are of some rank at least.
func (p *parser) expression(least int) *node {
	left := p.operand()
	for {
		switch rank := infixRanks[p.text]; {
		case p.kind == symbolToken && rank >= least:
			left = p.infix(left, p.advance().text, p.expression(rank+1))
		case least <= byComparison && p.word("starts"):
			left = p.node(startsWith, "starts with", p.value(left), p.prefix())
		case least <= byComparison && p.word("like_regex"):
			left = p.likeRegex(p.value(left))
		default:
			return left
		}
	}
}

func (p *parser) infix(left *node, operator string, right *node) *node {
	switch infixRanks[operator] {
	case byOr:
		return p.node(or, operator, p.predicate(left), p.predicate(right))
	case byAnd:
		return p.node(and, operator, p.predicate(left), p.predicate(right))
	case byComparison:
		return p.node(comparison, operator, p.value(left), p.value(right))
	}
	return p.node(arithmetic, operator, p.value(left), p.value(right))
}

// prefix reads what follows the word starts.
func (p *parser) prefix() *node {
	if p.require(p.word("with")); p.kind == variableToken {
		return p.node(variable, p.advance().text)
	}
	return p.literal(jsonb.NewString(p.expect(stringToken)))
}

func (p *parser) likeRegex(subject *node) *node {
	n, flags := p.node(likeRegex, p.expect(stringToken), subject), ""
	if p.word("flag") {
		flags = p.expect(stringToken)
	}
	if unknown := []rune(strings.TrimLeft(flags, patternFlags)); len(unknown) > 0 {
		p.fail(pgerr.New(pgerr.SyntaxError, "invalid input syntax for type jsonpath").
			WithDetail(`Unrecognized flag character "%c" in LIKE_REGEX predicate.`, unknown[0]))
	}
	for _, flag := range patternFlags {
		if strings.ContainsRune(flags, flag) {
			n.flags += string(flag)
		}
	}
	var err error
	if n.pattern, err = compilePattern(n.text, n.flags); err == nil {
		p.hold(n.pattern.Bytes())
	}
	p.check(err)
	return n
}

// patternFlags are XQuery's, in the order in which they are printed.
const patternFlags = "ismxq"

func compilePattern(pattern, flags string) (*regex.Regex, error) {
	has := func(flag string) bool { return strings.Contains(flags, flag) }
	var own string
	switch {
	case has("q"):
		own = "q"
	case has("x"):
		return nil, pgerr.Unsupported(`the flag "x" of like_regex`)
	case has("s") && has("m"):
		own = "w"
	case has("m"):
		own = "n"
	case !has("s"):
		own = "p"
	}
	if has("i") {
		own += "i"
	}
	options, err := regex.ParseFlags(own)
	if err != nil {
		return nil, err
	}
	options.Unicode = true // a path is parsed apart from any database
	return regex.Compile(pattern, options, func() error { return nil })
}

func (p *parser) operand() *node {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > 2*p.maxHeight { // printing may put parentheses round each level
		p.fail(nesting.TooDeep("jsonpath", p.maxHeight))
	}
	switch {
	case p.isSymbol("+"), p.isSymbol("-"):
		return p.signed(p.advance().text, p.value(p.operand()))
	case p.symbol("!"):
		if p.isWord("exists") {
			return p.node(not, "", p.operand())
		}
		return p.node(not, "", p.predicate(p.parenthesized()))
	case p.word("exists"):
		return p.node(exists, "", p.value(p.parenthesized()))
	case !p.isSymbol("("):
		return p.steps(p.primary())
	}
	inner := p.parenthesized()
	if p.word("is") {
		p.require(p.word("unknown"))
		return p.node(isUnknown, "", p.predicate(inner))
	}
	return p.steps(inner)
}

func (p *parser) parenthesized() *node {
	p.require(p.symbol("("))
	inner := p.expression(byOr)
	p.require(p.symbol(")"))
	return inner
}

// signed makes a number's sign a part of it.
func (p *parser) signed(operator string, operand *node) *node {
	if operand.kind != literal || operand.value.Kind() != jsonb.Number || operand.next != nil {
		return p.node(sign, operator, operand)
	}
	if operator == "-" {
		operand.value = jsonb.NewNumber(operand.value.Number().Neg())
	}
	return operand
}

var namedLiterals = map[string]*jsonb.Value{
	"null": jsonb.NewNull(), "true": jsonb.NewBool(true), "false": jsonb.NewBool(false),
}

func (p *parser) primary() *node {
	switch {
	case p.kind == stringToken:
		return p.literal(jsonb.NewString(p.advance().text))
	case p.kind == integerToken || p.kind == decimalToken:
		return p.number(p.advance().text)
	case p.kind == variableToken:
		return p.node(variable, p.advance().text)
	case p.kind == wordToken && namedLiterals[p.text] != nil:
		return p.literal(namedLiterals[p.advance().text])
	case p.symbol("@"):
		if p.filters == 0 {
			p.fail(pgerr.New(pgerr.SyntaxError, "@ is not allowed in root expressions"))
		}
		return p.node(current, "")
	case p.word("last"):
		if p.subscripts == 0 {
			p.fail(pgerr.New(pgerr.SyntaxError, "LAST is allowed only in array subscripts"))
		}
		return p.node(lastIndex, "")
	}
	p.require(p.symbol("$"))
	return p.node(root, "")
}

func (p *parser) number(text string) *node {
	number, err := decimal.Parse(text)
	p.check(err)
	return p.literal(jsonb.NewNumber(number))
}

// steps adds the accessors, filters and methods that follow to a chain.
func (p *parser) steps(head *node) *node {
	for {
		var step *node
		switch {
		case p.symbol("."):
			step = p.afterDot()
		case p.symbol("["):
			step = p.inBrackets()
		case p.symbol("?"):
			p.filters++
			step = p.node(filter, "", p.predicate(p.parenthesized()))
			p.filters--
		default:
			return head
		}
		head.end.next, head.end, head.height = step, step, max(head.height, step.height)+1
		p.checkHeight(head)
	}
}

func (p *parser) afterDot() *node {
	switch {
	case p.symbol("*"):
		return p.node(anyMember, "")
	case p.symbol("**"):
		return p.descendants()
	case p.kind == stringToken:
		return p.node(member, p.advance().text)
	}
	name := p.expect(wordToken)
	if lower := strings.ToLower(name); isMethod(lower) && p.symbol("(") {
		return p.method(lower)
	}
	return p.node(member, name)
}

func (p *parser) descendants() *node {
	n := p.node(descendants, "")
	n.levels = [2]int64{0, lastLevel}
	if p.symbol("{") {
		n.levels[0] = p.level()
		if n.levels[1] = n.levels[0]; p.word("to") {
			n.levels[1] = p.level()
		}
		p.require(p.symbol("}"))
	}
	return n
}

func (p *parser) level() int64 {
	if p.word("last") {
		return lastLevel
	}
	level, fits := asInt32(p.number(p.expect(integerToken)).value.Number())
	if !fits {
		p.fail(pgerr.New(pgerr.NumericValueOutOfRange, "level of .** is out of range for type integer"))
	}
	return level
}

func (p *parser) inBrackets() *node {
	if p.symbol("*") {
		p.require(p.symbol("]"))
		return p.node(anyElement, "")
	}
	var bounds []*node
	p.subscripts++
	for more := true; more; more = p.symbol(",") {
		bounds = append(bounds, p.value(p.expression(bySum)), nil)
		if p.word("to") {
			bounds[len(bounds)-1] = p.value(p.expression(bySum))
		}
	}
	p.subscripts--
	p.require(p.symbol("]"))
	return p.node(subscripts, "", bounds...)
}

// method reads the arguments after the opening parenthesis.
func (p *parser) method(name string) *node {
	var args []*node
	switch {
	case p.isSymbol(")"):
	case name == "decimal":
		if args = append(args, p.signedInteger()); p.symbol(",") {
			args = append(args, p.signedInteger())
		}
	case name == "datetime":
		args = append(args, p.literal(jsonb.NewString(p.expect(stringToken))))
	case timeMethods[name].HasClock:
		args = append(args, p.number(p.expect(integerToken)))
	}
	p.require(p.symbol(")"))
	n := p.node(method, name, args...)
	if _, readsTime := timeMethods[name]; readsTime {
		p.readsTimes = true
	}
	if name == "datetime" && args != nil {
		p.hold(len(args[0].value.Text()) * bytesPerTemplateByte)
		if p.err == nil {
			n.template = calendar.CompileTemplate(args[0].value.Text())
		}
	}
	return n
}

const bytesPerTemplateByte = 64

func (p *parser) signedInteger() *node {
	operator := "+"
	if p.isSymbol("+") || p.isSymbol("-") {
		operator = p.advance().text
	}
	return p.signed(operator, p.number(p.expect(integerToken)))
}
