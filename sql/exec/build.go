package exec

import (
	"cmp"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// operator is the running form of a plan node.
type operator interface {
	// open starts a pass over the node's rows. There may be many passes in a run, each closed first.
	open() error
	// next returns at least one row, or nil at the end, after which it is not called again.
	next() (*types.Batch, error)
	// close ends the pass. It is harmless when there is none, or when open failed.
	close()
}

// builder makes the operators of one part of a plan. It is passed by value.
type builder struct {
	run   *run
	scope *eval.Scope
	// outermost is false inside a WITH query, whose writes do not count towards the command tag.
	outermost bool
	// readsAll is false where a LIMIT or an EXISTS may leave rows unread. limit is set directly beneath
	// one that knows how many it reads.
	readsAll bool
	limit    *limit
	// crew is that of the nearest operator above that has one.
	crew *crew
	*common
}

// common is what all the builders of one plan share.
type common struct {
	err    error
	shared map[*plan.Shared]*sharedRows
}

func (b builder) build(node plan.Node) operator { return b.measure(node, b.operator(node)) }

func (b builder) operator(node plan.Node) operator {
	switch node.(type) {
	case *plan.Aggregate, *plan.Sort, *plan.Window:
		b.readsAll = true
	case *plan.Limit:
		b.readsAll = false
	}
	if scan, condition := scanOf(node); scan != nil {
		return b.filteredScan(scan, condition)
	}
	if _, keepsCount := node.(*plan.Project); !keepsCount {
		b.limit = nil
	}
	switch n := node.(type) {
	case *plan.Foreign:
		return b.foreign(n)
	case *plan.Values:
		return b.values(n)
	case *plan.Filter:
		return b.filter(b.build(n.Input), n.Condition, n.Input.Output())
	case *plan.Project:
		return b.project(b.build(n.Input), n)
	case *plan.Join:
		return b.join(n)
	case *plan.Aggregate:
		return b.aggregate(n)
	case *plan.Distinct:
		return b.distinct(n)
	case *plan.Window:
		return b.window(n)
	case *plan.Sort:
		return b.sort(n)
	case *plan.Shortlist:
		return b.shortlist(n)
	case *plan.Limit:
		return b.limitOp(n)
	case *plan.SetOp:
		return b.setOp(n)
	case *plan.Expand:
		return b.expand(b.build(n.Input), n)
	case *plan.With:
		return b.with(n)
	case *plan.SharedScan:
		return b.sharedScan(n)
	case *plan.Recursive:
		return b.recursive(n)
	case *plan.Insert:
		return b.insert(n)
	case *plan.Modify:
		return b.modify(n)
	case *plan.LockRows:
		return b.lockRows(n)
	case *numbered:
		return b.numbering(n)
	}
	b.fail(pgerr.Unsupported("running a %T", node))
	return nil
}

// scanOf takes apart a scan, or a filter directly above one. For any other node it gives nil.
func scanOf(node plan.Node) (scan *plan.Scan, condition plan.Expr) {
	if filter, ok := node.(*plan.Filter); ok {
		node, condition = filter.Input, filter.Condition
	}
	scan, _ = node.(*plan.Scan)
	return scan, condition
}

// fail records why the plan cannot run. Building goes on, but no operator will be opened.
func (b builder) fail(err error) { b.err = cmp.Or(b.err, err) }

// nested builds in a scope of its own, in which the enclosing columns are outer references.
func (b builder) nested(enclosing []*plan.Column) builder {
	b.scope = b.scope.Nest(enclosing)
	return b
}

func (b builder) account() *account {
	a := &account{run: b.run}
	b.run.accounts = append(b.run.accounts, a)
	return a
}

// affected is where a write counts its rows.
func (b builder) affected() *int64 {
	if b.outermost {
		return &b.run.affected
	}
	return new(int64)
}

// drain makes a whole pass over an operator.
func drain(input operator, consume func(*types.Batch) error) error {
	defer input.close()
	if err := input.open(); err != nil {
		return err
	}
	return pull(input.next, consume)
}

// pull takes batches to their end.
func pull(next func() (*types.Batch, error), consume func(*types.Batch) error) error {
	for {
		batch, err := next()
		if batch == nil || err != nil {
			return err
		}
		if err := consume(batch); err != nil {
			return err
		}
	}
}

// batchSizer starts batches small, so that a consumer who wants few rows pays for few.
type batchSizer struct{ size int }

const batchGrowth = 4

func (s *batchSizer) reset() { s.size = 1 }

func (s *batchSizer) next() int {
	s.size = min(max(batchGrowth*s.size, 1), types.BatchSize)
	return s.size
}

// narrowIfHeavy has the next batch be half the size of the last, if expressions have made large values of that.
func (s *batchSizer) narrowIfHeavy(scope *eval.Scope) {
	if scope.HeldBytes() > valuesize.Limit()/16 {
		s.size /= 2 * batchGrowth
	}
}

func typesOf[E plan.Expr](exprs []E) []*types.Type {
	list := make([]*types.Type, len(exprs))
	for i, e := range exprs {
		list[i] = e.Type()
	}
	return list
}

func exprsOf(items []plan.Item) []plan.Expr {
	exprs := make([]plan.Expr, len(items))
	for i, item := range items {
		exprs[i] = item.Expr
	}
	return exprs
}

// pick fills chosen with the items at some positions.
func pick[T any](chosen, items []T, positions []int) []T {
	chosen = chosen[:0]
	for _, position := range positions {
		chosen = append(chosen, items[position])
	}
	return chosen
}
