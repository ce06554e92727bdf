package exec

import (
	"time"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// Stats are what one node did, summed over its passes. Times include those of its inputs.
type Stats struct {
	Passes, Rows int64
	// Startup is the time to the first rows.
	Startup, Total time.Duration
	Report         []plug.Property
}

// Measure runs a plan to its end, discards the rows, and returns each node's figures.
func Measure(session plug.Session, root plan.Node, params []types.Value) (map[plan.Node]*Stats, error) {
	p := &Program{root: root, run: run{session: session, stats: map[plan.Node]*Stats{}}}
	defer p.Close()
	if err := p.Open(params); err != nil {
		return nil, err
	}
	for {
		if batch, err := p.Next(); batch == nil || err != nil {
			return p.run.stats, err
		}
	}
}

type measured struct {
	operator
	stats   *Stats
	started bool
}

func (b builder) measure(node plan.Node, op operator) operator {
	if b.run.stats == nil {
		return op
	}
	if b.run.stats[node] == nil {
		b.run.stats[node] = &Stats{}
	}
	return &measured{operator: op, stats: b.run.stats[node]}
}

// countRows adds the rows of a helper's operators to those of the leader's.
func (r *run) countRows(helper *run) {
	for node, stats := range helper.stats {
		r.stats[node].Rows += stats.Rows
	}
}

func (m *measured) open() error {
	m.started = false
	m.stats.Passes++
	defer m.charge(time.Now())
	return m.operator.open()
}

func (m *measured) next() (*types.Batch, error) {
	start := time.Now()
	batch, err := m.operator.next()
	m.charge(start)
	if m.started = true; batch != nil {
		m.stats.Rows += int64(len(batch.Rows))
	}
	return batch, err
}

func (m *measured) charge(start time.Time) {
	elapsed := time.Since(start)
	if m.stats.Total += elapsed; !m.started {
		m.stats.Startup += elapsed
	}
}
