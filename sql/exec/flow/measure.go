package flow

import (
	"time"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Stats are what one node did, summed over its passes. Times include those of its inputs.
type Stats struct {
	Passes, Rows int64
	// Startup is the time to the first rows.
	Startup, Total time.Duration
	Report         []plan.Property
}

type measured struct {
	Operator
	stats   *Stats
	started bool
}

// Measure has an operator add to a node's figures, if the run keeps any.
func (b Builder) Measure(node plan.Node, op Operator) Operator {
	if b.Run.Stats == nil {
		return op
	}
	if b.Run.Stats[node] == nil {
		b.Run.Stats[node] = &Stats{}
	}
	return &measured{Operator: op, stats: b.Run.Stats[node]}
}

// CountRows adds the rows of a worker's operators to those of the leader's.
func (r *Run) CountRows(worker *Run) {
	for node, stats := range worker.Stats {
		r.Stats[node].Rows += stats.Rows
	}
}

func (m *measured) Open() error {
	m.started = false
	m.stats.Passes++
	defer m.charge(time.Now())
	return m.Operator.Open()
}

func (m *measured) Next() (*types.Batch, error) {
	start := time.Now()
	batch, err := m.Operator.Next()
	m.charge(start)
	m.started = true
	if batch != nil {
		m.stats.Rows += int64(len(batch.Rows))
	}
	return batch, err
}

func (m *measured) charge(start time.Time) {
	elapsed := time.Since(start)
	m.stats.Total += elapsed
	if !m.started {
		m.stats.Startup += elapsed
	}
}
