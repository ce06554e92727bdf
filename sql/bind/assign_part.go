package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// assignPart is whole with the field, element or slice that the entry names replaced by value. If the column
// is of a domain, the result is of its base: the constraints must wait until all the parts are assigned.
func (b *binder) assignPart(
	whole plan.Expr, entry *pg.ResTarget, value plan.Expr, column *catalog.Column, s *scope,
) plan.Expr {
	if value == nil {
		fail(pgerr.FeatureNotSupported, entry.Location, "cannot set a part of column \"%s\" to DEFAULT", column.Name)
	}
	part := partAssignment{binder: b, value: value, scope: s, at: entry.Location}
	return part.within(whole, column.Name, column.Mod, entry.Indirection)
}

// partAssignment carries a value down a path of fields and subscripts.
type partAssignment struct {
	*binder
	value plan.Expr
	scope *scope
	at    int32
}

// within replaces what some steps lead to. name and mod are those of the whole.
func (p partAssignment) within(whole plan.Expr, name string, mod types.Mod, steps []*pg.Node) plan.Expr {
	whole, mod = bare(whole), whole.Type().BaseMod(mod)
	subscripts := slices.IndexFunc(steps, func(step *pg.Node) bool { return step.GetAIndices() == nil })
	switch {
	case steps[0].GetAStar() != nil:
		panic(unsupported(p.at, "row expansion via \"*\" here"))
	case subscripts == 0:
		return p.once(whole, func(whole plan.Expr) plan.Expr { return p.field(whole, name, steps) })
	case subscripts < 0 && whole.Type() == types.JSONB:
		return p.callBuiltin("jsonb_assign", p.at, whole, p.jsonPath(steps, p.scope, p.at),
			p.part(whole, name, mod, nil))
	case subscripts < 0 && builtin.SubscriptsOf(whole.Type()) != nil:
		old := p.keyedPart(whole, steps, p.scope, p.at)
		args := append(slices.Clip(old.Args), p.part(old, name, mod, nil))
		return &plan.Call{Func: builtin.SubscriptsOf(whole.Type()).Set, Args: args, T: whole.Type()}
	case subscripts < 0:
		subscripts = len(steps)
	}
	replaced := p.subscriptArray(whole, steps[:subscripts], p.scope, p.at)
	replaced.Assign = p.part(new(*replaced), name, mod, steps[subscripts:])
	replaced.T = whole.Type()
	return replaced
}

// part is the new value of a part, given its old one and the steps that are left.
func (p partAssignment) part(old plan.Expr, name string, mod types.Mod, steps []*pg.Node) plan.Expr {
	value := p.value
	if len(steps) > 0 {
		value = p.within(old, name, mod, steps)
	}
	return p.assign(value, &catalog.Column{Name: name, Type: old.Type(), Mod: mod}, p.at)
}

func (p partAssignment) field(row plan.Expr, column string, steps []*pg.Node) plan.Expr {
	t, name := row.Type(), steps[0].GetString_().Sval
	index := t.FieldIndex(name)
	switch {
	case !t.IsComposite():
		fail(pgerr.DatatypeMismatch, p.at,
			"cannot assign to field \"%s\" of column \"%s\" because its type %s is not a composite type", name, column, t)
	case index < 0:
		fail(pgerr.UndefinedColumn, p.at,
			"cannot assign to field \"%s\" of column \"%s\" because there is no such column in data type %s",
			name, column, t)
	}
	replaced := &plan.MakeRow{T: t, Fields: t.Fields}
	for i, f := range t.Fields {
		replaced.Args = append(replaced.Args, fieldOf(row, i, f.Type))
	}
	replaced.Args[index] = p.part(replaced.Args[index], name, t.FieldMod(index), steps[1:])
	return replaced
}
