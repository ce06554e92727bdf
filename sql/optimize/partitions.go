package optimize

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/partitioning"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Until expandPartitions, a partitioned table is planned as one table with the indexes that all its partitions share.
// So joins and orders are chosen once, however many partitions there are.

// Runnable makes the one rewrite without which a tree cannot run: it reads partitioned tables from their partitions.
func Runnable(env Env, root plan.Node) (plan.Node, error) {
	o := &optimizer{env: env, estimator: newEstimator(), blind: true}
	return o.apply(root, o.expandPartitions)
}

// expandPartitions turns each scan of a partitioned table into a union of scans of its leaves.
func (o *optimizer) expandPartitions(n plan.Node) plan.Node {
	input, conditions := splitFilter(n)
	scan, isScan := input.(*plan.Scan)
	if !isScan || !scan.Table.IsPartitioned() || o.cancelled() {
		return plan.MapChildren(n, o.expandPartitions)
	}
	if o.blind && conditions != nil {
		return plan.MapChildren(n, o.expandPartitions)
	}
	// The conditions keep their order, so that one still guards the next.
	plain := 0
	for plain < len(conditions) && isPlain(conditions[plain]) {
		plain++
	}
	union, err := o.unionOfLeaves(scan, conditions, plain)
	if err != nil {
		o.err = cmp.Or(o.err, err)
		return n
	}
	return plan.MapChildren(plan.Where(union, conditions[plain:]...), o.expandPartitions)
}

// unionOfLeaves leaves out those that the conditions' constants rule out, and has the union do so for their other
// values. Each leaf is filtered by the first so many conditions.
func (o *optimizer) unionOfLeaves(scan *plan.Scan, conditions []plan.Expr, pushed int) (plan.Node, error) {
	pruner, err := partitioning.NewPruner(o.env, scan.Table, scan.Columns,
		slices.DeleteFunc(append(o.accessConditions(scan, conditions), conditions...), o.readsZoneDifferently))
	if err != nil {
		return nil, err
	}
	constants := make([]*types.Value, len(pruner.Values))
	for i, value := range pruner.Values {
		if constant, ok := value.(*plan.Const); ok {
			constants[i] = &constant.Value
		}
	}
	leaves := pruner.Leaves(constants)
	if len(leaves) == 0 {
		return &plan.Values{Columns: scan.Output()}, nil
	}
	union, positions := &plan.SetOp{Kind: plan.Union, All: true, Columns: scan.Output()}, map[catalog.OID]int{}
	backward := scan.Access != nil && scan.Access.Ordered &&
		scan.Access.Backward != scan.Access.Index.Keys[0].Descending
	for i, leaf := range inDirection(leaves, backward) {
		union.Inputs, positions[leaf.ID] = append(union.Inputs, o.readLeaf(scan, leaf, conditions[:pushed])), i
	}
	if slices.Contains(constants, nil) {
		union.Pruning = &plan.Pruning{Values: pruner.Values, Inputs: func(values []*types.Value) (inputs []int) {
			for _, leaf := range inDirection(pruner.Leaves(values), backward) {
				if position, planned := positions[leaf.ID]; planned {
					inputs = append(inputs, position)
				}
			}
			return inputs
		}}
	}
	return union, nil
}

func inDirection(leaves []*catalog.Relation, backward bool) []*catalog.Relation {
	if backward {
		slices.Reverse(leaves)
	}
	return leaves
}

// readLeaf reads a leaf through its part of the scan's index, or else in the best way that the leaf itself has.
func (o *optimizer) readLeaf(whole *plan.Scan, leaf *catalog.Relation, conditions []plan.Expr) plan.Node {
	scan, conditions := copyScan(whole, conditions)
	scan.Table, scan.Size, scan.Distinct = leaf, 0, nil
	for _, column := range scan.Columns {
		column.Table, column.ID = leaf.ID, leaf.Column(whole.Table.Columns[whole.Table.Position(column.ID)].Name).ID
	}
	if scan.Access = nil; whole.Access != nil && !whole.Access.Index.Inverted { // a search leaves its conditions
		scan.Access = new(*whole.Access)
		scan.Access.Index = o.env.Catalog().IndexIn(leaf, whole.Access.Index.ID)
		return plan.Where(scan, conditions...)
	}
	return o.bestPath(scan, conditions, wish{}).node()
}

// accessConditions gives back the comparisons that a scan's index has taken over.
func (o *optimizer) accessConditions(scan *plan.Scan, conditions []plan.Expr) (taken []plan.Expr) {
	access := scan.Access
	if access == nil {
		return nil
	}
	position := slices.IndexFunc(scan.Table.Indexes(), func(x catalog.Index) bool { return x.ID == access.Index.ID })
	keys, _ := o.indexKeys(scan, position, conditions)
	for i, probe := range access.Equal {
		c := plan.Comparison{Subject: plan.Equated(keys[i]), Op: builtin.Equal, Value: probe.Value, List: probe.List}
		taken = append(taken, c.Expr())
	}
	within := func(bound *plan.Bound, op, inclusive builtin.Comparison) {
		if bound != nil && bound.Inclusive {
			op = inclusive
		}
		if bound != nil {
			taken = append(taken, plan.Comparison{Subject: keys[len(access.Equal)], Op: op, Value: bound.Value}.Expr())
		}
	}
	within(access.Lower, builtin.Greater, builtin.GreaterOrEqual)
	within(access.Upper, builtin.Less, builtin.LessOrEqual)
	return taken
}

// keepsOrder reports whether reading a table's leaves one after another, each through its part of an index, gives
// that index's order. It does if every level is cut into ranges of the index's first column.
func (o *optimizer) keepsOrder(table *catalog.Relation, index *catalog.Index) bool {
	if !table.IsPartitioned() {
		return true
	}
	first := table.Position(index.Keys[0].Column)
	return first >= 0 && !index.IsCollated() && !slices.ContainsFunc(o.env.Catalog().Tree(table), func(part *catalog.Relation) bool {
		if part != table && part.Partition().Default {
			return true
		}
		by := part.Partitioning()
		return by != nil && (by.Strategy != catalog.ByRange ||
			!slices.Equal(by.Keys, []catalog.IndexKey{{Column: part.Column(table.Columns[first].Name).ID}}))
	})
}
