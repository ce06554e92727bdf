package system

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

type row = plug.Record

// relation declares a system relation.
type relation struct {
	name string
	// id is PostgreSQL's OID for a catalog table, and zero for a view.
	id catalog.OID
	// columns are written as [plug.NewLayout] reads them.
	columns string
	// rows is nil for a relation that is always empty.
	rows func(r *reader, emit func(row))
	// live rows change even when the catalog does not.
	live    bool
	private bool
}

// declare serves a relation, and returns its description for the catalog.
func (s *source) declare(schema string, d relation) plug.View {
	layout := plug.NewLayout(d.columns)
	view := plug.View{Schema: schema, Name: d.name, ID: d.id, Columns: layout.Columns, Private: d.private}
	served := s.add(view)
	served.fromCatalog = !d.live
	served.derive = func(r *reader, emit func(...types.Value)) {
		if d.rows != nil {
			d.rows(r, layout.Emitter(emit))
		}
	}
	return view
}

// both is the rows of two sources.
func both(first, second func(*reader, func(row))) func(*reader, func(row)) {
	return func(r *reader, emit func(row)) {
		first(r, emit)
		second(r, emit)
	}
}

// listed is the rows of a relation that never changes.
func listed(rows ...row) func(*reader, func(row)) {
	return func(_ *reader, emit func(row)) {
		for _, one := range rows {
			emit(one)
		}
	}
}

type scalar func(r *reader, args []types.Value) types.Value

// declaration is a function that reads the catalog. One of scalar and rows is set.
type declaration struct {
	builtin.Function
	scalar scalar
	rows   rowsOf
}

type rowsOf func(r *reader, args []types.Value) [][]types.Value

// function declares a stable function of pg_catalog.
func function(name string, result *types.Type, compute scalar, args ...*types.Type) declaration {
	declared := builtin.Function{Name: name, Args: args, Result: result, Volatility: builtin.Stable}
	return declaration{Function: declared, scalar: compute}
}

// setFunction declares a stable function that returns rows of these columns.
func setFunction(name string, columns []types.Field, compute rowsOf, args ...*types.Type) declaration {
	d := function(name, types.Row, nil, args...)
	d.Columns, d.rows = columns, compute
	if len(columns) == 1 {
		d.Result = columns[0].Type
	}
	return d
}

func (s *source) function(d declaration) run.Function {
	if d.rows != nil {
		rows := func(f *run.Frame, args []types.Value) ([][]types.Value, error) {
			r := s.reader(f)
			rows := d.rows(r, args)
			return rows, r.err
		}
		return run.Function{Function: d.Function, RowsIn: run.OnRows(rows)}
	}
	value := func(f *run.Frame, args []types.Value) (types.Value, error) {
		r := s.reader(f)
		value := d.scalar(r, args)
		return value, r.err
	}
	return run.Function{Function: d.Function, ScalarIn: run.OnValues(value)}
}

func field(name string, t *types.Type) types.Field { return types.Field{Name: name, Type: t} }

func constant(value types.Value) scalar {
	return func(*reader, []types.Value) types.Value { return value }
}

func oidOf(value types.Value) catalog.OID { return catalog.OID(value.Int()) }

// isSet reads an argument that shorter overloads leave out.
func isSet(args []types.Value, position int) bool {
	return position < len(args) && args[position].Bool()
}

func text[S ~string](s S) types.Value { return types.Of(string(s)) }

func flag(b bool) types.Value { return types.Of(b) }

func number[N ~int | ~int16 | ~int32 | ~int64 | ~uint32 | ~uint64](n N) types.Value {
	return types.Int(n)
}

// onlyIf is NULL unless the condition holds.
func onlyIf(condition bool, value types.Value) types.Value {
	return either(condition, value, types.Null)
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = convert(item)
	}
	return result
}

func array[T any](elem *types.Type, items []T, value func(T) types.Value) types.Value {
	return types.Of(types.NewArray(elem, mapped(items, value)))
}

// vector makes an int2vector or an oidvector.
func vector[T any](elem *types.Type, items []T, value func(T) types.Value) types.Value {
	return types.Of(types.NewCatalogVector(elem, mapped(items, value)))
}

// textArray is NULL when there are no items, as the catalogs have it for options and settings.
func textArray(items []string) types.Value {
	return onlyIf(len(items) > 0, array(types.Text, items, text))
}
