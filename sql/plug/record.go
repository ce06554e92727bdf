package plug

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/types"
)

// Record is a row of a system view, by column name.
type Record map[string]types.Value

// RecordView declares a view whose columns are listed as "name type, name type=default, …". A column
// that a record leaves out has its default, or else is NULL. It panics if the list is malformed.
func RecordView(schema, name, columns string, records func(session Session, emit func(Record)) error) View {
	view, positions := View{Schema: schema, Name: name}, map[string]int{}
	var defaults []types.Value
	for column := range strings.SplitSeq(columns, ",") {
		field, value := parseColumn(column)
		positions[field.Name] = len(view.Columns)
		view.Columns, defaults = append(view.Columns, field), append(defaults, value)
	}
	view.Rows = func(session Session, emit func(row ...types.Value)) error {
		row := slices.Clone(defaults)
		return records(session, func(record Record) {
			copy(row, defaults)
			for column, value := range record {
				position, found := positions[column]
				if !found {
					panic(fmt.Sprintf("%s has no column %s", name, column))
				}
				row[position] = value
			}
			emit(row...)
		})
	}
	return view
}

func parseColumn(column string) (types.Field, types.Value) {
	declaration, text, hasDefault := strings.Cut(strings.TrimSpace(column), "=")
	name, typeName, _ := strings.Cut(declaration, " ")
	field := types.Field{Name: name, Type: types.ByName(typeName)}
	if field.Type == nil {
		panic("unknown type in column " + column)
	}
	if !hasDefault {
		return field, types.Null
	}
	value, err := field.Type.Parse(types.UTC, text)
	if err != nil {
		panic(err)
	}
	return field, value
}
