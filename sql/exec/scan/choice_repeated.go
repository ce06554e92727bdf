package scan

import (
	"errors"
	"math"

	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/join"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
)

// repeatedChoice searches an index for each row of a join or of a query around it. Once that has cost
// as much as reading the whole table into a hash table would, it does so, for the rest of the run.
type repeatedChoice struct {
	choice
	// run is the number of the one that the rest is about.
	run   uint64
	askAt float64
	// hashed is built when it is first chosen.
	hashed flow.Operator
}

func (c *repeatedChoice) Open() error {
	if run := c.index.run.Number; run != c.run {
		c.run, c.Operator, c.index.lookups, c.askAt = run, c.index, 0, fewLookups
	}
	if c.Operator == flow.Operator(c.index) && c.index.lookups >= c.askAt {
		c.askAt *= 2
		if err := c.hashIfQuicker(); err != nil {
			return err
		}
	}
	err := c.Operator.Open()
	if errors.Is(err, join.ErrNoRoom) {
		c.Close()
		c.Operator, c.askAt = c.index, math.Inf(1)
		return c.Operator.Open()
	}
	if c.Operator == c.hashed {
		c.reportSkipped()
	}
	return err
}

func (c *repeatedChoice) hashIfQuicker() error {
	whole, access := withoutIndex(c.node), c.node.Access
	search := &plan.Join{Kind: plan.Inner, Right: whole.Scan}
	for key, probe := range access.Equal[:whole.fixedKeys()] {
		search.Keys = append(search.Keys, plan.KeyPair{Left: probe.Value, Right: whole.column(access.Index.Keys[key])})
	}
	rest := plan.And(whole.conditions(len(search.Keys))...)
	spent := func(int) (int, error) { return int(c.index.lookups), nil }
	if beaten, err := c.beaten(whole.Scan, segment.Hashed, spent); !beaten || err != nil {
		return err
	}
	if b := c.builder; c.hashed == nil {
		c.hashed = b.Project(b.Filter(join.Search(b, search), rest, whole.Columns), whole.project(whole.Scan))
	}
	c.Operator = c.hashed
	return nil
}
