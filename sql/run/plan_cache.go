package run

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	maxCachedShapes    = 256
	maxPlansPerShape   = 4
	maxCachedTextBytes = 16 << 10
	// maxCachedBytes bounds the trees of the plans that one runner keeps unasked, and maxIdleBytes
	// the operators that it keeps for their next run.
	maxCachedBytes, maxIdleBytes = 8 << 20, 4 << 20
	// leastPlanBytes and leastIdleBytes are what any plan and its operators take beside their nodes.
	leastPlanBytes, leastIdleBytes = 1 << 10, 4 << 10
	// idleBytesPerPlanByte covers the vectors and compiled expressions that operators add to a plan.
	idleBytesPerPlanByte = 3
)

// treeBytes estimates the memory of a tree, which a view or a * can make far larger than its text.
func treeBytes(root plan.Node) (bytes int) {
	const nodeBytes, columnBytes, exprBytes = 256, 96, 96
	plan.Walk(root, func(node plan.Node) {
		bytes += nodeBytes
		if len(plan.Inputs(node)) == 0 {
			bytes += columnBytes * len(node.Output())
		}
		for _, e := range plan.Exprs(node) {
			plan.Visit(e, func(e plan.Expr) bool {
				bytes += exprBytes
				if constant, ok := e.(*plan.Const); ok {
					bytes += constant.Value.Bytes()
				}
				return true
			})
		}
	})
	return bytes
}

// planCache holds a runner's plans by the shape of their text. It belongs to one runner because each
// plan keeps its operators, which do. DDL clears nothing: each plan knows whether it still holds.
type planCache struct {
	byShape map[string][]*queryPlan
	// addedBytes is the size of the plans added since byShape was last emptied.
	addedBytes int
	// parked has, oldest first, the plans that have paid to keep idle operators, and idleBytes the sum.
	parked    []*queryPlan
	idleBytes int
	memory    memory.Account

	rules map[catalog.OID]*cachedRules
	// routines keeps the compiled bodies, and is nil until one is needed.
	routines Routines
	// controls holds BEGIN, COMMIT and their kin, which come as often as queries.
	controls map[string]*syntax.Parsed
	// readClock is set when SQL reads the clock. A plan that did so while it was made, for a literal
	// such as 'now', is good for one use.
	readClock atomic.Bool

	// key and literals are those of the statement last given to shape.
	key      []byte
	literals []syntax.Literal
}

type cachedRules struct {
	*plan.Rules
	memo    catalog.Memo
	meaning meaning
}

func (c *planCache) clear() {
	c.forgetPlans()
	for len(c.parked) > 0 {
		c.unparkOldest()
	}
	c.rules = nil
	if c.routines != nil {
		c.routines.Forget()
	}
}

func (c *planCache) forgetPlans() {
	c.memory.Shrink(c.addedBytes)
	c.byShape, c.addedBytes = nil, 0
}

// shape sets c.key and c.literals, and reports whether the statement can be cached.
func (c *planCache) shape(st *Statement) bool {
	if st.inner != nil || st.body != nil || st.source.UsesVariables ||
		len(st.source.Text) > maxCachedTextBytes || !st.source.IsQuery() {
		return false
	}
	// The parameters' types come first, after their count; no count is as high as the simple protocol's mark.
	c.key = binary.BigEndian.AppendUint32(c.key[:0], uint32(len(st.params)))
	if st.simple {
		c.key[0] = 0xff
	}
	for _, param := range st.params {
		var oid types.OID
		if param != nil {
			oid = param.OID
		}
		c.key = binary.BigEndian.AppendUint32(c.key, uint32(oid))
	}
	c.key, c.literals = st.source.Shape(c.key, c.literals[:0])
	return true
}

// knowsShape reports whether a text like the statement's has been parsed before.
func (c *planCache) knowsShape(st *Statement) bool {
	return c.shape(st) && c.byShape[string(c.key)] != nil
}

// add keeps a plan under the key last made by shape, if there is room for it.
func (c *planCache) add(p *queryPlan, bytes int) {
	if c.addedBytes+bytes > maxCachedBytes || !c.pay(bytes) {
		c.forgetPlans()
		if !c.pay(bytes) {
			return
		}
	}
	c.addedBytes += bytes
	if c.byShape == nil {
		c.byShape = map[string][]*queryPlan{}
	}
	plans, known := c.byShape[string(c.key)]
	if !known && len(c.byShape) >= maxCachedShapes {
		for victim := range c.byShape { // an arbitrary one
			delete(c.byShape, victim)
			break
		}
	}
	c.byShape[string(c.key)] = slices.Insert(plans[:min(len(plans), maxPlansPerShape-1)], 0, p)
}

func (c *planCache) pay(bytes int) bool { return c.memory.Grow(bytes) == nil }

// park hands closed operators back to their plan, if need be in place of older ones.
func (c *planCache) park(program *Program) {
	p := program.plan
	bytes := leastIdleBytes + idleBytesPerPlanByte*p.bytes + program.operators.IdleBytes()
	for bytes > p.idleBytes {
		more := bytes - p.idleBytes
		if c.idleBytes+more <= maxIdleBytes && c.pay(more) {
			if p.idleBytes == 0 {
				c.parked = append(c.parked, p)
			}
			p.idleBytes, c.idleBytes = bytes, c.idleBytes+more
			break
		}
		if len(c.parked) == 0 {
			return
		}
		c.unparkOldest()
	}
	p.idle = program
}

func (c *planCache) unparkOldest() {
	p := c.parked[0]
	c.memory.Shrink(p.idleBytes)
	c.idleBytes -= p.idleBytes
	p.idle, p.idleBytes = nil, 0
	c.parked[0], c.parked = nil, c.parked[1:]
}

func (c *planCache) addRules(rules *cachedRules) {
	if c.rules == nil || len(c.rules) >= maxCachedShapes {
		c.rules = map[catalog.OID]*cachedRules{}
	}
	c.rules[rules.Table.ID] = rules
}

func (c *planCache) addControl(text string, parsed *syntax.Parsed) {
	if c.controls == nil || len(c.controls) >= maxCachedShapes {
		c.controls = map[string]*syntax.Parsed{}
	}
	if len(text) <= maxCachedTextBytes {
		c.controls[strings.Clone(text)] = parsed
	}
}
