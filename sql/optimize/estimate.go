package optimize

import (
	"cmp"
	"math"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// The guesses that stand in for missing statistics.
const (
	defaultTableRows = 1000
	defaultDistinct  = 200
	defaultSetRows   = 100
	defaultListSize  = 10
	inequalityShare  = 1.0 / 3
	rangeShare       = 0.005
	searchShare      = 0.001
	nullShare        = 0.01
	unknownShare     = 0.5
)

// Rows estimates how many rows a node yields.
func Rows(n plan.Node) float64 { return newEstimator().rows(n) }

// estimator guesses sizes. It learns about a column when it first sizes the node that makes it.
type estimator struct {
	sizes map[plan.Node]float64
	// distinct has the number of different values of each column for which that is known.
	distinct map[*plan.Column]float64
	// origins has a scan of each stored column.
	origins map[*plan.Column]*plan.Scan
}

func newEstimator() *estimator {
	return &estimator{
		sizes: map[plan.Node]float64{}, distinct: map[*plan.Column]float64{}, origins: map[*plan.Column]*plan.Scan{},
	}
}

func (e *estimator) rows(n plan.Node) float64 {
	size, known := e.sizes[n]
	if !known {
		size = min(max(e.estimate(n), 1), 1e100)
		e.sizes[n] = size
	}
	return size
}

func (e *estimator) estimate(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Scan:
		return e.scanRows(n)
	case *plan.Foreign:
		return e.foreignRows(n)
	case *plan.Values:
		return e.assumeKeys(n.Columns, float64(len(n.Rows)))
	case *plan.Filter:
		return e.rows(n.Input) * e.share(n.Condition)
	case *plan.Join:
		return e.joinRows(n)
	case *plan.Aggregate:
		return e.groupRows(n)
	case *plan.Distinct:
		return min(e.rows(n.Input), e.combinations(n.Keys))
	case *plan.Limit:
		if count, ok := n.Count.(*plan.Const); ok && !isNull(count) {
			return min(e.rows(n.Input), float64(count.Value.Int()))
		}
	case *plan.Expand:
		return e.rows(n.Input) * defaultSetRows
	case *plan.With:
		return e.rows(n.Input)
	case *plan.SharedScan, *plan.Recursive:
		return defaultTableRows
	}
	total := 0.0
	for _, input := range plan.Inputs(n) {
		total += e.rows(input)
	}
	return total
}

// foreignRows sizes an external table that has statistics as it would a stored one.
func (e *estimator) foreignRows(scan *plan.Foreign) float64 {
	if scan.Table == nil || scan.Table.External() == nil || scan.Table.Statistics() == nil {
		return e.assumeKeys(scan.Columns, scan.Request.Estimate())
	}
	if scan.Local != nil {
		return e.rows(scan.Local)
	}
	return e.scanRows(&plan.Scan{Table: scan.Table, Columns: scan.Columns, Size: max(scan.Request.Estimate(), 1)})
}

// assumeKeys takes every column of an input without statistics to be a key.
func (e *estimator) assumeKeys(columns []*plan.Column, rows float64) float64 {
	for _, column := range columns {
		e.distinct[column] = max(rows, 1)
	}
	return rows
}

func tableRows(scan *plan.Scan) float64 {
	if statistics := scan.Table.Statistics(); scan.Size == 0 && statistics != nil && statistics.Rows > 0 {
		return statistics.Rows
	}
	return cmp.Or(scan.Size, defaultTableRows)
}

func (e *estimator) scanRows(scan *plan.Scan) float64 {
	rows := tableRows(scan)
	for _, column := range scan.Columns {
		e.distinct[column], e.origins[column] = distinctValues(scan, column.ID), scan
	}
	access := scan.Access
	if access == nil {
		return rows
	}
	if len(access.Searches) > 0 {
		return rows * searchShare / float64(len(access.Searches))
	}
	probes := 1.0
	for i, probe := range access.Equal {
		rows /= distinctValues(scan, access.Index.Keys[i].Column)
		if probe.List {
			probes = listSize(probe.Value)
		}
	}
	switch {
	case access.Index.Unique && len(access.Equal) == len(access.Index.Keys):
		return probes
	case access.Lower != nil && access.Upper != nil:
		rows *= rangeShare
	case access.Lower != nil || access.Upper != nil:
		rows *= inequalityShare
	}
	return max(rows, 1) * probes
}

func distinctValues(scan *plan.Scan, column catalog.ColumnID) float64 {
	table, rows := scan.Table, tableRows(scan)
	for _, index := range table.Indexes() {
		if index.Unique && index.Predicate == nil && len(index.Keys) == 1 && index.Keys[0].Column == column {
			return rows
		}
	}
	if guess := scan.Distinct[column]; guess >= 1 {
		return min(rows, guess)
	}
	if table.Statistics() != nil && table.Statistics().Columns[column].Distinct >= 1 {
		return min(rows, table.Statistics().Columns[column].Distinct)
	}
	return min(rows, max(defaultDistinct, math.Sqrt(rows)))
}

func listSize(array plan.Expr) float64 {
	switch array := array.(type) {
	case *plan.MakeArray:
		return float64(len(array.Args))
	case *plan.Const:
		if !isNull(array) {
			return float64(len(types.As[*types.Array](array.Value).Values))
		}
	}
	return defaultListSize
}

func (e *estimator) joinRows(join *plan.Join) float64 {
	left, right := e.rows(join.Left), e.rows(join.Right)
	pairs, shares := left*right, joinShares{estimator: e}
	for _, condition := range plan.Conjuncts(join.On) {
		pairs *= shares.next(condition)
	}
	for _, key := range join.Keys {
		pairs *= shares.nextEquality(key.Left, key.Right)
	}
	switch join.Kind {
	case plan.LeftOuter:
		return max(pairs, left)
	case plan.RightOuter:
		return max(pairs, right)
	case plan.FullOuter:
		return max(pairs, left, right)
	case plan.Semi:
		return min(pairs, left)
	case plan.Anti:
		return left * unknownShare
	}
	return pairs
}

// joinShares sizes a join's conditions one after another. Equalities between the same two tables are
// usually the parts of one foreign key, which together leave each row its one partner, and no less.
type joinShares struct {
	*estimator
	// soFar has the share that the equalities between two scans have left, under both orders of the two.
	soFar map[[2]*plan.Scan]float64
}

func (j *joinShares) next(condition plan.Expr) float64 {
	if call, ok := condition.(*plan.Call); ok && call.Func.Comparison == builtin.Equal {
		return j.nextEquality(call.Args[0], call.Args[1])
	}
	return j.share(condition)
}

func (j *joinShares) nextEquality(left, right plan.Expr) float64 {
	share, a, b := j.equalShare(left, right), j.originOf(left), j.originOf(right)
	if a == nil || b == nil {
		return share
	}
	if j.soFar == nil {
		j.soFar = map[[2]*plan.Scan]float64{}
	}
	before := cmp.Or(j.soFar[[2]*plan.Scan{a, b}], 1)
	after := max(before*share, min(before, share, 1/min(tableRows(a), tableRows(b))))
	j.soFar[[2]*plan.Scan{a, b}], j.soFar[[2]*plan.Scan{b, a}] = after, after
	return after / before
}

func (e *estimator) originOf(expr plan.Expr) *plan.Scan {
	column, _ := plan.Unwrap(expr).(*plan.Column)
	return e.origins[column]
}

func (e *estimator) groupRows(aggregate *plan.Aggregate) float64 {
	input := e.rows(aggregate.Input)
	var keys []plan.Expr
	for _, key := range aggregate.Keys {
		keys = append(keys, key.Expr)
		e.distinct[key.Column] = min(input, e.combinations(keys[len(keys)-1:]))
	}
	return min(input, e.combinations(keys)) * float64(max(len(aggregate.Sets), 1))
}

func (e *estimator) combinations(keys []plan.Expr) float64 {
	product := 1.0
	for _, key := range keys {
		product *= cmp.Or(e.valuesOf(key), defaultDistinct)
	}
	return product
}

// valuesOf is the number of different values of a column, or zero if nothing is known.
func (e *estimator) valuesOf(expr plan.Expr) float64 {
	column, _ := plan.Unwrap(expr).(*plan.Column)
	return e.distinct[column]
}

func (e *estimator) equalShare(a, b plan.Expr) float64 {
	return 1 / cmp.Or(max(e.valuesOf(a), e.valuesOf(b)), defaultDistinct)
}

// share is the fraction of rows that a condition, which may be nil, lets through.
func (e *estimator) share(condition plan.Expr) float64 {
	switch c := condition.(type) {
	case nil:
		return 1
	case *plan.Logic:
		return e.logicShare(c)
	case *plan.Not:
		return 1 - min(e.share(c.Arg), unknownShare)
	case *plan.Same:
		return e.equalShare(c.Left, c.Right)
	case *plan.Test:
		if c.Is == plan.IsNull && !c.Negated {
			return nullShare
		}
	case *plan.Quantified:
		if !c.All {
			return min(unknownShare, listSize(c.Array)*e.equalShare(c.Left, c.Array))
		}
	case *plan.Call:
		return e.callShare(c)
	}
	return unknownShare
}

func (e *estimator) logicShare(logic *plan.Logic) float64 {
	product := 1.0
	for _, arg := range logic.Args {
		if logic.Or {
			product *= 1 - e.share(arg)
		} else {
			product *= e.share(arg)
		}
	}
	if logic.Or {
		return 1 - product
	}
	return product
}

func (e *estimator) callShare(call *plan.Call) float64 {
	switch {
	case call.Func.Spatial != nil:
		return rangeShare
	case call.Func.Comparison == builtin.Equal:
		return e.equalShare(call.Args[0], call.Args[1])
	case call.Func.Comparison == builtin.NotEqual:
		return 1 - min(e.equalShare(call.Args[0], call.Args[1]), unknownShare)
	}
	return inequalityShare
}
