package plug

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// View is a read-only system relation whose rows are computed when it is read.
type View struct {
	// Schema is pg_catalog, information_schema, freshet or relationalai.api.
	Schema, Name string
	// ID is PostgreSQL's OID for the relation, where it has a fixed one, and otherwise zero.
	ID      catalog.OID
	Columns []types.Field
	// Private hides the rows from all but superusers.
	Private bool
	// Rows calls emit with a value for each column. emit copies them.
	Rows func(f *run.Frame, emit func(row ...types.Value)) error
	// Query, in place of Rows, defines the view in SQL. Its columns are cast to Columns' types.
	Query string
}

// Record is a row of a system view, by column name.
type Record map[string]types.Value

// RecordView declares a view whose columns are listed as for [NewLayout].
func RecordView(schema, name, columns string, records func(f *run.Frame, emit func(Record)) error) View {
	layout := NewLayout(columns)
	rows := func(f *run.Frame, emit func(row ...types.Value)) error { return records(f, layout.Emitter(emit)) }
	return View{Schema: schema, Name: name, Columns: layout.Columns, Rows: rows}
}

// Layout turns records into rows.
type Layout struct {
	Columns   []types.Field
	positions map[string]int
	defaults  []types.Value
}

// NewLayout reads a list such as "name type, name type=default, …". A column that a record leaves out
// has its default, or else is NULL. It panics if the list is malformed.
func NewLayout(columns string) *Layout {
	l := &Layout{positions: map[string]int{}}
	for column := range strings.SplitSeq(columns, ",") {
		field, value := parseColumn(column)
		l.positions[field.Name] = len(l.Columns)
		l.Columns, l.defaults = append(l.Columns, field), append(l.defaults, value)
	}
	return l
}

// Emitter passes each record to emit as a row, which emit must copy.
func (l *Layout) Emitter(emit func(row ...types.Value)) func(Record) {
	row := slices.Clone(l.defaults)
	return func(record Record) {
		copy(row, l.defaults)
		for column, value := range record {
			position, found := l.positions[column]
			if !found {
				panic("a system view has no column " + column)
			}
			row[position] = value
		}
		emit(row...)
	}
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
