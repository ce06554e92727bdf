package reduce

import (
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Crossing adds the column Result, which is a comparison of each row with a line: a value that is the same for all
// rows, and moves. When it does, Result can change only for rows whose Subject lies on the way, or at an end of it.
type Crossing struct {
	Input plan.Node
	// Test is over Input's columns and Line. It is NULL if Subject is, which has the key encoding of Level.
	Test         plan.Expr
	Result, Line *plan.Column
	// Subject is over Input's columns, and Level over Line.
	Subject, Level plan.Expr
	// Equality says that only the ends of the way matter.
	Equality bool

	// The line is either Clock, in which the time is parameter 0, or the only value of Source.
	Clock  plan.Expr
	Source plan.Node
}

// Output implements plan.Node.
func (n *Crossing) Output() []*plan.Column { return append(slices.Clip(n.Input.Output()), n.Result) }

// comparison is a test that a Crossing can follow.
type comparison struct {
	test, line plan.Expr
	// operands are the other parts of the test that may vary, and subject makes a Subject of them.
	operands []plan.Expr
	subject  func(operands []plan.Expr) plan.Expr
	level    func(line plan.Expr) plan.Expr
	equality bool
}

func (h *hoister) cross(c *comparison) plan.Expr {
	line, operands := columnFor(c.line), make([]plan.Expr, len(c.operands))
	for i, operand := range c.operands {
		operands[i] = h.hoist(operand)
	}
	var restate func(plan.Expr) plan.Expr
	restate = func(e plan.Expr) plan.Expr {
		if i := slices.Index(c.operands, e); i >= 0 {
			return operands[i]
		}
		if e == c.line {
			return line
		}
		return plan.MapOperands(e, restate)
	}
	n := &Crossing{
		Input: h.input, Test: restate(c.test), Result: plan.NewColumn("holds", types.Bool), Line: line,
		Subject: c.subject(operands), Level: c.level(line), Equality: c.equality,
	}
	if readsClock(c.line) {
		n.Clock = plan.Rewrite(c.line, func(e plan.Expr) plan.Expr {
			if isNow(e) {
				return &plan.Param{T: types.Timestamptz}
			}
			return e
		})
	} else {
		n.Source = h.unnest(&plan.Project{Input: plan.OneRow(), Items: Items(c.line)})
	}
	h.input = n
	return n.Result
}

func findCrossing(test plan.Expr) *comparison {
	for _, c := range plan.Comparisons(test) {
		if c.List || c.Subject == c.Value {
			continue
		}
		isTotal := len(plan.Uses(c.Value)) == 0 && exprVaries(c.Value) && !readsClock(c.Value) &&
			len(plan.Uses(c.Subject)) > 0
		if isTotal || followsClock(c.Value) {
			return &comparison{
				test: test, line: c.Value, operands: []plan.Expr{c.Subject},
				subject:  func(operands []plan.Expr) plan.Expr { return operands[0] },
				level:    func(line plan.Expr) plan.Expr { return line },
				equality: c.Op == builtin.Equal || c.Op == builtin.NotEqual,
			}
		}
		if elapsed := findElapsed(test, c.Subject, c.Value); elapsed != nil {
			return elapsed
		}
	}
	return nil
}

// findElapsed reads "now() - since > span" as a line that crosses since + span, and likewise "due - now()", dates,
// and such differences in seconds.
func findElapsed(test, difference, span plan.Expr) *comparison {
	if call, isCall := withoutCasts(difference).(*plan.Call); isCall && extracts(call, "epoch") {
		difference = call.Args[1]
	}
	minus, isCall := difference.(*plan.Call)
	if !isCall || minus.Func.Name != "-" || len(minus.Args) != 2 || !isMoment(minus.Args[0].Type()) ||
		minus.Args[0].Type() != minus.Args[1].Type() {
		return nil
	}
	side := slices.IndexFunc(minus.Args, followsClock)
	if side < 0 || minus.Args[0] == minus.Args[1] {
		return nil
	}
	unit, sign := int64(1), int64(1-2*side)
	if minus.T == types.Interval && span.Type() != types.Interval {
		unit = microsPerSecond
	}
	shifted := func(_ *builtin.Call, args []types.Value) (types.Value, error) {
		if args[0].IsNull() || args[1].IsNull() {
			return types.Null, nil
		}
		sum := decimal.FromInt(args[0].Int()).Add(inUnits(args[1], sign*unit))
		if ticks, fits := sum.Round(0).Int64(); fits {
			return types.Int(ticks), nil
		}
		return types.Int(math.MaxInt64), nil // which no clock reaches
	}
	return &comparison{
		test: test, line: minus.Args[side], operands: []plan.Expr{minus.Args[1-side], span},
		subject: func(operands []plan.Expr) plan.Expr { return Apply("shifted", types.Int8, shifted, operands...) },
		level:   func(line plan.Expr) plan.Expr { return Apply("shifted", types.Int8, shifted, line, bigint(0)) },
	}
}

const microsPerSecond = 1_000_000

// inUnits multiplies a number, or an interval's microseconds as comparisons count them.
func inUnits(span types.Value, factor int64) (amount decimal.Decimal) {
	switch span.Rep() {
	case types.RepInt:
		amount = decimal.FromInt(span.Int())
	case types.RepFloat:
		amount = decimal.FromFloat(span.Float())
	case types.RepDecimal:
		amount = types.As[decimal.Decimal](span)
	default:
		days, micros := types.As[calendar.Interval](span).Length()
		amount, _ = decimal.FromInt(days).Mul(decimal.FromInt(calendar.MicrosPerDay)) // far from overflowing
		amount = amount.Add(decimal.FromInt(micros))
	}
	amount, err := amount.Mul(decimal.FromInt(factor))
	if err != nil {
		return decimal.Inf(1)
	}
	return amount
}

// withoutCasts looks through casts between numbers that do not round to whole ones.
func withoutCasts(e plan.Expr) plan.Expr {
	if cast, isCast := e.(*plan.Cast); isCast && cast.Fit == nil && (cast.T == types.Float8 || cast.T == types.Numeric) {
		return withoutCasts(cast.Arg)
	}
	return e
}

func isClock(f *builtin.Function) bool {
	return f.ID == 0 && slices.Contains([]string{"now", "transaction_timestamp", "statement_timestamp"}, f.Name)
}

func isNow(e plan.Expr) bool {
	call, isCall := e.(*plan.Call)
	return isCall && isClock(call.Func)
}

func readsClock(e plan.Expr) bool { return plan.Contains(e, isNow) }

func isMoment(t *types.Type) bool {
	return t == types.Date || t == types.Timestamp || t == types.Timestamptz
}

func extracts(call *plan.Call, fields ...string) bool {
	if call.Func.ID != 0 || call.Func.Name != "extract" && call.Func.Name != "date_part" {
		return false
	}
	field, isConstant := call.Args[0].(*plan.Const)
	return isConstant && !field.Value.IsNull() && slices.Contains(fields, field.Value.Text())
}

// followsClock reports whether an expression depends on the clock alone, and moves one way with it, but for a rare
// jump such as that of the local time in autumn.
func followsClock(e plan.Expr) bool {
	if isNow(e) {
		return true
	}
	operands := plan.Operands(e)
	moving := slices.IndexFunc(operands, readsClock)
	if moving < 0 || slices.ContainsFunc(operands[moving+1:], readsClock) || !followsClock(operands[moving]) ||
		len(plan.Uses(e)) > 0 || plan.HasSubquery(e) {
		return false
	}
	if t := e.Type(); !isMoment(t) && t != types.Interval && t.Category != types.CategoryNumeric {
		return false
	}
	call, isCall := e.(*plan.Call)
	if !isCall {
		_, isCast := e.(*plan.Cast)
		return isCast
	}
	switch call.Func.Name {
	case "+", "-", "*", "date_trunc", "date_bin", "timezone", "date", "to_timestamp":
		return call.Func.ID == 0
	case "/", "floor", "ceil", "ceiling", "round", "trunc":
		return call.Func.ID == 0 && moving == 0
	}
	return extracts(call, "epoch", "year")
}
