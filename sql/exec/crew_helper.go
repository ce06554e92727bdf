package exec

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
)

// settler rewrites the crew's nodes for helpers, who may use no more of the session than its settings.
// What is the same for all rows becomes a constant: parameters, outer references, now().
type settler struct {
	scope *eval.Scope
	// varying has the columns that differ from row to row.
	varying plan.ColumnSet
	failed  bool
}

// settle gives each of the crew's nodes as a helper runs it, unless some part must stay with the leader.
func (c *crew) settle() (settled map[plan.Node]plan.Node, ok bool) {
	s := settler{scope: c.builder.scope, varying: plan.SetOf()}
	nodes := append([]plan.Node{c.node}, c.pipeline...)
	for _, node := range nodes {
		for _, input := range plan.Inputs(node) {
			s.varying.Add(input.Output()...)
		}
		if n, isJoin := node.(*plan.Join); isJoin && c.joins[n].right.overflowed {
			return nil, false
		}
	}
	settled = map[plan.Node]plan.Node{}
	for _, node := range nodes {
		settled[node] = plan.MapNode(node, nil, s.settleWhole)
	}
	return settled, !s.failed
}

func (s *settler) settleWhole(e plan.Expr) plan.Expr {
	if s.failed = s.failed || !repeatable(e); s.failed {
		return e
	}
	e = s.settle(e)
	s.failed = s.failed || plan.VolatilityOf(e) > builtin.Zoned || plan.Contains(e, func(e plan.Expr) bool {
		call, isCall := e.(*plan.Call)
		return isCall && call.Func.ID != 0 // a user's word that a function is immutable is not enough
	})
	return e
}

func (s *settler) settle(e plan.Expr) plan.Expr {
	if let, ok := e.(*plan.Let); ok {
		s.varying.Add(let.Column)
	}
	if _, isConstant := e.(*plan.Const); isConstant || plan.Uses(e).Meets(s.varying) {
		return plan.MapOperands(e, s.settle)
	}
	// An error is the leader's to raise, if a row gets that far.
	value, err := s.scope.Compile(e, nil).Value()
	s.failed = s.failed || err != nil
	return &plan.Const{Value: value, T: e.Type()}
}

func (c *crew) newHelper(ctx context.Context, settled map[plan.Node]plan.Node, pass *segment.Scan) *helper {
	lead := c.builder.run
	h := &helper{run: run{session: lead.session, ctx: ctx}}
	if lead.stats != nil {
		h.run.stats = map[plan.Node]*Stats{}
	}
	b := builder{run: &h.run, scope: eval.NewScope(lead.session), common: &common{}}
	b.scope.ChargeTo(b.account().grow)
	h.input = b.measure(c.scan, &sharedSegments{run: &h.run, reader: pass.NewReader(), crew: c})
	for _, node := range slices.Backward(c.pipeline) {
		switch n := settled[node].(type) {
		case *plan.Filter:
			h.input = b.filter(h.input, n.Condition, n.Input.Output())
		case *plan.Project:
			h.input = b.project(h.input, n)
		case *plan.Expand:
			h.input = b.expand(h.input, n)
		case *plan.Join:
			h.input = b.joinShared(h.input, n, c.joins[node.(*plan.Join)].table)
		}
		h.input = b.measure(node, h.input)
	}
	h.assistant = c.leader.assistant(b, settled[c.node])
	return h
}

// sharedSegments is a helper's part of a scan.
type sharedSegments struct {
	run    *run
	reader *segment.Reader
	crew   *crew
}

func (s *sharedSegments) open() error { return nil }
func (s *sharedSegments) close()      { s.reader.Close() }

func (s *sharedSegments) next() (*types.Batch, error) {
	return readSegments(s.run, s.reader, s.crew.stopping.Load)
}
