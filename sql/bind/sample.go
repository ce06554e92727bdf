package bind

import (
	"math"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/builtin/lookup3"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// sample binds TABLESAMPLE. Rows are not kept in pages, so SYSTEM picks single rows as BERNOULLI does.
func (b *binder) sample(sample *pg.RangeTableSample, s *scope) (plan.Node, *fromItem) {
	at, method := sample.Location, lastWord(sample.Method)
	switch {
	case method != "system" && method != "bernoulli":
		fail(pgerr.UndefinedObject, at, "tablesample method %s does not exist", method)
	case len(sample.Args) != 1:
		fail(pgerr.InvalidTablesampleArgument, at, "tablesample method %s requires 1 argument, not %d", method,
			len(sample.Args))
	case s.findCTE(sample.Relation.GetRangeVar()) != nil:
		panic(unsupported(at, "TABLESAMPLE of a WITH query"))
	}
	number := func(node *pg.Node) plan.Expr {
		return b.require(b.expr(node, s.in("TABLESAMPLE")), types.Float8, "TABLESAMPLE", at)
	}
	node, item := b.readRelation(sample.Relation.GetRangeVar())
	args := []plan.Expr{number(sample.Args[0])}
	if sample.Repeatable == nil {
		args = append(args, b.callBuiltin("random", at))
	} else {
		if item.scan == nil {
			panic(unsupported(at, "REPEATABLE on a relation whose rows are not stored"))
		}
		args = append(args, number(sample.Repeatable), locate(item.scan).Locator)
	}
	return plan.Where(node, &plan.Call{Func: sampled, Args: args, T: types.Bool}), item
}

// sampled takes a percentage, and then a random fraction, or for REPEATABLE a seed and the row's locator.
var sampled = &builtin.Function{
	Name: "sampled", Result: types.Bool, Volatility: builtin.Volatile, SeesNull: true,
	Scalar: builtin.OnValues(isSampled),
}

func isSampled(_ *builtin.Call, args []types.Value) (types.Value, error) {
	percent := args[0].Float()
	switch {
	case args[0].IsNull():
		return types.Null, pgerr.New(pgerr.InvalidTablesampleArgument, "TABLESAMPLE parameter cannot be null")
	case percent < 0 || percent > 100 || math.IsNaN(percent):
		return types.Null, pgerr.New(pgerr.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	case len(args) == 2:
		return types.Of(args[1].Float()*100 < percent), nil
	case args[1].IsNull():
		return types.Null, pgerr.New(pgerr.InvalidTablesampleRepeat, "TABLESAMPLE REPEATABLE parameter cannot be null")
	}
	draw := uint32(lookup3.Sum([]byte(args[2].Text()), math.Float64bits(args[1].Float())))
	return types.Of(float64(draw)/(1<<32)*100 < percent), nil
}
