package sql

import (
	"slices"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/exec"
)

const (
	// Operators that have grown buffers of more than slimBytes are bulky, and are taken to hold bulkyBytes.
	slimBytes, bulkyBytes = 16 << 10, 256 << 10
	maxBulkyPerSession    = 8
)

// bulkyInProcess counts the plans on all sessions' lists.
var bulkyInProcess atomic.Int64

// bulkyPlans lists, oldest first, the plans of a session that may keep bulky operators for their
// next run. A thousand idle sessions must not keep more than an eighth of the queries' budget so.
type bulkyPlans []*queryPlan

// park hands closed operators back to their plan, unless there is no room for them.
func (b *bulkyPlans) park(p *queryPlan, program *exec.Program) {
	if program.IdleBytes() <= slimBytes || slices.Contains(*b, p) || b.admit(p) {
		p.idle = program
	}
}

func (b *bulkyPlans) admit(p *queryPlan) bool {
	if len(*b) < maxBulkyPerSession && bulkyInProcess.Load()*bulkyBytes < int64(valuesize.Limit()/4) {
		bulkyInProcess.Add(1)
	} else if len(*b) > 0 {
		(*b)[0].idle = nil
		*b = slices.Delete(*b, 0, 1)
	} else {
		return false
	}
	*b = append(*b, p)
	return true
}

func (b *bulkyPlans) release() {
	bulkyInProcess.Add(int64(-len(*b)))
	*b = nil
}
