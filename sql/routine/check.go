package routine

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Check implements [run.Routines]. It compiles a routine as if an integer were passed for each polymorphic type.
func (*host) Check(f *run.Frame, routine *catalog.Routine) error {
	function, err := f.Catalog().Declaration(routine)
	if err != nil {
		return err
	}
	for i, t := range function.Args {
		function.Args[i] = example(t)
	}
	for i, column := range function.Columns {
		function.Columns[i].Type = example(column.Type)
	}
	function.Result = example(function.Result)
	in := instanceOf(f, routine, function)
	if err := in.frame.Enter(f); err != nil {
		return err
	}
	defer in.frame.Leave()
	if err := in.compile(); err != nil {
		return err
	}
	return in.body.CheckSyntax()
}

func example(t *types.Type) *types.Type {
	switch {
	case t == types.Trigger:
		return types.Row
	case t == types.AnyArray || t == types.AnyCompatibleArray:
		return types.Int4.Array
	case t == types.AnyRange || t == types.AnyCompatibleRange:
		return types.ByName("int4range")
	case t == types.AnyMultirange || t == types.AnyCompatibleMultirange:
		return types.ByName("int4multirange")
	case t.IsPolymorphic() && t != types.Any:
		return types.Int4
	}
	return t
}
