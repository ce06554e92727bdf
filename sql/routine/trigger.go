package routine

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Firing is one occasion on which a trigger runs its function.
type Firing struct {
	Function, Trigger catalog.OID
	// Name, When, Level and Op are TG_NAME, TG_WHEN, TG_LEVEL and TG_OP, and Args is TG_ARGV.
	Name, When, Level, Op string
	Args                  []string
	Table                 *catalog.Relation
	// Old and New are rows of the table, or NULL.
	Old, New types.Value
}

// Fire runs a trigger's function inside a statement. It gives the row that the function returned, which has the
// table's columns, or NULL. Each trigger has plans of its own.
func Fire(f *run.Frame, firing *Firing) (types.Value, error) {
	h, table := f.Runner().Routines().(*host), firing.Table
	key := variant{routine: firing.Function, trigger: firing.Trigger}
	in := h.take(f, key)
	if in == nil {
		var err error
		if in, err = newInstance(f, &builtin.Function{ID: firing.Function, Result: table.RowType}); err != nil {
			return types.Null, err
		}
	}
	args := append(in.triggerArgs[:0],
		firing.New, firing.Old, types.Of(firing.Name), types.Of(firing.When), types.Of(firing.Level),
		types.Of(firing.Op), types.Int(table.ID), types.Of(table.Name), types.Of(table.Name),
		types.Of(f.Catalog().Schema(table.Parent).Name), types.Int(len(firing.Args)), argumentVector(firing.Args))
	result, err := in.run(f, args, nil)
	clear(args)
	in.triggerArgs = args
	h.keep(key, in)
	return result, err
}

// argumentVector is TG_ARGV, whose subscripts start at zero.
func argumentVector(args []string) types.Value {
	if len(args) == 0 {
		return types.Null
	}
	values := make([]types.Value, len(args))
	for i, arg := range args {
		values[i] = types.Of(arg)
	}
	return types.Of(types.NewCatalogVector(types.Text, values))
}
