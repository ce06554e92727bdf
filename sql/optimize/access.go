package optimize

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
)

// Costs are in units of one row read in key order.
const (
	// seekCost is that of finding one key, as a row is found from a secondary index.
	seekCost = 8
	// cheapLookupCost is what a join's lookups may add up to before they count many times over. A join
	// that needs so many is an analytical one, whose scans use all cores, and the column cache if they fit.
	cheapLookupCost, scanAdvantage, cacheAdvantage = 10_000, 8, 32
	// openRangeShare is the share of an index that a bound on one side is hoped to leave. It is
	// lower than the estimate of such a filter: a wrong index costs less than a missed one.
	openRangeShare = 0.1
	// usualLimit stands for a LIMIT's count, which may be a parameter.
	usualLimit = 8
)

// path is a way to read a table under some conditions.
type path struct {
	// source is table, or a union of scans that has its columns.
	table    *plan.Scan
	source   plan.Node
	residual []plan.Expr
	// rows are those read, before the residual conditions.
	rows, cost float64
	// sorted says that the rows come in the order that was asked for.
	sorted bool
}

func (p path) node() plan.Node { return plan.Where(p.source, p.residual...) }

// lookupCost is that of taking a path once for each of so many rows.
func (o *optimizer) lookupCost(p path, rows float64) float64 {
	cost, advantage := rows*(seekCost+p.cost), float64(scanAdvantage)
	if !o.readsForeign && o.env.Segments().CanHold(tableRows(p.table)) {
		advantage = cacheAdvantage
	}
	return cost + max(0, cost-cheapLookupCost)*(advantage-1)
}

// wish is what a reader would like of a path.
type wish struct {
	order []plan.SortKey
	// limited says that only the first few rows in that order will be read.
	limited bool
}

// bestPath compares the scan of the whole table with each index, and with an index for each arm of an OR.
func (o *optimizer) bestPath(scan *plan.Scan, conditions []plan.Expr, want wish) path {
	best, bestCost := o.bestIndexPath(scan, conditions, want)
	if scan.Access != nil || len(scan.Table.Indexes()) == 0 {
		return best
	}
	for _, p := range o.splitPaths(scan, conditions) {
		if p.cost < bestCost {
			best, bestCost = p, p.cost
		}
	}
	return best
}

// bestIndexPath takes at most one index. Its cost allows for the wish.
func (o *optimizer) bestIndexPath(scan *plan.Scan, conditions []plan.Expr, want wish) (best path, bestCost float64) {
	size := o.rows(scan)
	best = path{table: scan, source: scan, residual: conditions, rows: size, cost: size}
	// A table that is small today may be large when the plan is next used, so any index that
	// narrows the search is preferred.
	scanCost := max(size, defaultTableRows)
	bestCost = scanCost
	search, searchable := o.bestSearch(scan, conditions)
	if searchable {
		best, bestCost = search, search.cost
	}
	for i := range scan.Table.Indexes() {
		if !scan.Table.Indexes()[i].Ordered() || scan.Access != nil {
			continue
		}
		keys, usable := o.indexKeys(scan, i, conditions)
		if !usable || !o.env.Catalog().ReachesAll(scan.Table, scan.Table.Indexes()[i].ID) {
			continue
		}
		p := o.indexPath(scan, &scan.Table.Indexes()[i], keys, conditions, want.order)
		cost := p.cost
		// What is searched for is taken to be too rare to come upon by reading in order.
		if p.sorted && want.limited && (!searchable || len(p.table.Access.Equal) > 0) {
			// The rows to read are those among which a few pass the other conditions. That is taken to beat
			// a scan in any case, as the executor changes to one if it does not.
			cost = min(cost*min(1, usualLimit/(p.rows*o.share(plan.And(p.residual...))))/2, scanCost)
		}
		if narrows(p.table.Access) && cost < bestCost || p.sorted && cost <= bestCost {
			best, bestCost = p, cost
		}
	}
	return best, bestCost
}

func narrows(access *plan.Access) bool {
	return len(access.Equal) > 0 || access.Lower != nil || access.Upper != nil
}

// indexKeys gives an index's keys over the scan's columns. A partial index is usable only if the
// conditions repeat its predicate.
func (o *optimizer) indexKeys(scan *plan.Scan, position int, conditions []plan.Expr) (keys []plan.Expr, usable bool) {
	index := &scan.Table.Indexes()[position]
	if len(index.Texts()) == 0 && !index.IsCollated() {
		for _, key := range index.Keys {
			keys = append(keys, scanColumn(scan, key.Column))
		}
		return keys, true
	}
	rules, err := o.env.Rules(scan.Table)
	if err != nil {
		o.err = cmp.Or(o.err, err)
		return nil, false
	}
	definition := rules.Indexes[position]
	if slices.ContainsFunc(definition.Keys, o.readsZoneDifferently) || o.readsZoneDifferently(definition.Predicate) {
		return nil, false
	}
	values := map[*plan.Column]plan.Expr{}
	for _, column := range rules.Row {
		values[column] = scanColumn(scan, column.ID)
	}
	for i, key := range rules.Indexes[position].Keys {
		keys = append(keys, plan.Keyed(plan.Unwrap(o.simplifyExpr(plan.Substitute(key, values))), index.Keys[i].Order))
	}
	required := o.restate(plan.Conjuncts(rules.Indexes[position].Predicate), values)
	return keys, !slices.ContainsFunc(required, func(e plan.Expr) bool { return !containsEqual(conditions, e) })
}

// scanColumn gives a column that matches nothing if the scan does not read the one asked for.
func scanColumn(scan *plan.Scan, id catalog.ColumnID) *plan.Column {
	for _, column := range scan.Columns {
		if column.ID == id {
			return column
		}
	}
	return plan.NewColumn("", scan.Table.Columns[scan.Table.Position(id)].Type)
}

// matcher takes from a scan's conditions those that an index can answer.
type matcher struct {
	own      plan.ColumnSet
	residual []plan.Expr
}

// take finds a comparison of the key with a value that is known before the scan starts.
func (m *matcher) take(key plan.Expr, wanted func(plan.Comparison) bool) (plan.Comparison, bool) {
	fits := func(c plan.Comparison) bool {
		return wanted(c) && plan.Equal(c.Subject, key) && !plan.Uses(c.Value).Meets(m.own) && !isVolatile(c.Value)
	}
	for i, condition := range m.residual {
		comparisons, exact := comparisonsOf(key, condition)
		if found := slices.IndexFunc(comparisons, fits); found >= 0 {
			if exact {
				m.residual = slices.Delete(slices.Clone(m.residual), i, i+1)
			}
			return comparisons[found], true
		}
	}
	return plan.Comparison{}, false
}

// comparisonsOf gives comparisons that follow from a condition, and whether each of them says all that it does.
func comparisonsOf(key, condition plan.Expr) (_ []plan.Comparison, exact bool) {
	if comparisons := plan.Comparisons(condition); comparisons != nil {
		return comparisons, true
	}
	if bounds := prefixRange(condition); bounds != nil {
		return bounds, false
	}
	return impliedList(key, condition)
}

func (m *matcher) probe(key plan.Expr, allowList bool) (plan.Probe, bool) {
	key = plan.Equated(key)
	c, found := m.take(key, func(c plan.Comparison) bool { return c.Op == builtin.Equal && !c.List })
	if !found && allowList {
		c, found = m.take(key, func(c plan.Comparison) bool { return c.List })
	}
	return plan.Probe{Value: c.Value, List: c.List}, found
}

func (m *matcher) bound(key plan.Expr, strict, inclusive builtin.Comparison) *plan.Bound {
	if c, found := m.take(key, func(c plan.Comparison) bool { return c.Op == strict || c.Op == inclusive }); found {
		return &plan.Bound{Value: c.Value, Inclusive: c.Op == inclusive}
	}
	return nil
}

func (o *optimizer) indexPath(
	scan *plan.Scan, index *catalog.Index, keys, conditions []plan.Expr, order []plan.SortKey,
) path {
	m, access := &matcher{own: outputSet(scan), residual: conditions}, &plan.Access{Index: index}
	// Only one list is probed, as several would multiply.
	listed := -1
	for i, key := range keys {
		probe, found := m.probe(key, listed < 0)
		if !found && index.Keys[i].Digested {
			break
		}
		if !found {
			access.Lower = m.bound(key, builtin.Greater, builtin.GreaterOrEqual)
			access.Upper = m.bound(key, builtin.Less, builtin.LessOrEqual)
			break
		}
		if probe.List {
			listed, probe.Value = i, o.simplifyStep(probe.Value)
		}
		access.Equal = append(access.Equal, probe)
	}
	narrowed := *scan
	narrowed.Access = access
	p := path{table: &narrowed, source: &narrowed, residual: m.residual, rows: o.rows(&narrowed)}
	p.cost = p.rows
	if (access.Lower == nil) != (access.Upper == nil) {
		p.cost *= openRangeShare / inequalityShare
	}
	if index.Space != 0 {
		p.cost *= seekCost
	}
	fixed := len(access.Equal)
	if listed >= 0 {
		fixed = listed
	}
	p.sorted, access.Backward = servesOrder(index.Keys, keys, fixed, order)
	p.sorted = p.sorted && o.keepsOrder(scan.Table, index)
	access.Ordered = p.sorted
	return p
}

// servesOrder reports whether an index, whose first keys are fixed, can be read in an order.
func servesOrder(
	declared []catalog.IndexKey, keys []plan.Expr, fixed int, order []plan.SortKey,
) (serves, backward bool) {
	next := fixed
	for _, term := range order {
		e := plan.Unwrap(term.Expr)
		if containsEqual(keys[:fixed], e) {
			continue
		}
		if next == len(keys) || declared[next].Digested || !plan.Equal(keys[next], e) {
			return false, false
		}
		reversed := term.Descending != declared[next].Descending
		if reversed != (term.NullsFirst != declared[next].NullsFirst) || next > fixed && reversed != backward {
			return false, false
		}
		backward, next = reversed, next+1
	}
	return len(order) > 0, backward
}
