package exec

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
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/types"
)

// piecesPerWorker is the least work that repays starting a helper.
const piecesPerWorker = 8

// busyHelpers are those of all queries. They leave a core free, as each query has a goroutine of its own.
var busyHelpers atomic.Int32

// crew spreads the input of an operator over the cores, if that input is a pipeline: one scan, and
// above it only filters, projections, set-returning functions and the streamed sides of joins.
//
// The operator, the leader, runs as it would alone. When its scan turns out to be long, helpers start.
// Each has a copy of the pipeline and of the leader, shares the joins' tables, and takes pieces of the
// same scan. In the end the leader absorbs what they hold. Helpers never spill: when memory gets short
// they stop, and the leader does the rest.
type crew struct {
	leader leader
	// node is the leader's, and pipeline has the nodes beneath it, down to scan.
	node     plan.Node
	pipeline []plan.Node
	scan     *plan.Scan
	joins    map[*plan.Join]*join
	builder  builder

	helpers  []*helper
	working  sync.WaitGroup
	stopping atomic.Bool
	cancel   context.CancelFunc
	// started is set from the first helper's start to the end of the leader's pass.
	started bool
}

// leader is an operator whose result can be put together from those over parts of its input.
type leader interface {
	// assistant makes an operator of the same kind, which never spills.
	assistant(b builder, node plan.Node) assistant
}

// assistant is a helper's copy of the leader.
type assistant interface {
	add(batch *types.Batch) error
	// handOver gives the leader all that has been added.
	handOver() error
}

type helper struct {
	run       run
	input     operator
	assistant assistant
	err       error
}

// lead builds the input of a node, with a crew if it is a pipeline. The crew may be nil, and then does nothing.
func (b builder) lead(l leader, node, input plan.Node) (operator, *crew) {
	c := &crew{leader: l, node: node, builder: b}
	if b.crew = c; !c.findPipeline(input) {
		b.crew = nil
	}
	return b.build(input), b.crew
}

func (c *crew) findPipeline(node plan.Node) bool {
	for {
		switch n := node.(type) {
		case *plan.Scan:
			c.scan = n
			return true
		case *plan.Filter, *plan.Project:
		case *plan.Expand:
			if slices.ContainsFunc(n.Calls, func(c plan.SetCall) bool { return c.Func.Volatility != builtin.Immutable || c.Func.ID != 0 }) {
				return false
			}
		case *plan.Join:
			if n.Lateral || keepsRight(n.Kind) {
				return false
			}
		default:
			return false
		}
		c.pipeline, node = append(c.pipeline, node), plan.Inputs(node)[0]
	}
}

func (c *crew) forScan(n *plan.Scan) *crew {
	if c == nil || c.scan != n {
		return nil
	}
	return c
}

// replaceScan lengthens the pipeline by a tree that has the scan's rows.
func (c *crew) replaceScan(tree plan.Node) {
	if c != nil {
		c.pipeline = append(c.pipeline, c.scan)
		c.findPipeline(tree)
	}
}

func (c *crew) noteJoin(n *plan.Join, j *join) {
	if c == nil {
		return
	}
	if c.joins == nil {
		c.joins = map[*plan.Join]*join{}
	}
	c.joins[n] = j
}

// share starts helpers on a scan, if it is long enough and there are cores to spare.
func (c *crew) share(pass *segment.Scan) error {
	if c == nil {
		return nil
	}
	if top, isSort := c.leader.(*sortOp); isSort {
		top.steer(pass, c.scan)
	}
	if c.started || c.stopping.Load() || c.mostHelpers() == 0 {
		return nil
	}
	pieces, err := pass.Divide()
	if err != nil || pieces < 2*piecesPerWorker {
		return err
	}
	work, ok := c.settle()
	if !ok {
		return nil
	}
	var ctx context.Context
	ctx, c.cancel = context.WithCancel(c.builder.run.ctx)
	c.started = true
	for range min(c.mostHelpers(), pieces/piecesPerWorker-1) {
		h := c.newHelper(ctx, work, pass)
		if !takeCore() {
			break
		}
		c.helpers = append(c.helpers, h)
		c.working.Go(func() {
			defer busyHelpers.Add(-1)
			if h.err = c.work(h); h.err != nil {
				pass.Abandon()
			}
		})
	}
	return nil
}

func spareCores() int { return runtime.GOMAXPROCS(0) - 1 - int(busyHelpers.Load()) }

func takeCore() bool {
	if int(busyHelpers.Add(1)) < runtime.GOMAXPROCS(0) {
		return true
	}
	busyHelpers.Add(-1)
	return false
}

func (c *crew) mostHelpers() int {
	setting, _ := c.builder.run.session.Setting(settings.ParallelWorkers.Name)
	allowed, _ := strconv.Atoi(setting) // it has been checked
	return max(0, min(allowed, spareCores()))
}

// work runs on the helper's goroutine, which no session guards against a panic.
func (c *crew) work(h *helper) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &HelperPanic{cause, debug.Stack()}
		}
	}()
	return drain(h.input, func(batch *types.Batch) error {
		if shouldSpill(h.run.memory.held * 2 * runtime.GOMAXPROCS(0)) {
			c.stopping.Store(true)
		}
		return h.assistant.add(batch)
	})
}

// HelperPanic is a helper's panic, raised again on the session's goroutine.
type HelperPanic struct {
	Cause any
	Stack []byte
}

func (p *HelperPanic) Error() string { return fmt.Sprint(p.Cause) }

// gather stops the helpers, and has the leader absorb what they have done.
func (c *crew) gather() error {
	if c == nil {
		return nil
	}
	c.stopping.Store(true)
	c.working.Wait()
	defer c.forgetHelpers()
	for _, h := range c.helpers {
		if p, panicked := h.err.(*HelperPanic); panicked {
			panic(p)
		}
		if h.err != nil {
			return h.err
		}
	}
	for _, h := range c.helpers {
		if err := h.assistant.handOver(); err != nil {
			return err
		}
		c.builder.run.countRows(&h.run)
		h.run.releaseMemory()
	}
	return nil
}

func (c *crew) forgetHelpers() {
	for _, h := range c.helpers {
		h.run.releaseMemory()
	}
	c.helpers = nil
}

// dismiss ends the leader's pass, however that went. No helper outlives it.
func (c *crew) dismiss() {
	if c == nil {
		return
	}
	if c.started {
		c.cancel()
		c.working.Wait()
		c.forgetHelpers()
	}
	c.started = false
	c.stopping.Store(false)
}

// drain makes the leader's pass over its input.
func (c *crew) drain(input operator, consume func(*types.Batch) error) error {
	defer c.dismiss()
	if err := drain(input, consume); err != nil {
		return err
	}
	return c.gather()
}
