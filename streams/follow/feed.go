package follow

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Feed stands in for a table in a compiled query, and yields whatever rows it was last given.
type Feed struct {
	table    *catalog.Relation
	estimate float64
	columns  []*types.Vector
	from, to int
}

// NewFeed makes an empty feed. The optimiser takes it to have about estimate rows.
func NewFeed(table *catalog.Relation, estimate float64) *Feed {
	return &Feed{table: table, estimate: estimate}
}

// Set gives the next run the positions [from, to) of vectors that match the table's columns.
func (f *Feed) Set(columns []*types.Vector, from, to int) {
	f.columns, f.from, f.to = columns, from, to
}

// Estimate implements run.Request.
func (f *Feed) Estimate() float64 { return f.estimate }

// Open implements run.Request.
func (f *Feed) Open(_ *run.Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	return &feedRows{feed: f, scan: scan, next: f.from}, nil
}

// originID is the Column.ID of the column that [Origin] adds to a feed's scan.
const originID catalog.ColumnID = -100

// feedRows lends out the feed's own vectors if they are no longer than a batch, and else copies.
type feedRows struct {
	feed      *Feed
	scan      *plan.Foreign
	next      int
	batch     types.Batch
	positions []int32
}

func (r *feedRows) Close() {}

func (r *feedRows) Next() (*types.Batch, error) {
	from, to := r.next, min(r.next+types.BatchSize, r.feed.to)
	if from >= to {
		return nil, nil
	}
	r.next, r.positions = to, r.positions[:0]
	if r.batch.Columns == nil {
		r.batch.Columns = make([]*types.Vector, len(r.scan.Columns))
	}
	lend := from == 0 && r.feed.to <= types.BatchSize
	if !lend {
		for position := from; position < to; position++ {
			r.positions = append(r.positions, int32(position))
		}
	}
	for i, column := range r.scan.Columns {
		switch {
		case column.ID == originID:
			origins := r.own(i)
			origins.Extend(to - from)
			for n, values := 0, types.Data[int64](origins); n < len(values); n++ {
				values[n] = int64(from + n)
			}
		case lend:
			r.batch.Columns[i] = r.feed.columns[r.feed.table.Position(column.ID)]
		default:
			r.own(i).Gather(r.feed.columns[r.feed.table.Position(column.ID)], r.positions)
		}
	}
	r.batch.Rows = types.All(to - from)
	return &r.batch, nil
}

// own returns an empty vector that these rows may write, as column i of their batch.
func (r *feedRows) own(i int) *types.Vector {
	if r.batch.Columns[i] == nil {
		r.batch.Columns[i] = types.NewVector(r.scan.Columns[i].T)
	}
	r.batch.Columns[i].Reset(0)
	return r.batch.Columns[i]
}

// Replace puts a foreign scan in the place of each table scan for which request gives a Request,
// such as a Feed. It visits the scans from left to right.
func Replace(root plan.Node, request func(*plan.Scan) run.Request) plan.Node {
	return plan.Transform(root, func(n plan.Node) plan.Node {
		if scan, isScan := n.(*plan.Scan); isScan {
			if r := request(scan); r != nil {
				return &plan.Foreign{Table: scan.Table, Alias: scan.Alias, Columns: scan.Columns, Request: r}
			}
		}
		return n
	})
}

// Origin adds a last int8 column to a tree of filters, projections and joins over a feed: the
// position in the feed of the row that each result came from.
func Origin(root plan.Node, feed *Feed) plan.Node {
	origin := plan.NewColumn("origin", types.Int8)
	origin.ID = originID
	traced := plan.Transform(root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Foreign:
			if n.Request == plan.Request(feed) {
				scan := *n
				scan.Columns = append(slices.Clip(n.Columns), origin)
				return &scan
			}
		case *plan.Project:
			if slices.Contains(n.Input.Output(), origin) {
				return &plan.Project{Input: n.Input, Items: slices.Concat(n.Items, plan.Pass(origin))}
			}
		}
		return n
	})
	return &plan.Project{Input: traced, Items: slices.Concat(plan.Pass(root.Output()...), plan.Pass(origin))}
}

// BindOver binds a stored query as if the catalog had these tables, which may be earlier versions
// of real ones or made up. Privileges on them are not checked.
func BindOver(env Env, query catalog.Text, tables ...*catalog.Relation) (*plan.Statement, error) {
	defer env.Draft().Suppose(env.Role(), tables...)()
	return env.Bind(query)
}

// Run runs a program as one statement of the present transaction, and shows each batch of its
// result to each, which may be nil.
func Run(env Env, program *run.Program, params []types.Value, each func(*types.Batch) error) error {
	env.Txn().BeginStatement()
	return program.Run(params, each)
}
