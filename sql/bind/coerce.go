package bind

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// known gives an untyped literal its default type.
func (b *binder) known(e plan.Expr) plan.Expr {
	if e.Type() == types.Unknown {
		return b.giveType(e, types.Text)
	}
	return e
}

func canCoerce(from, to *types.Type, context builtin.CastContext) bool {
	if from.OID == to.OID || from == types.Unknown {
		return true
	}
	cast, found := builtin.FindCast(from, to)
	return found && cast.Context <= context
}

// coerce converts e to a type and modifier, or gives nil if the context does not allow that.
func (b *binder) coerce(e plan.Expr, t *types.Type, mod types.Mod, context builtin.CastContext) plan.Expr {
	if from := e.Type(); from.OID != t.OID {
		switch {
		case t.IsDomain():
			return b.toDomain(e, t, context)
		case from.IsDomain():
			return b.coerce(bare(e), t, mod, context)
		case from == types.Row && t.IsComposite() && b.fieldsOf(e) != nil:
			return b.toComposite(e, t, context)
		case t.Constrained():
			return b.guarded(b.convert(e, t, types.NoMod, context), context)
		}
	}
	return b.convert(e, t, mod, context)
}

// convert is coerce without a thought for domains.
func (b *binder) convert(e plan.Expr, t *types.Type, mod types.Mod, context builtin.CastContext) plan.Expr {
	if e.Type() == types.Unknown {
		e = b.giveType(e, t)
	}
	result := &plan.Cast{Arg: e, T: t, Mod: mod, Implicit: context != builtin.Explicit}
	if mod != types.NoMod && mod != plan.ModOf(e) || mod != types.NoMod && e.Type().OID != t.OID {
		result.Fit = builtin.Fitter(t, mod, context == builtin.Explicit)
	}
	if e.Type().OID == t.OID {
		if result.Fit == nil && (context != builtin.Explicit || mod == plan.ModOf(e)) {
			return e
		}
		return result
	}
	cast, found := builtin.FindCast(e.Type(), t)
	if !found || cast.Context > context {
		return nil
	}
	result.Convert = cast.FunctionFor(mod)
	return result
}

// implicitly converts to a type that overload resolution has already found to be in reach.
func (b *binder) implicitly(e plan.Expr, t *types.Type) plan.Expr {
	return b.coerce(e, t, types.NoMod, builtin.Implicit)
}

func (b *binder) cast(e plan.Expr, t *types.Type, mod types.Mod, at int32) plan.Expr {
	converted := b.coerce(e, t, mod, builtin.Explicit)
	if converted == nil && postgresCasts(e.Type(), t) {
		panic(unsupported(at, "a cast from %s to %s", e.Type().Display, t.Display))
	}
	if converted == nil {
		fail(pgerr.CannotCoerce, at, "cannot cast type %s to %s", e.Type().Display, t.Display)
	}
	return converted
}

// require converts the argument of a construct that takes only one type.
func (b *binder) require(e plan.Expr, t *types.Type, construct string, at int32) plan.Expr {
	converted := b.coerce(e, t, types.NoMod, builtin.Assignment)
	if converted == nil {
		fail(pgerr.DatatypeMismatch, at, "argument of %s must be type %s, not type %s", construct, t.Display,
			e.Type().Display)
	}
	return converted
}

func (b *binder) assign(e plan.Expr, column *catalog.Column, at int32) plan.Expr {
	converted := b.coerce(e, column.Type, column.Mod, builtin.Assignment)
	if converted == nil {
		panic(problem(pgerr.DatatypeMismatch, at, "column \"%s\" is of type %s but expression is of type %s",
			column.Name, column.Type.Display, e.Type().Display).
			hint("You will need to rewrite or cast the expression."))
	}
	return converted
}

// commonType chooses among the branches of a CASE, UNION or the like, by the rules of "UNION,
// CASE, and Related Constructs" in PostgreSQL's manual. On failure it gives the two that clash.
func commonType(candidates []*types.Type) (common, clash *types.Type) {
	if len(candidates) > 0 && candidates[0].IsDomain() &&
		!slices.ContainsFunc(candidates, func(t *types.Type) bool { return t.OID != candidates[0].OID }) {
		return candidates[0], nil
	}
	for _, t := range candidates {
		switch t = t.Base(); {
		case t == types.Unknown:
		case common == nil:
			common = t
		case t.OID == common.OID:
		case t.Rep == types.RepRecord && common.Rep == types.RepRecord && (t == types.Row || common == types.Row):
			common = types.Row
		case t.Category != common.Category:
			return common, t
		case !common.Preferred && canCoerce(common, t, builtin.Implicit) && !canCoerce(t, common, builtin.Implicit):
			common = t
		}
	}
	return cmp.Or(common, types.Text), nil
}

// sharedType is the common type if every candidate converts to it, and otherwise nil.
func sharedType(candidates []*types.Type) *types.Type {
	common, clash := commonType(candidates)
	if clash != nil ||
		slices.ContainsFunc(candidates, func(t *types.Type) bool { return !canCoerce(t, common, builtin.Implicit) }) {
		return nil
	}
	return common
}

// unify converts expressions to their common type.
func (b *binder) unify(exprs []plan.Expr, construct string, at int32) []plan.Expr {
	common, clash := commonType(typesOf(exprs))
	if clash != nil {
		fail(pgerr.DatatypeMismatch, at, "%s types %s and %s cannot be matched", construct,
			common.Display, clash.Display)
	}
	return mapped(exprs, func(e plan.Expr) plan.Expr {
		converted := b.implicitly(e, common)
		if converted == nil {
			fail(pgerr.CannotCoerce, at, "%s could not convert type %s to %s", construct,
				e.Type().Display, common.Display)
		}
		return converted
	})
}

// ordered checks that values can be sorted or told apart; purpose is "ordering" or "equality".
func (b *binder) ordered(e plan.Expr, purpose string, at int32) plan.Expr {
	e = b.known(e)
	if !e.Type().Ordered() {
		fail(pgerr.UndefinedFunction, at, "could not identify an %s operator for type %s", purpose, e.Type().Display)
	}
	if purpose == "ordering" {
		b.checkRowKey(e, builtin.UsesOrder)
	} else {
		b.checkRowKey(e, builtin.UsesEquality)
	}
	return e
}
