package sql

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	maxCachedShapes    = 256
	maxPlansPerShape   = 4
	maxCachedTextBytes = 16 << 10
	// maxCachedBytes bounds the trees of the plans that one session keeps unasked.
	maxCachedBytes = 8 << 20
)

// planCache holds a session's plans by the shape of their text. It belongs to one session because
// each plan keeps its operators, which do. Its plans are all of one epoch.
type planCache struct {
	// epoch advances when anything changes that binding depends on. It is never zero in use.
	epoch   uint64
	catalog *catalog.Catalog
	context planContext

	byShape map[string][]*queryPlan
	// addedBytes is the size of the plans added since byShape was last emptied.
	addedBytes int
	rules      map[*catalog.Relation]*plan.Rules
	// controls holds BEGIN, COMMIT and their kin, which come as often as queries, in any epoch.
	controls map[string]*syntax.Parsed
	// readClock is set when SQL reads the clock. A plan that did so while it was made, for a literal
	// such as 'now', is good for one use.
	readClock atomic.Bool

	// key and literals are those of the statement last given to shape.
	key      []byte
	literals []syntax.Literal
}

// planContext is what binding depends on, beside the catalog and the text.
type planContext struct {
	database, role catalog.OID
	searchPath     string
	// styles are the settings by which constants are read and written.
	styles   string
	optimize bool
}

// slot says what became of one literal of a plan's text.
type slot struct {
	// raw is the literal, if the plan is good only for texts that have the same.
	raw string
	// Otherwise the literal was lifted, to these of the plan's Literals.
	lifted []liftedLiteral
}

type liftedLiteral struct {
	index   int
	negated bool
}

func (c *planCache) clear() {
	c.epoch++
	c.byShape, c.rules = nil, nil
}

// planEpoch empties the cache if its plans no longer hold, and returns its epoch.
func (s *Session) planEpoch() uint64 {
	c := &s.plans
	if cat := s.Catalog(); cat != c.catalog || s.config.planContext != c.context {
		c.catalog, c.context = cat, s.config.planContext
		c.clear()
	}
	return c.epoch
}

// shape sets c.key and c.literals, and reports whether the statement can be cached.
func (c *planCache) shape(st *statement) bool {
	if st.inner != nil || st.source.UsesVariables || len(st.source.Text) > maxCachedTextBytes || !st.source.IsQuery() {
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
func (c *planCache) knowsShape(st *statement) bool {
	return c.shape(st) && c.byShape[string(c.key)] != nil
}

// find gives the statement a cached plan, if there is one, with its values for the lifted literals.
func (c *planCache) find(st *statement, env types.Env) {
	if !c.shape(st) {
		return
	}
	for _, candidate := range c.byShape[string(c.key)] {
		// A literal that does not convert is left to the binder, which words the error.
		if candidate.fits(c.literals) && candidate.readLiterals(st, c.literals, env) == nil {
			st.plan = candidate
			return
		}
	}
}

// add keeps a plan under the key last made by shape.
func (c *planCache) add(p *queryPlan, bytes int) {
	if c.addedBytes += bytes; c.byShape == nil || c.addedBytes > maxCachedBytes {
		c.byShape, c.addedBytes = map[string][]*queryPlan{}, bytes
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

func (c *planCache) addControl(text string, parsed *syntax.Parsed) {
	if c.controls == nil || len(c.controls) >= maxCachedShapes {
		c.controls = map[string]*syntax.Parsed{}
	}
	if len(text) <= maxCachedTextBytes {
		c.controls[strings.Clone(text)] = parsed
	}
}

// matchLiterals fills p.slots. It reports false if the binder lifted what is no single token.
func (p *queryPlan) matchLiterals(literals []syntax.Literal) bool {
	p.slots = make([]slot, len(literals))
	at := make(map[int32]int, len(literals))
	for i, literal := range literals {
		p.slots[i].raw = strings.Clone(literal.Raw)
		at[literal.Offset] = i
		if literal.MinusOffset >= 0 {
			at[literal.MinusOffset] = i
		}
	}
	for index, lifted := range p.Literals {
		i, found := at[lifted.Location]
		if !found {
			return false
		}
		p.slots[i] = slot{lifted: append(p.slots[i].lifted, liftedLiteral{index, lifted.Location != literals[i].Offset})}
	}
	return true
}

func (p *queryPlan) fits(literals []syntax.Literal) bool {
	for i := range p.slots {
		if p.slots[i].lifted == nil && p.slots[i].raw != literals[i].Raw {
			return false
		}
	}
	return true
}

// readLiterals converts the literals that the plan lifted, into st.literals.
func (p *queryPlan) readLiterals(st *statement, literals []syntax.Literal, env types.Env) (err error) {
	st.literals = types.Resized(st.literals, len(p.Literals))
	for i := range p.slots {
		for _, lifted := range p.slots[i].lifted {
			text := literals[i].Value()
			if lifted.negated {
				text = "-" + text
			}
			if st.literals[lifted.index], err = p.Literals[lifted.index].Type.Parse(env, text); err != nil {
				return err
			}
		}
	}
	return nil
}
