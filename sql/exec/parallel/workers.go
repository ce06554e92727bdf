// Package parallel spreads the input of an operator over the cores, if that input is a pipeline: one scan, and
// above it only filters, projections, set-returning functions and the streamed sides of joins.
//
// The operator, the leader, runs as it would alone. When its scan turns out to be long, workers start. Each has a
// copy of the pipeline and of the leader, shares the joins' tables, and takes pieces of the same scan. In the end
// the leader merges what they hold. Workers never spill: when memory gets short they stop, and the leader goes on.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/types"
)

// piecesPerWorker is the least work that repays starting a worker.
const piecesPerWorker = 8

// busyWorkers are those of all queries. They leave a core free, as each query has a goroutine of its own.
var busyWorkers atomic.Int32

// Workers share the input of one leader.
type Workers struct {
	leader Leader
	// node is the leader's, and pipeline has the nodes beneath it, down to scan.
	node     plan.Node
	pipeline []plan.Node
	scan     *plan.Scan
	joins    map[*plan.Join]flow.SharedTable
	builder  flow.Builder

	workers  []*worker
	working  sync.WaitGroup
	stopping atomic.Bool
	cancel   context.CancelFunc
	// started is set from the first worker's start to the end of the leader's pass.
	started bool
}

// Leader is an operator whose result can be put together from those over parts of its input.
type Leader interface {
	// Partial makes an operator of the same kind, which never spills.
	Partial(b flow.Builder, node plan.Node) Partial
}

// Steerer is a leader that has a say in the order in which the scan's segments are read.
type Steerer interface {
	Steer(pass *segment.Scan, scan *plan.Scan)
}

// Partial is a worker's copy of the leader.
type Partial interface {
	Add(batch *types.Batch) error
	// Merge gives the leader all that has been added.
	Merge() error
}

type worker struct {
	run     *flow.Run
	input   flow.Operator
	partial Partial
	err     error
}

// Lead builds the input of a node, with workers if it is a pipeline. They may be nil, and then do nothing.
func Lead(b flow.Builder, l Leader, node, input plan.Node) (flow.Operator, *Workers) {
	ws := &Workers{leader: l, node: node, builder: b}
	if !ws.findPipeline(input) {
		b.Sharing = nil
		return b.Build(input), nil
	}
	b.Sharing = ws
	return b.Build(input), ws
}

func (ws *Workers) findPipeline(node plan.Node) bool {
	for {
		switch n := node.(type) {
		case *plan.Scan:
			ws.scan = n
			return true
		case *plan.Filter, *plan.Project:
		case *plan.Expand:
			if slices.ContainsFunc(n.Calls, needsSession) {
				return false
			}
		case *plan.Join:
			if n.Lateral || flow.KeepsRight(n.Kind) {
				return false
			}
		default:
			return false
		}
		ws.pipeline, node = append(ws.pipeline, node), plan.Inputs(node)[0]
	}
}

func needsSession(c plan.SetCall) bool {
	return c.Func.Volatility != builtin.Immutable || c.Func.ID != 0
}

// Covers implements flow.Sharing.
func (ws *Workers) Covers(node plan.Node) bool {
	return node == plan.Node(ws.scan) || slices.Contains(ws.pipeline, node)
}

// ReplaceScan implements flow.Sharing.
func (ws *Workers) ReplaceScan(tree plan.Node) {
	ws.pipeline = append(ws.pipeline, ws.scan)
	ws.findPipeline(tree)
}

// NoteJoin implements flow.Sharing.
func (ws *Workers) NoteJoin(n *plan.Join, table flow.SharedTable) {
	if ws.joins == nil {
		ws.joins = map[*plan.Join]flow.SharedTable{}
	}
	ws.joins[n] = table
}

// Share implements flow.Sharing.
func (ws *Workers) Share(pass *segment.Scan) error {
	if leader, steers := ws.leader.(Steerer); steers {
		leader.Steer(pass, ws.scan)
	}
	if ws.started || ws.stopping.Load() || ws.mostWorkers() == 0 {
		return nil
	}
	pieces, err := pass.Divide()
	if err != nil || pieces < 2*piecesPerWorker {
		return err
	}
	work, ok := ws.settle()
	if !ok {
		return nil
	}
	var ctx context.Context
	ctx, ws.cancel = context.WithCancel(ws.builder.Run.Context)
	ws.started = true
	for range min(ws.mostWorkers(), pieces/piecesPerWorker-1) {
		w := ws.newWorker(ctx, work, pass)
		if !takeCore() {
			break
		}
		ws.workers = append(ws.workers, w)
		ws.working.Go(func() {
			defer busyWorkers.Add(-1)
			w.err = ws.work(w)
			if w.err != nil {
				pass.Abandon()
			}
		})
	}
	return nil
}

func spareCores() int { return runtime.GOMAXPROCS(0) - 1 - int(busyWorkers.Load()) }

func takeCore() bool {
	if int(busyWorkers.Add(1)) < runtime.GOMAXPROCS(0) {
		return true
	}
	busyWorkers.Add(-1)
	return false
}

func (ws *Workers) mostWorkers() int {
	setting, _ := ws.builder.Run.Env.Setting(settings.ParallelWorkers.Name)
	allowed, _ := strconv.Atoi(setting) // it has been checked
	return max(0, min(allowed, spareCores()))
}

// work runs on the worker's goroutine, which no session guards against a panic.
func (ws *Workers) work(w *worker) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Panic{cause, debug.Stack()}
		}
	}()
	return flow.Drain(w.input, func(batch *types.Batch) error {
		if flow.ShouldSpill(w.run.HeldBytes() * 2 * runtime.GOMAXPROCS(0)) {
			ws.stopping.Store(true)
		}
		return w.partial.Add(batch)
	})
}

// Panic is a worker's panic, raised again on the session's goroutine.
type Panic struct {
	Cause any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprint(p.Cause) }

// Gather stops the workers, and has the leader absorb what they have done.
func (ws *Workers) Gather() error {
	if ws == nil {
		return nil
	}
	ws.stopping.Store(true)
	ws.working.Wait()
	defer ws.forgetWorkers()
	for _, w := range ws.workers {
		if p, panicked := w.err.(*Panic); panicked {
			panic(p)
		}
		if w.err != nil {
			return w.err
		}
	}
	for _, w := range ws.workers {
		if err := w.partial.Merge(); err != nil {
			return err
		}
		ws.builder.Run.CountRows(w.run)
		w.run.ReleaseMemory()
	}
	return nil
}

func (ws *Workers) forgetWorkers() {
	for _, w := range ws.workers {
		w.run.ReleaseMemory()
	}
	ws.workers = nil
}

// dismiss ends the leader's pass, however that went. No worker outlives it.
func (ws *Workers) dismiss() {
	if ws == nil {
		return
	}
	if ws.started {
		ws.cancel()
		ws.working.Wait()
		ws.forgetWorkers()
	}
	ws.started = false
	ws.stopping.Store(false)
}

// Drain makes the leader's pass over its input.
func (ws *Workers) Drain(input flow.Operator, consume func(*types.Batch) error) error {
	defer ws.dismiss()
	if err := flow.Drain(input, consume); err != nil {
		return err
	}
	return ws.Gather()
}
