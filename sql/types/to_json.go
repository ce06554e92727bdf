package types

import (
	"strconv"

	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// AppendJSON is [Type.AppendJSON] of one position.
// The common types are spared the making of a Value.
func (v *Vector) AppendJSON(env Env, buf []byte, i int) []byte {
	switch t := v.Type; {
	case v.Nulls[i]:
		return append(buf, "null"...)
	case t.IsInteger():
		return strconv.AppendInt(buf, Data[int64](v)[i], 10)
	case t == Text || t == Varchar:
		return jsonb.AppendString(buf, Data[string](v)[i])
	case t == Numeric, t.IsFloat():
		return quoteUnlessNumber(v.AppendText(env, buf, i), len(buf))
	case t == Timestamptz:
		return appendInstantJSON(env, buf, Data[int64](v)[i])
	}
	return v.Type.AppendJSON(env, buf, v.Get(i))
}

// AppendJSON appends a value, which may be NULL, as to_json writes it. What JSON has no type for,
// NaN included, becomes a string.
func (t *Type) AppendJSON(env Env, buf []byte, v Value) []byte {
	switch t = t.Base(); {
	case v.IsNull():
		return append(buf, "null"...)
	case t == Text || t == Varchar:
		return jsonb.AppendString(buf, v.Text())
	case t.IsInteger(), t == JSON, t == JSONB:
		return t.AppendText(env, buf, v)
	case t == Bool:
		return strconv.AppendBool(buf, v.Bool())
	case t.IsFloat(), t == Numeric:
		return quoteUnlessNumber(t.AppendText(env, buf, v), len(buf))
	case t == Date:
		return append(calendar.AppendDate(append(buf, '"'), v.Int(), calendar.JSON), '"')
	case t == Timestamp:
		return append(calendar.AppendTimestamp(append(buf, '"'), v.Int(), calendar.JSON), '"')
	case t == Timestamptz:
		return appendInstantJSON(env, buf, v.Int())
	case t.Rep == RepArray:
		return As[*Array](v).AppendJSON(env, buf, ",")
	case t.Rep == RepRecord:
		return As[*Record](v).AppendJSON(env, buf, ",")
	case t.forms.appendJSON != nil:
		return t.forms.appendJSON(env, buf, v)
	default:
		return quoteAsJSON(t.AppendText(env, buf, v), len(buf))
	}
}

func appendInstantJSON(env Env, buf []byte, instant int64) []byte {
	return append(calendar.AppendInstant(append(buf, '"'), instant, env.Zone(), calendar.JSON), '"')
}

// quoteUnlessNumber quotes buf[start:] if it is NaN or an infinity.
func quoteUnlessNumber(buf []byte, start int) []byte {
	if last := buf[len(buf)-1]; last >= '0' && last <= '9' {
		return buf
	}
	return quoteAsJSON(buf, start)
}

// quoteAsJSON turns buf[start:] into a JSON string, using the room after it.
func quoteAsJSON(buf []byte, start int) []byte {
	end := len(buf)
	buf = jsonb.AppendString(buf, buf[start:])
	return append(buf[:start], buf[end:]...)
}

// AppendJSON appends a JSON array, with separator between its outermost elements.
func (a *Array) AppendJSON(env Env, buf []byte, separator string) []byte {
	buf = append(buf, '[')
	if len(a.Dims) == 0 {
		return append(buf, ']')
	}
	stride := len(a.Values) / a.Dims[0].Len
	for i := range a.Dims[0].Len {
		if i > 0 {
			buf = append(buf, separator...)
		}
		if len(a.Dims) == 1 {
			buf = a.Elem.AppendJSON(env, buf, a.Values[i])
			continue
		}
		inner := Array{Elem: a.Elem, Dims: a.Dims[1:], Values: a.Values[i*stride : (i+1)*stride]}
		buf = inner.AppendJSON(env, buf, ",")
	}
	return append(buf, ']')
}

// AppendJSON appends a JSON object, with separator between its members.
func (r *Record) AppendJSON(env Env, buf []byte, separator string) []byte {
	buf = append(buf, '{')
	for i, field := range r.Fields {
		if i > 0 {
			buf = append(buf, separator...)
		}
		buf = field.Type.AppendJSON(env, append(jsonb.AppendString(buf, field.Name), ':'), r.Values[i])
	}
	return append(buf, '}')
}
