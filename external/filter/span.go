package filter

import (
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// span is two tests, which every stored value that is read as some constant passes. Either may be nil.
type span struct{ from, to Expr }

// rangeTest relaxes a comparison or IN where reading rounds.
func (r Reading) rangeTest(op Operator, values []Expr, zone *time.Location) Expr {
	var tests []Expr
	for _, value := range values {
		literal, ok := value.(Literal)
		if !ok {
			return r.apply(op, values) // for EXPLAIN
		}
		if literal.Value.IsNull() {
			continue
		}
		switch s := r.span(literal, zone); op {
		case Equal, In:
			tests = append(tests, allOf(s.from, s.to))
		case ">", ">=":
			return s.from
		case "<", "<=":
			return s.to
		}
	}
	return anyOf(tests...)
}

func (r Reading) span(literal Literal, zone *time.Location) span {
	switch {
	case isNumber(r.t) && isNumber(literal.Type):
		return r.numberSpan(literal)
	case r.t == literal.Type:
		return r.momentSpan(literal, zone)
	}
	return span{}
}

// bound is nil for a value that sources do not have.
func (r Reading) bound(op Operator, value types.Value, t *types.Type) Expr {
	if !isPortable(Literal{value, t}) {
		return nil
	}
	return Apply(op, r.column(), Literal{value, t})
}

func (r Reading) numberSpan(literal Literal) span {
	read, err := decimal.Parse(literal.Type.Text(types.UTC, literal.Value))
	if err != nil {
		return span{}
	}
	slack := r.slack(read)
	return span{
		r.bound(">=", types.Of(read.Sub(slack)), types.Numeric),
		r.bound("<=", types.Of(read.Add(slack)), types.Numeric),
	}
}

func (r Reading) momentSpan(literal Literal, zone *time.Location) span {
	const microsPerSecond = 1_000_000
	// Clocks change, so a reading may stand for two instants, or none.
	zoned := r.stored != nil && (r.stored.Type == types.Timestamptz) != (r.t == types.Timestamptz)
	at, slack := literal.Value.Int(), int64(microsPerSecond)
	switch {
	case r.t == types.Date && zoned:
		return span{r.bound(">=", types.Int(at-1), r.t), r.bound("<", types.Int(at+2), r.t)}
	case r.t == types.Date:
		return span{r.bound(">=", types.Int(at), r.t), r.bound("<", types.Int(at+1), r.t)}
	case r.stored == nil:
		return span{r.bound(">=", types.Int(at-slack), r.t), r.blindEnd(at + slack)}
	}
	t := r.t
	if zoned {
		t, slack = types.Timestamp, calendar.MicrosPerDay+microsPerSecond
	}
	if t != r.t {
		_, offset := calendar.ToTime(at).In(zone).Zone()
		at += int64(offset) * microsPerSecond
	}
	return span{r.bound(">=", types.Int(at-slack), t), r.bound("<=", types.Int(at+slack), t)}
}

// blindEnd is written with a T, which sorts after a space, so that it also holds for timestamps that are kept as text
// in either spelling.
func (r Reading) blindEnd(timestamp int64) Expr {
	text := types.Timestamp.Text(types.UTC, types.Int(timestamp))
	if !isCommonEra(text) {
		return nil
	}
	return r.bound("<=", types.Of(strings.Replace(text, " ", "T", 1)), types.Unknown)
}
