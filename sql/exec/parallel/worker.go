package parallel

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
)

// settler rewrites the pipeline's nodes for workers, who may use no more of the session than its settings.
// What is the same for all rows becomes a constant: parameters, outer references, now().
type settler struct {
	scope *eval.Scope
	// varying has the columns that differ from row to row.
	varying plan.ColumnSet
	failed  bool
}

// settle gives each of the nodes as a worker runs it, unless some part must stay with the leader.
func (ws *Workers) settle() (settled map[plan.Node]plan.Node, ok bool) {
	s := settler{scope: ws.builder.Scope, varying: plan.SetOf()}
	nodes := append([]plan.Node{ws.node}, ws.pipeline...)
	for _, node := range nodes {
		for _, input := range plan.Inputs(node) {
			s.varying.Add(input.Output()...)
		}
		if n, isJoin := node.(*plan.Join); isJoin && ws.joins[n].Spilled() {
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
	s.failed = s.failed || !flow.Repeatable(e)
	if s.failed {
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

func (ws *Workers) newWorker(ctx context.Context, settled map[plan.Node]plan.Node, pass *segment.Scan) *worker {
	w := &worker{run: ws.builder.Run.Fork(ctx)}
	b := flow.NewBuilder(w.run, nil)
	w.input = b.Measure(ws.scan, &sharedSegments{memory: b.StreamingAccount(), reader: pass.NewReader(), workers: ws})
	for _, node := range slices.Backward(ws.pipeline) {
		switch n := settled[node].(type) {
		case *plan.Filter:
			w.input = b.Filter(w.input, n.Condition, n.Input.Output())
		case *plan.Project:
			w.input = b.Project(w.input, n)
		case *plan.Expand:
			w.input = b.Expand(w.input, n)
		case *plan.Join:
			w.input = ws.joins[node.(*plan.Join)].Join(b, w.input, n)
		}
		w.input = b.Measure(node, w.input)
	}
	w.partial = ws.leader.Partial(b, settled[ws.node])
	return w
}

// sharedSegments is a worker's part of a scan.
type sharedSegments struct {
	memory  *flow.Account
	reader  *segment.Reader
	workers *Workers
}

func (s *sharedSegments) Open() error { return nil }
func (s *sharedSegments) Close()      { s.reader.Close() }

func (s *sharedSegments) Next() (*types.Batch, error) {
	return flow.ReadSegments(s.memory, s.reader, s.workers.stopping.Load)
}
