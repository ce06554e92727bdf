package sqljson

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/jsonpath"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// Table finds the rows of a JSON_TABLE. Its arguments are the document and the value of each variable. For each
// level it yields two columns: the item, from which a [Query] computes each of that level's columns, and the
// item's number. They are NULL in the rows of the level's siblings.
type Table struct {
	Root      *Level
	Variables []string
	// Levels is how many there are.
	Levels int
	// RaisesErrors is ERROR ON ERROR. Otherwise a path that fails finds nothing.
	RaisesErrors bool
}

// Level is the table's own path, or a NESTED PATH.
type Level struct {
	Path *jsonpath.Path
	// Index is the level's position in the output.
	Index  int
	Nested []*Level
}

// Function implements the table.
func (t *Table) Function() *builtin.Function {
	return &builtin.Function{Name: "json_table", Result: types.Row, SeesNull: true, Rows: t.start}
}

func (t *Table) start(call *builtin.Call, args []types.Value) (builtin.Generator, error) {
	if args[0].IsNull() {
		return builtin.Listed(nil), nil
	}
	s := &scan{Table: t, search: jsonpath.NewSearch(call, true), row: make([]types.Value, 2*t.Levels)}
	if err := passVariables(s.search, t.Variables, call.Args[1:], args[1:]); err != nil {
		return nil, err
	}
	return s.generate, s.open(t.Root, types.As[*jsonb.Value](args[0]))
}

// scan walks the levels depth first.
type scan struct {
	*Table
	search *jsonpath.Search
	stack  []cursor
	row    []types.Value
}

// cursor is a place among the items of one level.
type cursor struct {
	*Level
	items []jsonpath.Item
	// number counts the items begun, and opened the nested levels of the latest.
	number, opened int
	// isDue says that the latest item is yet to be in a row.
	isDue bool
}

func (s *scan) open(level *Level, document *jsonb.Value) error {
	items, err := s.search.Query(level.Path, document)
	if jsonpath.IsMismatch(err) && !s.RaisesErrors {
		return nil
	}
	s.stack = append(s.stack, cursor{Level: level, items: items, opened: len(level.Nested)})
	return err
}

func (s *scan) generate(out []*types.Vector, limit int) (n int, err error) {
	for err == nil && n < limit && len(s.stack) > 0 {
		switch top := &s.stack[len(s.stack)-1]; {
		case top.opened < len(top.Nested):
			top.opened++
			err = s.open(top.Nested[top.opened-1], top.items[top.number-1].JSON)
		case top.isDue:
			s.emit(out)
			n++
		case top.number < len(top.items):
			s.row[2*top.Index], s.row[2*top.Index+1] = types.Of(top.items[top.number].JSON), types.Int(top.number+1)
			top.number, top.opened, top.isDue = top.number+1, 0, true
		default:
			clear(s.row[2*top.Index:][:2])
			s.stack = s.stack[:len(s.stack)-1]
		}
	}
	return n, err
}

func (s *scan) emit(out []*types.Vector) {
	for i, value := range s.row {
		out[i].Append(value)
	}
	for i := range s.stack {
		s.stack[i].isDue = false
	}
}
