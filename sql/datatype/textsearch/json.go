package textsearch

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/language"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// documentOf reads a value of type json or jsonb.
func documentOf(value types.Value) (*jsonb.Value, error) {
	if value.Rep() == types.RepText {
		return jsonb.ParseVerbatim(value.Text())
	}
	return types.As[*jsonb.Value](value), nil
}

// partNames are what a filter calls each kind of scalar.
var partNames = map[jsonb.Kind]string{jsonb.String: "string", jsonb.Number: "numeric", jsonb.Boolean: "boolean"}

// wantedParts reads the filter of jsonb_to_tsvector.
func wantedParts(filter *jsonb.Value) (wanted []string, _ error) {
	known, names := []string{"string", "numeric", "boolean", "key"}, filter.Members()
	if filter.Kind() != jsonb.Array {
		names = []jsonb.Member{{Value: filter}}
	}
	for _, member := range names {
		switch name := strings.ToLower(member.Value.Text()); {
		case member.Value.Kind() == jsonb.String && name == "all":
			wanted = append(wanted, known...)
		case member.Value.Kind() == jsonb.String && slices.Contains(known, name):
			wanted = append(wanted, name)
		default:
			return nil, pgerr.New(pgerr.InvalidParameterValue, `wrong flag in flag array: "%s"`, name).
				WithHint(`Possible values are: "string", "numeric", "boolean", "key", and "all".`)
		}
	}
	return wanted, nil
}

func vectorOfJSON(call *builtin.Call, l *language.Language, args []types.Value) (types.Value, error) {
	wanted := []string{"string"}
	document, err := documentOf(args[0])
	if err == nil && len(args) > 1 {
		wanted, err = wantedParts(types.As[*jsonb.Value](args[1]))
	}
	a := newAnalyzer(call.Env, l)
	if err == nil {
		err = a.addJSON(document, wanted)
	}
	if err != nil {
		return types.Null, err
	}
	return boxed(a.vector())
}

func (a *analyzer) addJSON(v *jsonb.Value, wanted []string) error {
	if slices.Contains(wanted, partNames[v.Kind()]) {
		return a.addApart(v.Text())
	}
	for _, member := range v.Members() {
		if v.Kind() == jsonb.Object && slices.Contains(wanted, "key") {
			if err := a.addApart(member.Key); err != nil {
				return err
			}
		}
		if err := a.addJSON(member.Value, wanted); err != nil {
			return err
		}
	}
	return nil
}

// addApart leaves a place empty after a text, so that no phrase runs on into the next.
func (a *analyzer) addApart(text string) error {
	before := len(a.found)
	err := a.add(text)
	if len(a.found) != before {
		a.words++
	}
	return err
}

// appendMapped prints a document with each of its strings changed.
func appendMapped(buf []byte, v *jsonb.Value, change func(string) (string, error)) (_ []byte, err error) {
	if v.Kind() == jsonb.String {
		changed, err := change(v.Text())
		return jsonb.AppendString(buf, changed), err
	}
	if v.IsScalar() {
		return v.Append(buf), nil
	}
	brackets := "[]"
	if v.Kind() == jsonb.Object {
		brackets = "{}"
	}
	buf = append(buf, brackets[0])
	for i, member := range v.Members() {
		if i > 0 {
			buf = append(buf, ',')
		}
		if v.Kind() == jsonb.Object {
			buf = append(jsonb.AppendString(buf, member.Key), ':')
		}
		if buf, err = appendMapped(buf, member.Value, change); err != nil {
			return nil, err
		}
	}
	return append(buf, brackets[1]), nil
}
