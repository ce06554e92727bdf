package filter

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshetdb/freshet/sql/types"
)

// Relax turns a condition on the values that Freshet reads into one on the columns that a source holds. The result is
// true of every row that e is true of, and perhaps of more, so e must still be applied to the rows that arrive. It is
// nil if nothing can be said. env reads quoted dates and times.
func Relax(e Expr, readings map[string]Reading, env types.Env) Expr {
	return relaxer{readings, env}.relax(e, false)
}

type relaxer struct {
	readings map[string]Reading
	env      types.Env
}

// relax covers the rows for which e is true or, if negated, false.
func (x relaxer) relax(e Expr, negated bool) Expr {
	operation, ok := e.(*Operation)
	switch {
	case !ok:
		return nil
	case operation.Op == Not:
		return x.relax(operation.Args[0], !negated)
	case operation.Op == IsNull || operation.Op == IsNotNull:
		return x.nullTest(operation.Args[0], (operation.Op == IsNull) != negated)
	case operation.Op != And && operation.Op != Or:
		return x.test(operation, negated)
	}
	parts := make([]Expr, len(operation.Args))
	for i, arg := range operation.Args {
		parts[i] = x.relax(arg, negated)
	}
	if (operation.Op == And) != negated {
		return allOf(parts...)
	}
	return anyOf(parts...)
}

// allOf is AND, where nil is true.
func allOf(parts ...Expr) Expr {
	parts = slices.DeleteFunc(parts, func(part Expr) bool { return part == nil })
	switch len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0]
	case 2:
		if between := asRange(parts[0], parts[1]); between != nil {
			return between
		}
	}
	return Apply(And, parts...)
}

// anyOf is OR, where nil is true.
func anyOf(parts ...Expr) Expr {
	switch {
	case len(parts) == 0 || slices.Contains(parts, nil):
		return nil
	case len(parts) == 1:
		return parts[0]
	}
	return Apply(Or, parts...)
}

func (x relaxer) reading(e Expr) Reading {
	column, _ := e.(Column)
	return x.readings[column.Name]
}

func (r Reading) column() Expr { return Column{Name: r.name, Type: r.t} }

func (x relaxer) nullTest(subject Expr, wantNull bool) Expr {
	switch r := x.reading(subject); {
	case wantNull && r.keepsNulls():
		return Apply(IsNull, r.column())
	case !wantNull && r.stored != nil:
		return Apply(IsNotNull, r.column())
	}
	return nil
}

// mirrored has each comparison as it is written when its operands change places.
var mirrored = map[Operator]Operator{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// test relaxes a comparison, BETWEEN, IN or LIKE.
func (x relaxer) test(operation *Operation, negated bool) Expr {
	op, args := operation.Op, operation.Args
	if _, columnFirst := args[0].(Column); !columnFirst && mirrored[op] != "" {
		op, args = mirrored[op], []Expr{args[1], args[0]}
	}
	if op == Between {
		return x.relax(Apply(And, Apply(">=", args[0], args[1]), Apply("<=", args[0], args[2])), negated)
	}
	r := x.reading(args[0])
	if r.fidelity == opaque {
		return nil
	}
	if other := x.reading(args[1]); r.fidelity == exact && other.fidelity == exact && len(args) == 2 {
		return negatedIf(negated, Apply(op, r.column(), other.column()))
	}
	values, ok := x.constants(args[1:], r.t)
	switch {
	case !ok:
		return nil
	case r.fidelity == exact:
		return negatedIf(negated, r.apply(op, values))
	case r.fidelity == nonzero && op == Equal:
		return r.truthTest(values[0], negated)
	case negated || op == "<>":
		return nil
	case r.fidelity == integral:
		return r.integerTest(op, values)
	case r.fidelity == near:
		return r.rangeTest(op, values, x.env.Zone())
	case r.fidelity == labelled || r.fidelity == collated:
		return r.textTest(op, values)
	}
	return nil
}

// constants gives quoted strings a column's type. It fails unless every source can be given every operand.
func (x relaxer) constants(operands []Expr, t *types.Type) (values []Expr, ok bool) {
	for _, operand := range operands {
		if _, pending := operand.(parameter); pending {
			values = append(values, operand)
			continue
		}
		literal, ok := operand.(Literal)
		if ok && literal.Type == types.Unknown && !literal.Value.IsNull() && !IsText(t) {
			value, err := t.Parse(x.env, literal.Value.Text())
			literal, ok = Literal{value, t}, err == nil
		}
		if !ok || !isPortable(literal) {
			return nil, false
		}
		values = append(values, literal)
	}
	return values, true
}

func isPortable(literal Literal) bool {
	_, ok := Text(literal, time.UTC)
	return ok
}

// known gives an operand's value, unless that is NULL or not known yet.
func known(operand Expr) (Literal, bool) {
	literal, ok := operand.(Literal)
	return literal, ok && !literal.Value.IsNull()
}

func (r Reading) apply(op Operator, values []Expr) Expr {
	return Apply(op, append([]Expr{r.column()}, values...)...)
}

func (r Reading) truthTest(value Expr, negated bool) Expr {
	literal, ok := known(value)
	if !ok || literal.Type != types.Bool {
		return nil
	}
	isZero := Apply(Equal, r.column(), Literal{types.Int(0), types.Int8})
	return negatedIf(literal.Value.Bool() != negated, isZero)
}

func (r Reading) integerTest(op Operator, values []Expr) Expr {
	// MySQL compares a string with a number as floats, which tell no longer integers apart.
	const floatDigits = 15
	for _, value := range values {
		literal, ok := known(value)
		if !ok {
			continue
		}
		if literal.Type.IsFloat() {
			return nil
		}
		if (op == "<" || op == ">") && len(literal.Type.Text(types.UTC, literal.Value)) > floatDigits {
			op += "="
		}
	}
	return r.apply(op, values)
}

func (r Reading) textTest(op Operator, values []Expr) Expr {
	if op != Equal && op != In && (op != Like || r.fidelity != collated || r.t == types.Bpchar) {
		return nil
	}
	var whole, tests []Expr
	for _, value := range values {
		literal, ok := known(value)
		switch {
		case !ok:
			whole = append(whole, value)
		case !r.comparesAsText(literal.Value.Text()):
			return nil
		case !r.mayHaveMoreSpaces(op, literal.Value.Text()):
			whole = append(whole, value)
		case r.fidelity != collated:
			return nil
		default:
			prefix := Literal{types.Of(types.TrimPadding(literal.Value.Text()) + "%"), types.Unknown}
			tests = append(tests, Apply(Like, r.column(), prefix))
		}
	}
	if whole != nil {
		tests = append(tests, r.apply(op, whole))
	}
	return anyOf(tests...)
}

// mayHaveMoreSpaces reports whether a stored string that matches text once it is read may be longer at the source.
func (r Reading) mayHaveMoreSpaces(op Operator, text string) bool {
	if r.stored == nil || !DropsSpaces(r.t, r.mod, *r.stored) {
		return false
	}
	return r.t == types.Bpchar || op == Like || utf8.RuneCountInString(text) == LengthOf(r.mod)
}

// comparesAsText reports whether a stored value that is read as this text is sure to equal it. MySQL compares JSON by
// its own rules, a float is not the decimal that it prints as, and JDBC prints some numbers as booleans.
func (r Reading) comparesAsText(text string) bool {
	text = strings.TrimSpace(text)
	if text != "" && strings.Contains(`"[{`, text[:1]) {
		return false
	}
	if r.stored != nil {
		return true
	}
	_, err := strconv.ParseFloat(text, 64)
	isFraction := err == nil && strings.ContainsAny(text, ".eE")
	return !isFraction && text != "true" && text != "false"
}
