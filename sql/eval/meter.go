package eval

import (
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

const (
	// slotBytes is about what a position of a vector takes, with the constants that it meets.
	slotBytes = 24
	// unmeteredBytes is the result that a node may hold for nothing, so that few rows cost no sums.
	unmeteredBytes = 512
	// heavyBytes is an argument that is worth looking for cancellation after, and a result that is
	// worth letting go of.
	heavyBytes = 1 << 10
)

// ChargeTo has the results that expressions hold charged to a budget, which must forget them at
// the end of each run. Without one, they are together bound as a single value is.
func (s *Scope) ChargeTo(grow func(bytes int) error) { s.program.charge = grow }

// HeldBytes is what the latest results of all expressions in the scope's tree take.
func (s *Scope) HeldBytes() int { return s.program.held }

// meter is the memory of one node's latest result.
type meter struct {
	program *program
	held    int
	// run tells whether held is of the present run.
	run uint64
}

// hold sets the node's share.
func (m *meter) hold(bytes int) error {
	p := m.program
	if m.run != p.started {
		m.run, m.held = p.started, 0
	}
	if bytes < unmeteredBytes {
		bytes = 0
	}
	more := bytes - m.held
	switch {
	case more == 0:
		return nil
	case p.charge != nil:
		if err := p.charge(more); err != nil {
			return err
		}
	case more > 0:
		if err := valuesize.Check(p.held + more); err != nil {
			return err
		}
	}
	m.held, p.held = bytes, p.held+more
	return nil
}

// reset readies a node's vector for new rows. Large values are dropped with it, as they would
// otherwise linger at the positions that the new rows leave alone.
func (m *meter) reset(out *types.Vector, rows types.Selection) {
	if m.held > (slotBytes+heavyBytes)*out.Len() {
		*out = *types.NewVector(out.Type)
	}
	out.Reset(rows.Span())
}

// rowByRow computes one row at a time, so that a batch stops at the row that passes the budget, and
// soon after it is cancelled.
func (m *meter) rowByRow(rows types.Selection, out *types.Vector, compute func(one types.Selection) error) error {
	const stepBytes = 64 << 10
	bytes, metered := slotBytes*out.Len(), 0
	var texts []string
	if out.Type.Rep == types.RepText {
		texts = types.Data[string](out)
	}
	for n, i := range rows {
		if err := compute(rows[n : n+1]); err != nil {
			return err
		}
		if texts != nil && !out.Nulls[i] {
			bytes += len(texts[i])
		} else if out.Type.CanBeLarge() {
			bytes += out.Get(int(i)).Bytes()
		}
		if bytes-metered > stepBytes {
			if err := m.hold(bytes); err != nil {
				return err
			}
			metered = bytes
		}
		if err := m.program.interruption(); err != nil {
			return err
		}
	}
	return m.hold(bytes)
}

// holdBatch meters a result that was computed at once.
func (m *meter) holdBatch(rows types.Selection, out *types.Vector) error {
	bytes := slotBytes * out.Len()
	if out.Type.Rep == types.RepDecimal {
		numbers := types.Data[decimal.Decimal](out)
		for _, i := range rows {
			if numbers[i].Big != nil {
				bytes += numbers[i].ExcessBytes()
			}
		}
	}
	return m.hold(bytes)
}

// anyHeavy reports whether a function's work on some row may be long, to judge by its arguments.
func anyHeavy(args []*types.Vector, rows types.Selection) bool {
	for _, arg := range args {
		switch arg.Type.Rep {
		case types.RepArray, types.RepRecord, types.RepJSON:
			return true
		case types.RepText:
			texts := types.Data[string](arg)
			for _, i := range rows {
				if len(texts[i]) > heavyBytes {
					return true
				}
			}
		}
	}
	return false
}
