package bind

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/datatype/bitstring"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	// maxParams is the most that a Bind message can carry.
	maxParams = 65535
	// maxLifted keeps the plans of long VALUES lists, which seldom recur, free of parameters.
	maxLifted = 256
)

func (b *binder) constant(node *pg.A_Const) plan.Expr {
	switch v := node.Val.(type) {
	case *pg.A_Const_Ival:
		return &plan.Const{Value: types.Int(v.Ival.Ival), T: types.Int4}
	case *pg.A_Const_Fval:
		return number(v.Fval.Fval, node.Location)
	case *pg.A_Const_Boolval:
		return plan.Bool(v.Boolval.Boolval)
	case *pg.A_Const_Sval:
		literal := &plan.Const{Value: types.Of(v.Sval.Sval), T: types.Unknown}
		b.spellings[literal] = node
		return literal
	case *pg.A_Const_Bsval:
		bits, err := bitstring.Bit.Parse(types.UTC, v.Bsval.Bsval)
		check(err, node.Location)
		return &plan.Const{Value: bits, T: bitstring.Bit}
	}
	return plan.Null(types.Unknown)
}

// number gives a literal the narrowest type that holds it.
func number(text string, at int32) *plan.Const {
	if !strings.Contains(text, ".") {
		for _, t := range []*types.Type{types.Int4, types.Int8} {
			if value, err := t.Parse(types.UTC, text); err == nil {
				return &plan.Const{Value: value, T: t}
			}
		}
	}
	value, err := types.Numeric.Parse(types.UTC, text)
	check(err, at)
	return &plan.Const{Value: value, T: types.Numeric}
}

// liftable binds an expression in a place where a literal's value cannot shape the plan.
func (b *binder) liftable(node *pg.Node, s *scope) plan.Expr {
	e, spelling := b.expr(node, s), node.GetAConst()
	if !b.lifting || s.permits&permitLifting == 0 || spelling == nil || spelling.Isnull ||
		spelling.GetBoolval() != nil || spelling.GetBsval() != nil || len(b.literals) == maxLifted {
		return e
	}
	param := &plan.Param{Index: len(b.literals), T: e.Type()}
	b.literals = append(b.literals, plan.Literal{Location: spelling.Location, Type: param.T})
	b.spellings[param] = spelling
	return param
}

func (b *binder) param(ref *pg.ParamRef) plan.Expr {
	if b.variables != nil {
		return b.numberedVariable(ref)
	}
	index := int(ref.Number) - 1
	if !b.allowParams || index < 0 || index >= maxParams {
		fail(pgerr.UndefinedParameter, ref.Location, "there is no parameter $%d", ref.Number)
	}
	if missing := index + 1 - len(b.params); missing > 0 {
		b.params = append(b.params, make([]*types.Type, missing)...)
	}
	param := &plan.Param{Index: index, T: cmp.Or(b.params[index], types.Unknown)}
	b.paramUses = append(b.paramUses, param)
	return param
}

func (b *binder) settleParams() {
	for i, t := range b.params {
		if t == nil || t == types.Unknown {
			fail(pgerr.IndeterminateDatatype, nowhere, "could not determine data type of parameter $%d", i+1)
		}
	}
	for _, param := range b.paramUses {
		param.T = b.params[param.Index]
	}
}

// giveType settles the type of a literal or parameter whose type was unknown.
func (b *binder) giveType(e plan.Expr, t *types.Type) plan.Expr {
	spelling := b.spellings[e]
	switch e := e.(type) {
	case *plan.Cast:
		if e.Collate != nil {
			return withCollation(b.giveType(e.Arg, t), e.Collate)
		}
	case *plan.Param:
		if spelling != nil {
			b.readLiteral(spelling, t, t.Parse)
			b.literals[e.Index].Type = t
			return &plan.Param{Index: e.Index, T: t}
		}
		if earlier := b.params[e.Index]; earlier != nil && earlier != types.Unknown && earlier.OID != t.OID {
			fail(pgerr.AmbiguousParameter, nowhere, "inconsistent types deduced for parameter $%d: %s versus %s",
				e.Index+1, earlier.Display, t.Display)
		}
		b.params[e.Index] = t
		return &plan.Param{Index: e.Index, T: t}
	case *plan.Const:
		if spelling != nil {
			return b.readLiteral(spelling, t, t.Parse)
		}
	}
	return plan.Null(t)
}
