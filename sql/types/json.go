package types

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

func init() {
	Define(JSON, jsonCodec())
	Define(JSONB, jsonbCodec())
}

// ParseBinaryAsText reads the binary form of a type that sends its text in both formats.
func ParseBinaryAsText[T Native](parse func(text string) (T, error)) func(Env, []byte) (T, error) {
	return func(_ Env, data []byte) (v T, err error) {
		text := string(data)
		if err := CheckText(text); err != nil {
			return v, err
		}
		return parse(text)
	}
}

func jsonCodec() Codec[string] {
	parse := func(text string) (string, error) { return text, jsonb.Validate(text) }
	c := TextCodec()
	c.Parse = func(_ Env, text string) (string, error) { return parse(text) }
	c.ParseBinary = ParseBinaryAsText(parse)
	c.Compare, c.AppendKey = nil, nil
	return c
}

// jsonbVersion leads both the binary and the stored form. In version 1, the text follows.
const jsonbVersion = 1

func jsonbCodec() Codec[*jsonb.Value] {
	appendVersioned := func(buf []byte, v *jsonb.Value) []byte { return v.Append(append(buf, jsonbVersion)) }
	parseBody := ParseBinaryAsText(jsonb.Parse)
	return Codec[*jsonb.Value]{
		Parse:      func(_ Env, text string) (*jsonb.Value, error) { return jsonb.Parse(text) },
		AppendText: func(_ Env, buf []byte, v *jsonb.Value) []byte { return v.Append(buf) },
		ParseBinary: func(env Env, data []byte) (*jsonb.Value, error) {
			if len(data) == 0 || data[0] != jsonbVersion {
				return nil, pgerr.New(pgerr.InvalidBinaryRepresentation, "unsupported jsonb version number")
			}
			return parseBody(env, data[1:])
		},
		AppendBinary: func(_ Env, buf []byte, v *jsonb.Value) []byte { return appendVersioned(buf, v) },
		AppendStored: appendVersioned,
		LoadStored: func(data string) (*jsonb.Value, error) {
			if data == "" || data[0] != jsonbVersion {
				return nil, errStoredFormat(JSONB.Name)
			}
			return jsonb.Load(data[1:])
		},
		Compare: (*jsonb.Value).Compare,
		AppendKey: func(buf []byte, v *jsonb.Value) []byte {
			if v.IsEmptyArray() {
				return append(buf, 0) // see Compare
			}
			return appendJSONKey(buf, v)
		},
	}
}

func appendJSONKey(buf []byte, v *jsonb.Value) []byte {
	buf = append(buf, 1+byte(v.Kind()))
	switch v.Kind() {
	case jsonb.Null:
		return buf
	case jsonb.String:
		return AppendTextKey(buf, v.Text())
	case jsonb.Number:
		return v.Number().AppendKey(buf)
	case jsonb.Boolean:
		return append(buf, boolByte(v.Bool()))
	}
	buf = AppendIntKey(buf, int64(len(v.Members())))
	for _, member := range v.Members() {
		if v.Kind() == jsonb.Object {
			buf = AppendTextKey(buf, member.Key)
		}
		buf = appendJSONKey(buf, member.Value)
	}
	return buf
}
