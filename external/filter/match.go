package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// truth is SQL's three-valued logic, in an order that makes AND the minimum and OR the maximum.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

type (
	test    func(position int) truth
	operand func(position int) types.Value
)

// Compile makes a condition into a test, with Freshet's own meaning, of one position of the vectors
// that hold the columns of these names. env reads quoted dates and times.
func Compile(e Expr, columns map[string]*types.Vector, env types.Env) (func(position int) bool, error) {
	c := compiler{columns: columns, env: env}
	holds := c.test(e)
	return func(position int) bool { return holds(position) == yes }, c.err
}

// compiler keeps its first error. What it returns after that must not be called.
type compiler struct {
	columns map[string]*types.Vector
	env     types.Env
	err     error
}

func (c *compiler) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *compiler) test(e Expr) test {
	operation, ok := e.(*Operation)
	if !ok {
		return c.compare(builtin.Equal, e, Literal{types.Of(true), types.Bool})
	}
	switch args := operation.Args; operation.Op {
	case And, Or:
		return c.logic(operation)
	case Not:
		inner := c.test(args[0])
		return func(position int) truth { return -inner(position) }
	case IsNull, IsNotNull:
		subject, wantNull := c.operand(args[0], c.typeOf(args[0])), operation.Op == IsNull
		return func(position int) truth { return truthOf(subject(position).IsNull() == wantNull) }
	case Between:
		return c.logic(Apply(And, Apply(">=", args[0], args[1]), Apply("<=", args[0], args[2])))
	case In:
		return c.in(args[0], args[1:])
	case Like:
		return c.like(args[0], args[1])
	default:
		return c.compare(comparisons[operation.Op], args[0], args[1])
	}
}

func (c *compiler) logic(operation *Operation) test {
	// OR is AND with every truth negated.
	sign := truthOf(operation.Op == And)
	tests := make([]test, len(operation.Args))
	for i, arg := range operation.Args {
		tests[i] = c.test(arg)
	}
	return func(position int) truth {
		result := yes
		for i := 0; i < len(tests) && result != no; i++ {
			result = min(result, sign*tests[i](position))
		}
		return sign * result
	}
}

func (c *compiler) compare(op builtin.Comparison, left, right Expr) test {
	t := c.commonType(left, right)
	first, second := c.operand(left, t), c.operand(right, t)
	return func(position int) truth {
		a, b := first(position), second(position)
		if a.IsNull() || b.IsNull() {
			return unknown
		}
		return truthOf(op.Holds(t.Compare(a, b)))
	}
}

func (c *compiler) in(subject Expr, list []Expr) test {
	t := c.commonType(append([]Expr{subject}, list...)...)
	var values []types.Value
	absent := no
	for _, item := range list {
		if value := c.constant(item, t); value.IsNull() {
			absent = unknown
		} else {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, t.Compare)
	read := c.operand(subject, t)
	return func(position int) truth {
		value := read(position)
		if value.IsNull() {
			return unknown
		}
		_, found := slices.BinarySearchFunc(values, value, t.Compare)
		return max(absent, truthOf(found))
	}
}

func (c *compiler) like(subject, pattern Expr) test {
	read, text := c.operand(subject, types.Text), c.constant(pattern, types.Text)
	matcher, err := likeRegexp(text.Text())
	c.fail(err)
	return func(position int) truth {
		value := read(position)
		if value.IsNull() || text.IsNull() {
			return unknown
		}
		return truthOf(matcher.MatchString(value.Text()))
	}
}

func likeRegexp(pattern string) (*regexp.Regexp, error) {
	var source strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && r == '%':
			source.WriteString(".*")
		case !escaped && r == '_':
			source.WriteString(".")
		case escaped || r != '\\':
			source.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped = !escaped && r == '\\'
	}
	if escaped {
		return nil, pgerr.New(pgerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
	}
	return regexp.Compile(`(?s)\A` + source.String() + `\z`)
}

func (c *compiler) typeOf(e Expr) *types.Type {
	switch e := e.(type) {
	case Literal:
		return e.Type
	case Column:
		if vector := c.columns[e.Name]; vector != nil {
			return vector.Type
		}
		c.fail(fmt.Errorf("the filter names the unknown column %q", e.Name))
	default:
		c.fail(errNotPushable)
	}
	return types.Unknown
}

// commonType is the type in which operands are compared: the widest of numbers, or else the first
// that is known.
func (c *compiler) commonType(operands ...Expr) *types.Type {
	common := types.Unknown
	for _, e := range operands {
		switch t := c.typeOf(e); {
		case t.IsFloat():
			common = types.Float8
		case common == types.Unknown || common.IsInteger() && t == types.Numeric:
			common = t
		}
	}
	if !common.Ordered() {
		c.fail(fmt.Errorf("the filter compares values of type %s", common))
		return types.Unknown
	}
	return common
}

func (c *compiler) operand(e Expr, as *types.Type) operand {
	column, ok := e.(Column)
	if !ok {
		value := c.constant(e, as)
		return func(int) types.Value { return value }
	}
	vector, convert := c.columns[column.Name], c.conversion(c.typeOf(e), as)
	return func(position int) types.Value {
		if vector.Nulls[position] {
			return types.Null
		}
		return convert(vector.Get(position))
	}
}

func (c *compiler) constant(e Expr, as *types.Type) types.Value {
	literal, ok := e.(Literal)
	switch {
	case !ok:
		c.fail(errNotPushable)
	case literal.Value.IsNull():
	case literal.Type == types.Unknown:
		value, err := as.Parse(c.env, literal.Value.Text())
		c.fail(err)
		return value
	default:
		return c.conversion(literal.Type, as)(literal.Value)
	}
	return types.Null
}

func (c *compiler) conversion(from, to *types.Type) func(types.Value) types.Value {
	switch {
	case from.IsInteger() && to == types.Numeric:
		return func(v types.Value) types.Value { return types.Of(decimal.FromInt(v.Int())) }
	case from.IsInteger() && to.IsFloat():
		return func(v types.Value) types.Value { return types.Of(float64(v.Int())) }
	case from == types.Numeric && to.IsFloat():
		return func(v types.Value) types.Value { return types.Of(types.As[decimal.Decimal](v).Float64()) }
	case !types.SameKeys(from, to):
		c.fail(fmt.Errorf("the filter compares %s with %s", from, to))
		return func(types.Value) types.Value { return types.Null }
	}
	return func(v types.Value) types.Value { return v }
}
