package group

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/parallel"
	"github.com/freshetdb/freshet/sql/exec/partition"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// splits reports whether every call gives the same result for any division and order of its rows.
func (a *aggregate) splits() bool {
	return !slices.ContainsFunc(a.groupings[0].states, func(s *callState) bool {
		_, combines := s.accumulator.(builtin.Combiner)
		return !combines || s.sorter != nil || s.memory != nil
	})
}

// partialAggregate has the groups of a worker's rows. A DISTINCT call only keeps its new arguments,
// since the leader alone can tell which are new to all.
type partialAggregate struct {
	*aggregate
	leader *aggregate
}

func (a *aggregate) Partial(b flow.Builder, node plan.Node) parallel.Partial {
	partial := newAggregate(b, node.(*plan.Aggregate), partition.New(b, nil))
	for _, g := range partial.groupings {
		g.reset(true)
		for _, s := range g.states {
			if s.distinct != nil {
				s.overflow.Partitions.Splittable = false
				s.fresh, s.memory = flow.BufferOf(s.overflow.Stored), b.Account(nil)
			}
		}
	}
	return partialAggregate{partial, a}
}

func (p partialAggregate) Merge() error {
	for i, g := range p.groupings {
		if err := p.leader.groupings[i].absorb(g); err != nil {
			return err
		}
	}
	return nil
}

func (g *grouping) absorb(other *grouping) error {
	// groups has g's number for each of other's.
	groups := make([]int32, 0, other.groups.Len)
	err := other.groups.Each(func(batch *types.Batch) error {
		g.vectors = append(g.vectors[:0], batch.Columns...)
		ids, err := g.assign(batch.Rows)
		groups = append(groups, ids[:min(len(ids), len(batch.Rows))]...)
		return err
	})
	for c := 0; c < len(g.states) && err == nil; c++ {
		err = g.states[c].absorb(other.states[c], groups)
	}
	return err
}

func (s *callState) absorb(other *callState, groups []int32) error {
	if other.fresh == nil {
		return s.accumulator.(builtin.Combiner).Combine(groups, other.accumulator)
	}
	return other.fresh.Each(func(batch *types.Batch) error {
		numbers := types.Data[int64](batch.Columns[len(batch.Columns)-1])
		for _, i := range batch.Rows {
			numbers[i] = int64(groups[numbers[i]])
		}
		s.tagged = append(s.tagged[:0], batch.Columns...)
		return s.addTagged(s.tagged, nil, batch.Rows)
	})
}
