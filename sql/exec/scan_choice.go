package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/segment"
)

// fewLookups are made without asking whether a scan would be quicker.
const fewLookups = 512

// scanChoice reads through a secondary index, unless that turns out to find so many rows that the
// column cache is quicker. The planner cannot know: a plan serves all values of its parameters.
type scanChoice struct {
	operator
	builder builder
	node    *plan.Scan
	index   *scan
	// whole is built when it is first chosen.
	whole operator
}

// hasChoice holds if all the rows will be read, in any order, and the same ones on each pass.
func (b builder) hasChoice(n *plan.Scan) bool {
	access := n.Access
	if !b.readsAll || access == nil || access.Ordered || access.Index.Space == 0 || n.Locator != nil {
		return false
	}
	exprs := plan.Exprs(n)
	return len(plan.Uses(exprs...)) == 0 && !slices.ContainsFunc(exprs, plan.HasSubquery) &&
		!slices.ContainsFunc(access.Index.Keys, func(key catalog.IndexKey) bool { return key.Expr != nil })
}

func (c *scanChoice) open() error {
	c.operator = c.index
	whole, err := c.prefersWhole()
	if err != nil {
		return err
	}
	if whole {
		c.operator = c.whole
		if stats := c.index.run.stats; stats != nil {
			stats[c.node].Report = []plug.Property{{Name: "Index Skipped", Value: "the column cache was quicker"}}
		}
	}
	return c.operator.open()
}

func (c *scanChoice) prefersWhole() (bool, error) {
	r, table := c.index.run, c.node.Table
	if found, err := c.count(fewLookups); found < fewLookups || err != nil {
		return false, err
	}
	cache := r.session.Segments()
	view, committed := r.reader.Committed(table.Space)
	if cache == nil || !committed {
		return false, nil
	}
	rows, err := row.EstimateCount(r.session.Txn().Store(), table)
	if err != nil {
		return false, err
	}
	tree, wide := withoutIndex(c.node)
	if beats, err := cache.BeatsLookups(view, segment.Request{Table: table, Columns: columnIDs(wide)}, int(rows), c.count); !beats || err != nil {
		return false, err
	}
	if c.whole == nil {
		c.builder.crew.forScan(c.node).replaceScan(tree)
		c.whole = c.builder.build(tree)
	}
	return true, nil
}

// count reads the index's entries, up to a limit, and fetches no row.
func (c *scanChoice) count(limit int) (entries int, err error) {
	defer c.index.close()
	if err := c.index.open(); err != nil {
		return 0, err
	}
	for ; entries < limit; entries++ {
		if entry, err := c.index.nextEntry(); entry == nil {
			return entries, err
		}
	}
	return entries, c.index.run.tick(0)
}

// withoutIndex gives a tree with the same rows as an indexed scan, and the scan at its foot.
func withoutIndex(n *plan.Scan) (plan.Node, *plan.Scan) {
	whole, access := &plan.Scan{Table: n.Table, Columns: slices.Clone(n.Columns)}, n.Access
	keyColumn := func(key int) *plan.Column {
		id := access.Index.Keys[key].Column
		if i := slices.IndexFunc(whole.Columns, func(c *plan.Column) bool { return c.ID == id }); i >= 0 {
			return whole.Columns[i]
		}
		column := plan.NewColumn("", n.Table.Columns[n.Table.Position(id)].Type)
		column.ID, whole.Columns = id, append(whole.Columns, column)
		return column
	}
	var conditions []plan.Expr
	for key, probe := range access.Equal {
		conditions = append(conditions, plan.Comparison{Subject: keyColumn(key), Op: builtin.Equal, Value: probe.Value, List: probe.List}.Expr())
	}
	within := func(bound *plan.Bound, strict, inclusive builtin.Comparison) {
		if bound == nil {
			return
		}
		c := plan.Comparison{Subject: keyColumn(len(access.Equal)), Op: strict, Value: bound.Value}
		if bound.Inclusive {
			c.Op = inclusive
		}
		conditions = append(conditions, c.Expr())
	}
	within(access.Lower, builtin.Greater, builtin.GreaterOrEqual)
	within(access.Upper, builtin.Less, builtin.LessOrEqual)
	return &plan.Project{Input: plan.Where(whole, conditions...), Items: plan.Pass(n.Columns...)}, whole
}
