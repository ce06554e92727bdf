package scan

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/segment"
)

// A row costs hundreds of times more through an index than in a scan of the column cache. The planner
// cannot know how many rows an index will find, since a plan serves all values of its parameters. So
// the choice is made again while the query runs, in one of three ways:
//
//   - scanChoice counts the index's entries first;
//   - orderedChoice (choice_ordered.go) changes to a sort when the index has been slow to give its rows;
//   - repeatedChoice (choice_repeated.go) changes to a hash table when it has been asked often.

// fewLookups are made without asking whether a scan would be quicker.
const fewLookups = 512

// choice is a scan through an index, with what it takes to do without that.
type choice struct {
	// operator is the one in use.
	flow.Operator
	builder flow.Builder
	node    *plan.Scan
	index   *scan
}

// Table builds a scan with the condition, which may be nil, of the filter above it.
func Table(b flow.Builder, n *plan.Scan, condition plan.Expr) flow.Operator {
	if n.Access != nil && n.Access.Index.Inverted {
		return newSearch(b, n, condition)
	}
	index := newScan(b, n, condition)
	wanted := b.Wanted
	b.Wanted = nil
	c := choice{Operator: index, builder: b, node: n, index: index}
	filtered := func(op flow.Operator) flow.Operator {
		return b.Filter(measureScan(b, n, op, condition), condition, n.Output())
	}
	exprs := plan.Exprs(n)
	repeated, secondary := len(plan.Uses(exprs...)) > 0, index.space != n.Table.Space()
	switch {
	case n.Access == nil, n.Locator != nil, !allRepeatable(exprs), slices.ContainsFunc(n.Access.Index.Keys, isComputed):
	case repeated:
		if !n.Access.Ordered && len(n.Access.Equal) > 0 && !n.Access.Equal[0].List {
			return filtered(&repeatedChoice{choice: c})
		}
	case index.spans.exact:
	case n.Access.Ordered:
		if (secondary || n.Access.Backward) && dependsOnlyOn(condition, n) {
			return &orderedChoice{choice: c, ordered: filtered(index), condition: condition, wanted: wanted}
		}
	case secondary && b.ReadsAll:
		return filtered(&scanChoice{choice: c})
	}
	return filtered(index)
}

// measureScan measures a scan that is built along with its filter.
func measureScan(b flow.Builder, n *plan.Scan, op flow.Operator, condition plan.Expr) flow.Operator {
	if condition == nil {
		return op
	}
	return b.Measure(n, op)
}

func isComputed(key catalog.IndexKey) bool { return key.Expr != nil || key.Order != nil }

func allRepeatable(exprs []plan.Expr) bool {
	return !slices.ContainsFunc(exprs, func(e plan.Expr) bool { return !flow.Repeatable(e) })
}

func dependsOnlyOn(condition plan.Expr, n *plan.Scan) bool {
	return condition == nil || flow.Repeatable(condition) &&
		len(plan.OuterRefs(&plan.Filter{Input: n, Condition: condition})) == 0
}

// beaten reports whether a scan of the whole table beats the lookups that count tells of.
func (c *choice) beaten(whole *plan.Scan, use segment.Use, count func(limit int) (int, error)) (bool, error) {
	r, table := c.index.run, c.node.Table
	cache := r.Env.Segments()
	view, committed := r.Snapshot.Committed(table.Space())
	if cache == nil || !committed {
		return false, nil
	}
	rows, err := row.EstimateCount(r.Env.Txn().Store(), table)
	if err != nil {
		return false, err
	}
	return cache.BeatsLookups(view, segment.Request{Table: table, Columns: columnIDs(whole)}, int(rows), use, count)
}

func (c *choice) reportSkipped() {
	if stats := c.index.run.Stats; stats != nil {
		stats[c.node].Report = []plan.Property{{Name: "Index Skipped", Value: "the column cache was quicker"}}
	}
}

// count reads the index's entries, up to a limit, and fetches no row.
func (c *choice) count(limit int) (entries int, err error) {
	defer c.index.Close()
	if err := c.index.Open(); err != nil {
		return 0, err
	}
	for ; entries < limit; entries++ {
		if entry, err := c.index.nextEntry(); entry == nil {
			return entries, err
		}
	}
	return entries, c.index.run.Tick(0)
}

// scanChoice is for rows that will all be read, in any order, and are the same on each pass.
type scanChoice struct {
	choice
	// whole is built when it is first chosen.
	whole flow.Operator
}

func (c *scanChoice) Open() error {
	c.Operator = c.index
	if found, err := c.count(fewLookups); err != nil {
		return err
	} else if found < fewLookups {
		return c.Operator.Open()
	}
	whole := withoutIndex(c.node)
	tree := whole.project(plan.Where(whole.Scan, whole.conditions(0)...))
	beaten, err := c.beaten(whole.Scan, segment.Streamed, c.count)
	if err != nil {
		return err
	}
	if beaten {
		if c.whole == nil {
			if sharing := c.builder.SharingOf(c.node); sharing != nil {
				sharing.ReplaceScan(tree)
			}
			c.whole = c.builder.Build(tree)
		}
		c.Operator = c.whole
		c.reportSkipped()
	}
	return c.Operator.Open()
}

// wholeScan reads all of a table that another scan reads through an index. It gains columns as they are asked for.
type wholeScan struct {
	*plan.Scan
	indexed *plan.Scan
}

func withoutIndex(n *plan.Scan) wholeScan {
	return wholeScan{&plan.Scan{Table: n.Table, Columns: slices.Clone(n.Columns)}, n}
}

func (w wholeScan) column(key catalog.IndexKey) *plan.Column {
	if i := slices.IndexFunc(w.Columns, func(c *plan.Column) bool { return c.ID == key.Column }); i >= 0 {
		return w.Columns[i]
	}
	column := plan.NewColumn("", w.Table.Columns[w.Table.Position(key.Column)].Type)
	column.ID, w.Columns = key.Column, append(w.Columns, column)
	return column
}

// conditions say what the index would have, from one of its keys on.
func (w wholeScan) conditions(firstKey int) (conditions []plan.Expr) {
	access := w.indexed.Access
	for key := firstKey; key < len(access.Equal); key++ {
		probe := access.Equal[key]
		conditions = append(conditions, plan.Comparison{
			Subject: w.column(access.Index.Keys[key]), Op: builtin.Equal, Value: probe.Value, List: probe.List,
		}.Expr())
	}
	within := func(bound *plan.Bound, strict, inclusive builtin.Comparison) {
		if bound == nil {
			return
		}
		c := plan.Comparison{Subject: w.column(access.Index.Keys[len(access.Equal)]), Op: strict, Value: bound.Value}
		if bound.Inclusive {
			c.Op = inclusive
		}
		conditions = append(conditions, c.Expr())
	}
	within(access.Lower, builtin.Greater, builtin.GreaterOrEqual)
	within(access.Upper, builtin.Less, builtin.LessOrEqual)
	return conditions
}

// project leaves a tree over the whole scan with the columns of the indexed one.
func (w wholeScan) project(tree plan.Node) *plan.Project {
	return &plan.Project{Input: tree, Items: plan.Pass(w.indexed.Columns...)}
}
