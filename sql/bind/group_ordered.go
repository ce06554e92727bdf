package bind

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// maxCallVariants bounds the work, since each variant is computed for every grouping set.
const maxCallVariants = 64

// orderedSetValue gives an ordered-set call's result under grouping sets. Its direct arguments belong to the
// group, not to its rows, so a key that the set leaves out is NULL in them. Each set picks a variant of the
// call that is written so.
func (g *grouper) orderedSetValue(call plan.FuncCall) plan.Expr {
	direct := call.DirectArgs()
	for _, arg := range direct {
		g.restate(arg) // fails for a column that is not grouped
	}
	choice, seen := &plan.Case{Else: call.Column}, plan.SetOf(call.Column)
	columns := mapped(g.node.Sets, func(set []int) *plan.Column {
		variant := call
		variant.Column = plan.NewColumn(call.Column.Name, call.Column.T)
		variant.Args = append(mapped(direct, func(e plan.Expr) plan.Expr { return g.within(set, e) }),
			call.Args[len(direct):]...)
		return addCall(&g.node.Calls, variant)
	})
	for _, column := range columns {
		if seen[column] {
			continue
		}
		seen[column] = true
		if len(seen) > maxCallVariants {
			panic(unsupported(nowhere,
				"an ordered-set aggregate whose direct arguments differ in so many grouping sets"))
		}
		picks := mapped(columns, func(picked *plan.Column) types.Value { return types.Of(picked == column) })
		choice.Whens = append(choice.Whens, plan.When{If: g.perSet(types.Bool, picks), Then: column})
	}
	if choice.Whens == nil {
		return call.Column
	}
	return choice
}

// within replaces the keys that a grouping set leaves out by NULL. A constant stays, even if it is a key too.
func (g *grouper) within(set []int, e plan.Expr) plan.Expr {
	_, isConstant := e.(*plan.Const)
	switch key := indexOf(g.keys, e); {
	case key < 0 || isConstant:
		return mapParts(e, func(e plan.Expr) plan.Expr { return g.within(set, e) })
	case slices.Contains(set, key):
		return e
	}
	return plan.Null(e.Type())
}
