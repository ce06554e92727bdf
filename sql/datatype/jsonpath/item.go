package jsonpath

import (
	"math"

	"github.com/freshetdb/freshet/sql/datatype/timetz"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// Item is what a path works on: a JSON value, or a date or time that a method has read.
type Item struct {
	// JSON is the item as jsonb has it. For a date or time, that is a string in ISO 8601.
	JSON  *jsonb.Value
	stamp *calendar.Stamp
}

func number(n decimal.Decimal) Item { return Item{JSON: jsonb.NewNumber(n)} }
func integer(n int64) Item          { return number(decimal.FromInt(n)) }
func text(s string) Item            { return Item{JSON: jsonb.NewString(s)} }

func stamped(stamp calendar.Stamp) Item {
	return Item{jsonb.NewString(string(stamp.Append(nil, calendar.JSON))), &stamp}
}

func (it Item) is(kind jsonb.Kind) bool { return it.stamp == nil && it.JSON.Kind() == kind }

// ItemOf converts a SQL value, which may be NULL.
func ItemOf(env types.Env, t *types.Type, v types.Value) (Item, error) {
	if v.IsNull() {
		return Item{JSON: jsonb.NewNull()}, nil
	}
	switch t = t.Base(); t {
	case types.JSONB:
		return Item{JSON: types.As[*jsonb.Value](v)}, nil
	case types.Date:
		return stamped(calendar.Stamp{Shape: shapeOf(t), Date: v.Int()}), nil
	case types.Time:
		return stamped(calendar.Stamp{Shape: shapeOf(t), Clock: v.Int()}), nil
	case types.Timestamp, types.Timestamptz:
		return stamped(calendar.Stamp{Shape: shapeOf(t)}.At(v.Int())), nil
	case timetz.Type:
		clock, offset := timetz.Split(v.Int())
		return stamped(calendar.Stamp{Shape: shapeOf(t), Clock: clock, Offset: offset}), nil
	}
	value, err := jsonb.Parse(string(t.AppendJSON(env, nil, v)))
	return Item{JSON: value}, err
}

// shapeOf gives the parts that the values of a type have, and none unless they are dates or times.
func shapeOf(t *types.Type) calendar.Shape {
	switch t.Base() {
	case types.Date:
		return timeMethods["date"]
	case types.Time:
		return timeMethods["time"]
	case timetz.Type:
		return timeMethods["time_tz"]
	case types.Timestamp:
		return timeMethods["timestamp"]
	case types.Timestamptz:
		return timeMethods["timestamp_tz"]
	}
	return calendar.Shape{}
}

// SQLText prints a scalar as its SQL type would.
func (it Item) SQLText(env types.Env) string {
	switch stamp := it.stamp; {
	case it.is(jsonb.Boolean):
		return types.Bool.Text(env, types.Of(it.JSON.Bool()))
	case stamp == nil:
		return it.JSON.Text()
	case stamp.HasDate && stamp.HasZone:
		return types.Timestamptz.Text(env, types.Int(stamp.Instant()))
	}
	return string(it.stamp.Append(nil, calendar.StyleOf(env)))
}

// Wrap makes an array of items.
func Wrap(items []Item) (*jsonb.Value, error) {
	elements := make([]jsonb.Member, len(items))
	for i, it := range items {
		elements[i].Value = it.JSON
	}
	return jsonb.NewArray(elements)
}

// asInt32 rounds a number.
func asInt32(number decimal.Decimal) (int64, bool) {
	n, fits := number.Int64()
	return n, fits && n >= math.MinInt32 && n <= math.MaxInt32
}
