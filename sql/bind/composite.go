package bind

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// array binds ARRAY[...]. element is the type that an enclosing cast asks for, or nil.
func (b *binder) array(node *pg.A_ArrayExpr, s *scope, element *types.Type) plan.Expr {
	args := mapped(node.Elements, func(arg *pg.Node) plan.Expr {
		if inner := arg.GetAArrayExpr(); inner != nil {
			return b.array(inner, s, element)
		}
		return b.expr(arg, s)
	})
	if element == nil {
		if len(args) == 0 {
			panic(problem(pgerr.IndeterminateDatatype, node.Location, "cannot determine type of empty array").
				hint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."))
		}
		args = b.unify(args, "ARRAY", node.Location)
		return makeArray(arrayOf(args[0].Type(), node.Location), args)
	}
	want := element
	if slices.ContainsFunc(args, func(e plan.Expr) bool { return e.Type().IsArray() }) &&
		(element.Elem == nil || node.Elements[0].GetAArrayExpr() != nil) {
		want = element.Array
	}
	return makeArray(element.Array,
		mapped(args, func(e plan.Expr) plan.Expr { return b.cast(e, want, types.NoMod, node.Location) }))
}

// makeArray gives a constant at once for a flat list of constants, which may be very long.
func makeArray(t *types.Type, args []plan.Expr) plan.Expr {
	values := make([]types.Value, len(args))
	for i, arg := range args {
		constant, ok := arg.(*plan.Const)
		if !ok || constant.T.OID != t.Elem.OID {
			return &plan.MakeArray{Args: args, T: t}
		}
		values[i] = constant.Value
	}
	return &plan.Const{Value: types.Of(types.NewArray(t.Elem, values)), T: t}
}

func (b *binder) rowExpr(node *pg.RowExpr, s *scope) *plan.MakeRow {
	return makeRow(mapped(b.starredList(&node.Args, s), provisional))
}

// starredList binds values, among which a star stands for a row's fields. It takes the list by address so that
// the renamer can spell those out.
func (b *binder) starredList(list *[]*pg.Node, s *scope) (values []plan.Expr) {
	var spelled []*pg.Node
	for _, node := range *list {
		if fields, expanded := b.expandStar(node, s); expanded {
			values = append(values, mapped(fields, func(f field) plan.Expr { return f.expr })...)
			spelled = append(spelled, b.renamer.starColumns(node, fields, s)...)
		} else if values = append(values, b.expr(node, s)); b.renamer != nil {
			spelled = append(spelled, node)
		}
	}
	if b.renamer != nil {
		*list = spelled
	}
	return values
}

func makeRow(args []plan.Expr) *plan.MakeRow {
	row := &plan.MakeRow{Args: args}
	for i, arg := range args {
		row.Fields = append(row.Fields, types.Field{Name: fmt.Sprint("f", i+1), Type: arg.Type()})
	}
	return row
}

// provisional makes text of an untyped field, in a way that reopen can undo if the row turns out
// to be compared or assigned.
func provisional(e plan.Expr) plan.Expr {
	if e.Type() != types.Unknown {
		return e
	}
	return &plan.Cast{Arg: e, T: types.Text, Mod: types.NoMod}
}

func reopen(e plan.Expr) plan.Expr {
	if cast, ok := e.(*plan.Cast); ok && cast.Arg.Type() == types.Unknown {
		return cast.Arg
	}
	return e
}

// indirection applies field selections and subscripts. Adjacent subscripts index one array.
func (b *binder) indirection(e plan.Expr, steps []*pg.Node, s *scope, at int32) plan.Expr {
	for len(steps) > 0 {
		count := slices.IndexFunc(steps, func(step *pg.Node) bool { return step.GetAIndices() == nil })
		switch {
		case count < 0:
			return b.subscript(e, steps, s, at)
		case count > 0:
			e, steps = b.subscript(e, steps[:count], s, at), steps[count:]
		case steps[0].GetAStar() != nil:
			panic(unsupported(at, "row expansion via \"*\" here"))
		default:
			e, steps = b.selectField(e, steps[0].GetString_(), at), steps[1:]
		}
	}
	return e
}

func (b *binder) subscript(e plan.Expr, steps []*pg.Node, s *scope, at int32) plan.Expr {
	e = bare(e)
	switch t := e.Type(); {
	case t == types.JSONB:
		return b.operator("#>", at, e, b.jsonPath(steps, s, at))
	case builtin.SubscriptsOf(t) != nil:
		return b.keyedPart(e, steps, s, at)
	case t == types.Name && len(steps) == 1:
		// A name can be read as an array of its characters, counted from zero.
		place := b.operator("+", at, b.arrayIndex(steps[0].GetAIndices().Uidx, s),
			&plan.Const{Value: types.Int(1), T: types.Int4})
		return b.cast(b.callBuiltin("substr", at, e, place), types.Char, types.NoMod, at)
	}
	return b.subscriptArray(e, steps, s, at)
}

func (b *binder) subscriptArray(e plan.Expr, steps []*pg.Node, s *scope, at int32) *plan.Subscript {
	if e.Type().Elem == nil {
		fail(pgerr.DatatypeMismatch, at, "cannot subscript type %s because it does not support subscripting",
			e.Type().Display)
	}
	if len(steps) > types.MaxArrayDims {
		fail(pgerr.ProgramLimitExceeded, at, "number of array dimensions (%d) exceeds the maximum allowed (%d)",
			len(steps), types.MaxArrayDims)
	}
	result := &plan.Subscript{Array: e, T: e.Type().Elem}
	sliced := slices.ContainsFunc(steps, func(step *pg.Node) bool { return step.GetAIndices().IsSlice })
	for _, step := range steps {
		indices := step.GetAIndices()
		result.Upper = append(result.Upper, b.arrayIndex(indices.Uidx, s))
		if !sliced {
			continue
		}
		lower := b.arrayIndex(indices.Lidx, s)
		if !indices.IsSlice {
			lower = &plan.Const{Value: types.Int(1), T: types.Int4}
		}
		result.Lower, result.T = append(result.Lower, lower), e.Type().Elem.Array
	}
	return result
}

func (b *binder) arrayIndex(node *pg.Node, s *scope) plan.Expr {
	if node == nil {
		return nil
	}
	index := b.coerce(b.expr(node, s), types.Int4, types.NoMod, builtin.Assignment)
	if index == nil {
		fail(pgerr.DatatypeMismatch, location(node), "array subscript must have type integer")
	}
	return index
}

func (b *binder) jsonPath(steps []*pg.Node, s *scope, at int32) plan.Expr {
	path := mapped(steps, func(step *pg.Node) plan.Expr {
		if step.GetAIndices().IsSlice {
			fail(pgerr.DatatypeMismatch, at, "jsonb subscript does not support slices")
		}
		key := b.expr(step.GetAIndices().Uidx, s)
		if t := key.Type(); !canCoerce(t, types.Int4, builtin.Implicit) && !canCoerce(t, types.Text, builtin.Implicit) {
			panic(problem(pgerr.DatatypeMismatch, at, "subscript type %s is not supported", t).
				hint("jsonb subscript must be coercible to either integer or text."))
		}
		return b.cast(key, types.Text, types.NoMod, at)
	})
	return makeArray(types.Text.Array, path)
}

// fieldsOf describes a row value, or an array of them, when that can be told from the text.
func (b *binder) fieldsOf(e plan.Expr) []types.Field {
	if t := elementOf(e.Type()); t != types.Row {
		return t.Fields
	}
	switch e := e.(type) {
	case *plan.MakeRow:
		return e.Fields
	case *plan.Column:
		return b.rowFields[e]
	case *plan.Param:
		return e.Fields
	case *plan.Subquery:
		return b.fieldsOf(e.Plan.Output()[0])
	case *plan.Call:
		if len(e.Func.Columns) > 0 || isRoutine(e.Func) {
			return e.Func.Columns
		}
	}
	return b.fieldsAmong(plan.Operands(e))
}

func (b *binder) fieldsAmong(exprs []plan.Expr) []types.Field {
	for _, e := range exprs {
		if fields := b.fieldsOf(e); fields != nil {
			return fields
		}
	}
	return nil
}

func (b *binder) requireFields(row plan.Expr, wanted string, at int32) []types.Field {
	if row.Type().Rep != types.RepRecord {
		fail(pgerr.WrongObjectType, at, "column notation .%s applied to type %s, which is not a composite type",
			wanted, row.Type().Display)
	}
	return b.fieldsOf(row)
}

func fieldOf(row plan.Expr, index int, t *types.Type) plan.Expr {
	if made, ok := row.(*plan.MakeRow); ok {
		return made.Args[index]
	}
	return &plan.Field{Arg: row, Index: index, T: t}
}
