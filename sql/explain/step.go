package explain

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/optimize"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	// costPerRow is PostgreSQL's cpu_tuple_cost. A cost is the rows that a step is expected to read
	// and yield, at this price: a guide to the size of the work, which the optimiser does not use.
	costPerRow = 0.01
	// varyingWidth is the width assumed of a value that has no fixed one.
	varyingWidth = 32
	// maxInlinedBytes is the longest expression that is shown in place of the column it computes.
	maxInlinedBytes = 400
)

// step is one entry of a shown plan. It covers a node and the filters and projections above it.
type step struct {
	// nodeType and identity are what JSON says, and title is how the text puts the two together.
	nodeType, title string
	identity        []property
	properties      []property
	output          []string
	// subplan is the heading of a step that its parent does not read as an input.
	subplan          string
	inputs, subplans []*step

	// table is the alias of the relation that the step scans.
	table string
	// blocking is set when all the input is read before a row is yielded.
	blocking bool

	startup, total, rows float64
	width                int
	stats                *exec.Stats
}

// property has a value or a list of them. In a document it may instead have members, or plans that have those.
type property struct {
	name, value string
	list        []string
	isNumber    bool
	members     []property
	plans       [][]property
}

func (s *step) set(name, value string) {
	if value != "" {
		s.properties = append(s.properties, property{name: name, value: value})
	}
}

func (s *step) setList(name string, list []string) {
	if len(list) > 0 {
		s.properties = append(s.properties, property{name: name, list: list})
	}
}

func (s *step) identify(name, value string) {
	s.identity = append(s.identity, property{name: name, value: value})
}

func (s *step) has(name string) bool {
	return slices.ContainsFunc(s.properties, func(p property) bool { return p.name == name })
}

// describer turns nodes into steps, inputs first, so that a column's expression is known by its use.
type describer struct {
	// evaluator works out the constant arguments of foreign scans.
	evaluator builtin.Env
	printer
	verbose bool
	stats   map[plan.Node]*exec.Stats
	// found has the subqueries met since the last step was finished.
	found    []*step
	subplans map[plan.Node]string
	working  map[*plan.Shared]bool
}

func newDescriber(env builtin.Env, root plan.Node, options Options, stats map[plan.Node]*exec.Stats) *describer {
	relations := 0
	plan.Walk(root, func(n plan.Node) {
		switch n.(type) {
		case *plan.Scan, *plan.Foreign, *plan.SharedScan, *plan.Expand:
			relations++
		}
	})
	d := &describer{
		verbose: options.verbose, stats: stats, subplans: map[plan.Node]string{}, working: map[*plan.Shared]bool{},
	}
	d.evaluator = env
	d.printer = printer{
		env: env, texts: map[*plan.Column]string{}, qualify: relations > 1 || options.verbose, subplan: d.subplanName,
	}
	return d
}

func (d *describer) describe(node plan.Node) *step {
	var s *step
	switch n := node.(type) {
	case *plan.Filter:
		s = d.filter(n)
	case *plan.Project:
		s = d.describe(n.Input)
		d.name(n.Items)
	case *plan.With:
		body := d.describe(n.Body)
		body.subplan = "CTE " + n.Shared.Name
		d.found = nil
		s = d.describe(n.Input)
		d.found = append(d.found, body)
	default:
		s = d.operator(node)
	}
	s.rows, s.width = math.Max(1, math.Round(optimize.Rows(node))), 0
	if stats := d.stats[node]; stats != nil {
		s.stats = stats
	}
	s.output = nil
	for _, column := range node.Output() {
		s.width += width(column.T)
		if d.verbose {
			s.output = append(s.output, d.column(column))
		}
	}
	for _, subplan := range d.found {
		s.total += subplan.total
	}
	s.subplans, d.found = append(s.subplans, d.found...), nil
	return s
}

func width(t *types.Type) int {
	if t.Size > 0 {
		return int(t.Size)
	}
	return varyingWidth
}

func (d *describer) operator(node plan.Node) *step {
	s := &step{}
	if recursive, ok := node.(*plan.Recursive); ok {
		d.working[recursive.Shared] = true
	}
	for _, input := range plan.Inputs(node) {
		s.inputs = append(s.inputs, d.describe(input))
	}
	for _, input := range s.inputs {
		s.startup, s.total = s.startup+input.startup, s.total+input.total+input.rows*costPerRow
	}
	d.detail(s, node)
	if s.title == "" {
		s.title = s.nodeType
	}
	if s.blocking {
		s.startup = s.total
	}
	s.total += optimize.Rows(node) * costPerRow
	return s
}

func (d *describer) filter(n *plan.Filter) *step {
	s := d.describe(n.Input)
	if s.has("Filter") {
		s = &step{nodeType: "Result", title: "Result", inputs: []*step{s}, startup: s.startup, total: s.total}
	}
	s.set("Filter", d.within(s, n.Condition))
	if before, after := d.stats[n.Input], d.stats[n]; after != nil && before != nil && before.Rows > after.Rows {
		removed := fmt.Sprint((before.Rows - after.Rows) / max(after.Passes, 1))
		s.properties = append(s.properties, property{name: "Rows Removed by Filter", value: removed, isNumber: true})
	}
	return s
}

// within writes an expression of a scan, in which the scan's own columns need no qualifying.
func (d *describer) within(s *step, e plan.Expr) string {
	if !d.verbose {
		d.own = s.table
		defer func() { d.own = "" }()
	}
	return d.expr(e)
}

func (d *describer) name(items []plan.Item) {
	for _, item := range items {
		if item.Expr != item.Column {
			d.inline(item.Column, d.expr(item.Expr))
		}
	}
}

func (d *describer) inline(column *plan.Column, text string) {
	if len(text) <= maxInlinedBytes {
		d.texts[column] = text
	}
}

func (d *describer) subplanName(e *plan.Subquery) string {
	if name, found := d.subplans[e.Plan]; found {
		return name
	}
	earlier, own := d.found, d.own
	d.found, d.own = nil, ""
	s := d.describe(e.Plan)
	once := e.Kind != plan.AnyRow && len(plan.OuterRefs(e.Plan)) == 0
	s.subplan = fmt.Sprintf("%s %d", either(once, "InitPlan", "SubPlan"), len(d.subplans)+1)
	d.found, d.own, d.subplans[e.Plan] = append(earlier, s), own, s.subplan
	return s.subplan
}

// conjunction joins conditions as a Logic of them would be written.
func conjunction(conditions []string) string {
	if len(conditions) > 1 {
		return "(" + strings.Join(conditions, " AND ") + ")"
	}
	return strings.Join(conditions, "")
}
