package bind

import (
	"cmp"
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// fold gives the declaration of a call of a user's aggregate its implementation.
func (b *binder) fold(function *builtin.Function, aggregate *catalog.Aggregate, p polymorphism, at int32) {
	state := p.resolve(b.session.Catalog().Type(aggregate.State), at)
	params := []plan.Expr{&plan.Param{T: state}}
	for i, t := range function.Args {
		params = append(params, &plan.Param{Index: i + 1, T: t})
	}
	step := b.callSupport(aggregate.Functions["sfunc"], params, at)
	fold := &eval.Fold{Step: b.callValue(step), Strict: !step.function.SeesNull}
	function.Volatility, function.ReadsTables = plan.VolatilityOf(fold.Step), step.function.ReadsTables
	if callee, found := aggregate.Functions["finalfunc"]; found {
		args := params[:1:1]
		for i := 0; aggregate.Options["finalfunc_extra"] != "" && i < len(function.Args); i++ {
			args = append(args, plan.Null(function.Args[i]))
		}
		final := b.callSupport(callee, args, at)
		fold.Final = b.callValue(final)
		function.Volatility = max(function.Volatility, plan.VolatilityOf(fold.Final))
		function.ReadsTables = function.ReadsTables || final.function.ReadsTables
	}
	if text, found := aggregate.Options["initcond"]; found {
		var err error
		fold.Initial, err = state.Parse(b.session, text)
		check(err, at)
	}
	function.Aggregate, function.Collects = fold.Start, state.Rep == types.RepArray
}

// callSupport calls a function of an aggregate. Whoever may use the aggregate needs no right to that.
func (b *binder) callSupport(callee catalog.Callee, args []plan.Expr, at int32) invocation {
	defer func(before bool) { b.neverRuns = before }(b.neverRuns)
	b.neverRuns = true
	if callee.ID == 0 {
		return b.resolveAmong(b.builtInCallee(callee), []string{callee.Name}, args, nil, "function", at)
	}
	function := b.declaration(b.session.Catalog().Routine(callee.ID))
	return b.resolveAmong(ungathered([]*builtin.Function{function}), []string{function.Name}, args, nil, "function", at)
}

func (b *binder) builtInCallee(callee catalog.Callee) []*builtin.Function {
	overloads := slices.Concat(b.session.Functions().Lookup("", callee.Name),
		b.session.Functions().InExtensions(callee.Name))
	return slices.DeleteFunc(overloads, func(f *builtin.Function) bool {
		return !slices.Equal(oidsOf(f.Args), callee.Args)
	})
}

func oidsOf(list []*types.Type) []types.OID {
	return mapped(list, func(t *types.Type) types.OID { return t.OID })
}

// Support is a function that an aggregate may be built on, as it is when called with some types.
type Support struct {
	catalog.Callee
	// Result is polymorphic if it follows a polymorphic argument.
	Result     *types.Type
	Strict     bool
	Volatility builtin.Volatility
}

// FindSupport finds the function that takes these types, which may be polymorphic, with no conversion.
func FindSupport(session Resolver, name []string, args []*types.Type) (support Support, err error) {
	defer catch(&err)
	b, args := newBinder(session), mapped(args, standIn)
	values := mapped(args, func(t *types.Type) plan.Expr { return &plan.Param{T: t} })
	call := b.resolveAmong(ungathered(b.overloads(name)), name, values, nil, "function", nowhere)
	function := call.function
	switch converts := func(e plan.Expr) bool {
		cast, isCast := e.(*plan.Cast)
		return isCast && (cast.Convert != nil || cast.T.IsInteger() || cast.T.IsFloat()) &&
			cast.Arg.Type().Base() != cast.T
	}; {
	case function.Rows != nil:
		fail(pgerr.DatatypeMismatch, nowhere, "function %s returns a set", function.Name)
	case function.Scalar == nil || function.Procedure || len(call.args) != len(args):
		fail(pgerr.UndefinedFunction, nowhere, "function %s does not exist", signatureOf(name, values))
	case slices.ContainsFunc(call.args, converts):
		fail(pgerr.DatatypeMismatch, nowhere, "function %s requires run-time type coercion", function.Name)
	}
	support = Support{catalog.Callee{ID: function.ID}, stoodFor(call.result), !function.SeesNull, function.Volatility}
	if function.ID == 0 {
		support.Name, support.Args = function.Name, oidsOf(function.Args)
	}
	return support, nil
}

// standIns has a real type, which nothing converts to or from, for each polymorphic one. No object has their OIDs.
var standIns = func() map[*types.Type]*types.Type {
	all, id := map[*types.Type]*types.Type{}, types.OID(math.MaxUint32)
	for _, family := range [][5]*types.Type{
		{types.AnyElement, types.AnyNonArray, types.AnyArray, types.AnyRange, types.AnyMultirange},
		{
			types.AnyCompatible, types.AnyCompatibleNonArray, types.AnyCompatibleArray, types.AnyCompatibleRange,
			types.AnyCompatibleMultirange,
		},
	} {
		element := types.NewEnum(id, id-1, family[0].Name, nil)
		single := types.NewRange(id-2, id-3, family[3].Name, element, nil)
		multi := types.NewMultirange(id-4, id-5, family[4].Name, single)
		for i, t := range [5]*types.Type{element, element, element.Array, single, multi} {
			all[family[i]] = t
		}
		id -= 6
	}
	all[types.AnyEnum] = all[types.AnyElement]
	return all
}()

func standIn(t *types.Type) *types.Type { return cmp.Or(standIns[t], t) }

// stoodFor undoes standIn. An element or a range has the name of what it stands for.
func stoodFor(t *types.Type) *types.Type {
	for _, polymorphic := range []*types.Type{types.AnyArray, types.AnyCompatibleArray, types.ByName(t.Name)} {
		if standIns[polymorphic] == t {
			return polymorphic
		}
	}
	return t
}
