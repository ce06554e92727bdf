package exec

import (
	"errors"
	"math"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
)

// repeatedChoice searches an index for each row of a join or of a query around it. Once that has cost
// as much as reading the whole table into a hash table would, it does so, for the rest of the run.
type repeatedChoice struct {
	choice
	// run is the number of the one that the rest is about.
	run   uint64
	askAt float64
	// hashed is built when it is first chosen.
	hashed operator
}

func (c *repeatedChoice) open() error {
	if run := c.index.run.number; run != c.run {
		c.run, c.operator, c.index.lookups, c.askAt = run, c.index, 0, fewLookups
	}
	if c.operator == operator(c.index) && c.index.lookups >= c.askAt {
		c.askAt *= 2
		if err := c.hashIfQuicker(); err != nil {
			return err
		}
	}
	err := c.operator.open()
	if errors.Is(err, errNoRoom) {
		c.close()
		c.operator, c.askAt = c.index, math.Inf(1)
		return c.operator.open()
	}
	if c.operator == c.hashed {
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
	if beaten, err := c.beaten(whole.Scan, segment.Hashed, func(int) (int, error) { return int(c.index.lookups), nil }); !beaten || err != nil {
		return err
	}
	if b := c.builder; c.hashed == nil {
		c.hashed = b.project(b.filter(b.hashSearch(search), rest, whole.Columns), whole.project(whole.Scan))
	}
	c.operator = c.hashed
	return nil
}

// hashSearch yields, on each pass, the rows of a join's right side whose keys match its outer values.
type hashSearch struct {
	right  *joinInput
	probe  *eval.List
	oneRow types.Batch
	ids    []int32
	replay replay
}

func (b builder) hashSearch(n *plan.Join) operator {
	probe, _ := splitPairs(n.Keys)
	s := &hashSearch{
		right: b.joinInput(n, b.scope, b.backlog(nil)), probe: b.scope.CompileList(probe, nil),
		oneRow: types.Batch{Rows: types.All(1)}, replay: replay{out: newBuffer(n.Right.Output())},
	}
	s.right.optional = true
	return s
}

func (s *hashSearch) open() error {
	if err := s.right.refresh(); err != nil {
		return err
	}
	keys, err := s.probe.Eval(&s.oneRow)
	if err != nil {
		return err
	}
	table := s.right.table
	var found []int32
	if s.ids = table.keys.Find(keys, s.oneRow.Rows, s.ids); s.ids[0] != keyset.Absent {
		found = table.rowsOf(s.ids[0])
	}
	s.replay.start(table.rows.columns, found)
	return nil
}

func (s *hashSearch) next() (*types.Batch, error) {
	return s.replay.next(), s.right.input.backlog.run.tick(0)
}

func (s *hashSearch) close() {}
