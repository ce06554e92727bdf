package trigger

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/datatype/textsearch"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/language"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// vectorUpdate is one call of tsvector_update_trigger or tsvector_update_trigger_column. Their arguments are the
// vector's column, a configuration or its column, and the columns of the text.
type vectorUpdate struct {
	*write.Firing
	row *types.Record
}

func updateVector(env builtin.Env, firing *write.Firing) (types.Value, error) {
	t := firing.Trigger
	if t.Timing != catalog.Before || !t.ForRow || firing.New.IsNull() || len(t.Args) < 3 {
		return types.Null, pgerr.New(pgerr.TriggerProtocolViolated,
			"%s must fire before each row is written, with a tsvector column, a configuration and text columns",
			catalog.BuiltInTriggers[t.Function])
	}
	u := vectorUpdate{firing, types.As[*types.Record](firing.New)}
	target, err := u.column(t.Args[0], textsearch.Vector)
	if err != nil {
		return types.Null, err
	}
	l, err := u.language()
	if err != nil {
		return types.Null, err
	}
	texts, changed, err := u.texts()
	if !changed || err != nil {
		return firing.New, err
	}
	vector, err := textsearch.Analyze(env, l, texts...)
	values := slices.Clone(u.row.Values)
	values[target] = types.Of(vector)
	return types.Of(&types.Record{Fields: u.row.Fields, Values: values}), err
}

func (u vectorUpdate) column(name string, wanted *types.Type) (position int, _ error) {
	column := u.Table.Column(name)
	if column == nil {
		return 0, pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, name)
	}
	if t := column.Type.Base(); t != wanted && (wanted != types.Text || t.Category != types.CategoryString) {
		return 0, pgerr.New(pgerr.DatatypeMismatch, `column "%s" is not of type %s`, name, wanted)
	}
	return u.Table.Position(column.ID), nil
}

func (u vectorUpdate) language() (*language.Language, error) {
	name := u.Trigger.Args[1]
	if u.Trigger.Function == catalog.UpdateVector {
		if !strings.Contains(name, ".") {
			return nil, pgerr.New(pgerr.InvalidParameterValue,
				`text search configuration name "%s" must be schema-qualified`, name)
		}
		return language.Named(name)
	}
	position, err := u.column(name, textsearch.Config)
	if err != nil {
		return nil, err
	}
	if u.row.Values[position].IsNull() {
		return nil, pgerr.New(pgerr.NullValueNotAllowed, `configuration column "%s" must not be null`, name)
	}
	return textsearch.Configured(u.row.Values[position].Int())
}

// texts also reports whether the vector may be out of date: whether any of them is set or has changed.
func (u vectorUpdate) texts() (texts []string, changed bool, _ error) {
	changed = u.Event == catalog.OnInsert || u.Assigned == nil
	for _, name := range u.Trigger.Args[2:] {
		position, err := u.column(name, types.Text)
		if err != nil {
			return nil, false, err
		}
		texts = append(texts, u.row.Values[position].Text())
		changed = changed || slices.Contains(u.Assigned, u.Table.Columns[position].ID) ||
			!sameStoredForm(types.Text, types.As[*types.Record](u.Old).Values[position], u.row.Values[position])
	}
	return texts, changed, nil
}
