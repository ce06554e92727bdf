package subquery

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// sharedRows is what SharedScans read: the rows so far, and where to get more.
type sharedRows struct {
	rows *spill.Rows
	// source is nil once rows is complete. It is opened when first needed.
	source flow.Operator
	opened bool
	// version is an outer reference that changes with the rows, and so expires what was built on them.
	version *plan.Column
	slot    *eval.Slot
	changes int64
}

// WithQueries has the WITH queries of one plan, for the scans that read them.
type WithQueries struct{ byName map[*plan.Shared]*sharedRows }

// share makes rows available to what is built by the builder that it returns.
func (q *WithQueries) share(b flow.Builder, name *plan.Shared, columns []*plan.Column) (*sharedRows, flow.Builder) {
	b = b.Nested(nil)
	shared := &sharedRows{rows: b.Rows(flow.TypesOf(columns)), version: plan.NewColumn(name.Name, types.Int8)}
	shared.slot = b.Scope.Declare(shared.version)
	if q.byName == nil {
		q.byName = map[*plan.Shared]*sharedRows{}
	}
	q.byName[name] = shared
	return shared, b
}

func (s *sharedRows) changed() {
	s.changes++
	s.slot.Set(types.Int(s.changes))
}

// fetch takes one more batch from the source.
func (s *sharedRows) fetch() error {
	if !s.opened {
		s.opened = true
		if err := s.source.Open(); err != nil {
			return err
		}
	}
	batch, err := s.source.Next()
	if err != nil {
		return err
	}
	if batch == nil {
		s.source.Close()
		s.source = nil
		return nil
	}
	return s.add(batch)
}

func (s *sharedRows) add(batch *types.Batch) error { return s.rows.Append(batch.Columns, batch.Rows) }

type with struct {
	flow.Operator
	body   flow.Operator
	scope  *eval.Scope
	writes bool
	shared *sharedRows
	stamp  uint64
}

// With makes an operator that computes a WITH query as far as its scans read, and keeps the rows.
func (q *WithQueries) With(b flow.Builder, n *plan.With) flow.Operator {
	inBody := b.Nested(nil)
	inBody.Outermost = false
	w := &with{body: inBody.Build(n.Body), scope: inBody.Scope, writes: n.Writes}
	w.shared, b = q.share(b, n.Shared, n.Body.Output())
	w.Operator = b.Build(n.Input)
	return w
}

func (w *with) Open() error {
	if stamp := w.scope.Stamp(); stamp != w.stamp || w.shared.source != nil {
		w.stamp, w.shared.source, w.shared.opened = stamp, w.body, false
		w.shared.rows.Reset()
		w.shared.changed()
	}
	for w.writes && w.shared.source != nil {
		if err := w.shared.fetch(); err != nil {
			return err
		}
	}
	return w.Operator.Open()
}

func (w *with) Close() {
	w.Operator.Close()
	w.body.Close()
}

type sharedScan struct {
	run       *flow.Run
	shared    *sharedRows
	positions []int
	reader    *spill.Reader
	offset    int
	out       types.Batch
}

// Scan makes a reader of a WITH query that has been built.
func (q *WithQueries) Scan(b flow.Builder, n *plan.SharedScan) flow.Operator {
	shared := q.byName[n.Shared]
	if shared == nil || b.Scope.Read(shared.version) == nil {
		b.Fail(fmt.Errorf("WITH query %q is not available here", n.Shared.Name))
		return nil
	}
	return &sharedScan{run: b.Run, shared: shared, reader: shared.rows.NewReader(), positions: n.Positions}
}

func (s *sharedScan) Open() error {
	s.offset = 0
	return nil
}

func (s *sharedScan) Next() (*types.Batch, error) {
	for s.offset == s.shared.rows.Len() {
		if s.shared.source == nil {
			return nil, nil
		}
		if err := s.shared.fetch(); err != nil {
			return nil, err
		}
	}
	page, err := s.reader.From(s.offset)
	if err != nil {
		return nil, err
	}
	s.offset += len(page.Rows)
	s.out = types.Batch{Columns: flow.Pick(s.out.Columns, page.Columns, s.positions), Rows: page.Rows}
	return &s.out, s.run.Tick(len(page.Rows))
}

func (s *sharedScan) Close() {}

// recursive yields each round's rows as they come, while collecting them for the round after.
type recursive struct {
	seed, step, current flow.Operator
	previous            *sharedRows
	collected           *spill.Rows
	// seen is nil for UNION ALL.
	seen *flow.KeyIndex
	out  types.Batch
}

// Recursive makes the operator of a query of WITH RECURSIVE.
func (q *WithQueries) Recursive(b flow.Builder, n *plan.Recursive) flow.Operator {
	r := &recursive{seed: b.Build(n.Seed), collected: b.Rows(flow.TypesOf(n.Columns))}
	r.previous, b = q.share(b, n.Shared, n.Columns)
	r.step, r.current = b.Build(n.Step), r.seed
	if n.Distinct {
		r.seen = b.KeyIndex(flow.TypesOf(n.Columns), nil)
	}
	return r
}

func (r *recursive) Open() error {
	if r.seen != nil {
		r.seen.Reset()
	}
	r.collected.Reset()
	r.current = r.seed
	return r.seed.Open()
}

func (r *recursive) Next() (*types.Batch, error) {
	for {
		batch, err := r.current.Next()
		if err != nil || batch == nil && r.collected.Len() == 0 {
			return nil, err
		}
		if batch == nil {
			if err := r.nextRound(); err != nil {
				return nil, err
			}
			continue
		}
		r.out = *batch
		if r.seen != nil {
			if r.out.Rows, err = r.seen.Add(batch.Columns, batch.Rows); err != nil {
				return nil, err
			}
		}
		if len(r.out.Rows) > 0 {
			return &r.out, r.collected.Append(r.out.Columns, r.out.Rows)
		}
	}
}

func (r *recursive) nextRound() error {
	r.current.Close()
	r.previous.rows.Take(r.collected)
	r.previous.changed()
	r.current = r.step
	return r.step.Open()
}

func (r *recursive) Close() { r.current.Close() }
