package tracking

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
)

// shape says on how much of its tables each row of a query depends.
type shape uint8

const (
	rowByRow    shape = iota // on one row
	joining                  // on one row of each of several
	summarizing              // on any number
)

func shapeOf(root plan.Node) (s shape) {
	if plan.TreeVolatility(root) > builtin.Zoned {
		return summarizing
	}
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan, *plan.Filter, *plan.Barrier, *plan.Project, *plan.Sort:
		case *plan.Join:
			s = max(s, joining)
			if n.Kind != plan.Inner {
				s = summarizing
			}
		case *plan.SetOp:
			if n.Kind != plan.Union {
				s = summarizing
			}
		default:
			s = summarizing
		}
	})
	return s
}

// withRowID adds a last column that tells a query's rows apart, and stays the same when a row is
// updated. It is NULL if the query has no such thing.
func withRowID(root plan.Node) plan.Node {
	identified, id := identify(root)
	if id == nil {
		identified, id = root, plan.Null(types.Text)
	}
	identified, _ = project(identified, plan.Pass(root.Output()...), id)
	return identified
}

// identify returns a tree with at least n's columns, and its rows' id over them, or else a nil id.
func identify(n plan.Node) (plan.Node, plan.Expr) {
	switch n := n.(type) {
	case *plan.Foreign:
		if _, isTable := n.Request.(*pastScan); isTable {
			id := &plan.Column{Name: "row_id", T: types.Text, Mod: types.NoMod, ID: rowIDColumn}
			scan := *n
			scan.Columns = append(slices.Clip(n.Columns), id)
			return &scan, id
		}
	case *plan.Filter, *plan.Barrier, *plan.Sort, *plan.Limit:
		input, id := identify(plan.Inputs(n)[0])
		return plan.MapNode(n, func(plan.Node) plan.Node { return input }, nil), id
	case *plan.Project:
		if input, id := identify(n.Input); id != nil {
			return project(input, n.Items, id)
		}
	case *plan.Join:
		return identifyPairs(*n)
	case *plan.SetOp:
		return identifyBranches(n)
	case *plan.Aggregate:
		if n.Sets == nil {
			var keys []plan.Expr
			for _, key := range n.Keys {
				keys = append(keys, key.Column)
			}
			return n, combine(keys...)
		}
	}
	return n, nil
}

func project(input plan.Node, items []plan.Item, id plan.Expr) (plan.Node, plan.Expr) {
	column := plan.NewColumn("row_id", types.Text)
	return &plan.Project{Input: input, Items: append(slices.Clip(items), plan.Item{Column: column, Expr: id})}, column
}

func identifyPairs(join plan.Join) (plan.Node, plan.Expr) {
	var ids []plan.Expr
	for _, side := range []*plan.Node{&join.Left, &join.Right} {
		input, id := identify(*side)
		if id == nil {
			return &join, nil
		}
		// As a column, the id is NULL where an outer join finds no row.
		*side, id = project(input, plan.Pass((*side).Output()...), id)
		ids = append(ids, id)
		if join.Kind == plan.Semi || join.Kind == plan.Anti {
			break
		}
	}
	return &join, combine(ids...)
}

func identifyBranches(n *plan.SetOp) (plan.Node, plan.Expr) {
	column := plan.NewColumn("row_id", types.Text)
	union := &plan.SetOp{Kind: plan.Union, All: true, Columns: append(slices.Clip(n.Columns), column)}
	for i, branch := range n.Inputs {
		input, id := identify(branch)
		if id == nil || n.Kind != plan.Union {
			return n, nil
		}
		input, _ = project(input, plan.Pass(branch.Output()...),
			combine(id, &plan.Const{Value: types.Int(i), T: types.Int4}))
		union.Inputs = append(union.Inputs, input)
	}
	return union, column
}

// combine makes one id of several values, which may be NULL.
func combine(values ...plan.Expr) plan.Expr {
	return &plan.Call{Func: combiner, Args: values, T: types.Text}
}

var combiner = &builtin.Function{
	Name: "row_id", Args: []*types.Type{types.Any}, Variadic: true, Result: types.Text, SeesNull: true,
	Scalar: builtin.OnValues(func(call *builtin.Call, values []types.Value) (types.Value, error) {
		var key []byte
		for i, value := range values {
			key = row.AppendKey(key, catalog.IndexKey{}, call.Args[i], value)
		}
		return types.Of(digest(key)), nil
	}),
}

func digest(data []byte) string {
	const idBytes = 16
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:idBytes])
}
