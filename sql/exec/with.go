package exec

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// sharedRows is what SharedScans read: the rows so far, and where to get more.
type sharedRows struct {
	rows *pages
	// source is nil once rows is complete. It is opened when first needed.
	source operator
	opened bool
	// version is an outer reference that changes with the rows, and so expires what was built on them.
	version *plan.Column
	slot    *eval.Slot
	changes int64
}

// share makes rows available to what is built by the builder that it returns.
func (b builder) share(name *plan.Shared, columns []*plan.Column) (*sharedRows, builder) {
	b = b.nested(nil)
	shared := &sharedRows{rows: b.pages(columns), version: plan.NewColumn(name.Name, types.Int8)}
	shared.slot = b.scope.Declare(shared.version)
	if b.shared == nil {
		b.shared = map[*plan.Shared]*sharedRows{}
	}
	b.shared[name] = shared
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
		if err := s.source.open(); err != nil {
			return err
		}
	}
	batch, err := s.source.next()
	if err != nil {
		return err
	}
	if batch == nil {
		s.source.close()
		s.source = nil
		return nil
	}
	return s.rows.add(batch)
}

type with struct {
	operator
	body   operator
	scope  *eval.Scope
	writes bool
	shared *sharedRows
	stamp  uint64
}

func (b builder) with(n *plan.With) operator {
	inBody := b.nested(nil)
	inBody.outermost = false
	w := &with{body: inBody.build(n.Body), scope: inBody.scope, writes: n.Writes}
	w.shared, b = b.share(n.Shared, n.Body.Output())
	w.operator = b.build(n.Input)
	return w
}

func (w *with) open() error {
	if stamp := w.scope.Stamp(); stamp != w.stamp || w.shared.source != nil {
		w.stamp, w.shared.source, w.shared.opened = stamp, w.body, false
		w.shared.rows.reset()
		w.shared.changed()
	}
	for w.writes && w.shared.source != nil {
		if err := w.shared.fetch(); err != nil {
			return err
		}
	}
	return w.operator.open()
}

func (w *with) close() {
	w.operator.close()
	w.body.close()
}

type sharedScan struct {
	run       *run
	shared    *sharedRows
	positions []int
	offset    int
	out       types.Batch
}

func (b builder) sharedScan(n *plan.SharedScan) operator {
	shared := b.shared[n.Shared]
	if shared == nil || b.scope.Read(shared.version) == nil {
		b.fail(fmt.Errorf("WITH query %q is not available here", n.Shared.Name))
	}
	return &sharedScan{run: b.run, shared: shared, positions: n.Positions}
}

func (s *sharedScan) open() error {
	s.offset = 0
	return nil
}

func (s *sharedScan) next() (*types.Batch, error) {
	for s.offset == s.shared.rows.len {
		if s.shared.source == nil {
			return nil, nil
		}
		if err := s.shared.fetch(); err != nil {
			return nil, err
		}
	}
	page := s.shared.rows.from(s.offset)
	s.offset += len(page.Rows)
	s.out = types.Batch{Columns: pick(s.out.Columns, page.Columns, s.positions), Rows: page.Rows}
	return &s.out, s.run.tick(len(page.Rows))
}

func (s *sharedScan) close() {}

// recursive yields each round's rows as they come, while collecting them for the round after.
type recursive struct {
	seed, step, current operator
	previous            *sharedRows
	collected           *pages
	// seen is nil for UNION ALL.
	seen *keyIndex
	out  types.Batch
}

func (b builder) recursive(n *plan.Recursive) operator {
	r := &recursive{seed: b.build(n.Seed), collected: b.pages(n.Columns)}
	r.previous, b = b.share(n.Shared, n.Columns)
	r.step, r.current = b.build(n.Step), r.seed
	if n.Distinct {
		r.seen = b.keyIndex(typesOf(n.Columns))
	}
	return r
}

func (r *recursive) open() error {
	if r.seen != nil {
		r.seen.reset()
	}
	r.collected.reset()
	r.current = r.seed
	return r.seed.open()
}

func (r *recursive) next() (*types.Batch, error) {
	for {
		batch, err := r.current.next()
		if err != nil || batch == nil && r.collected.len == 0 {
			return nil, err
		}
		if batch == nil {
			if err := r.nextRound(); err != nil {
				return nil, err
			}
			continue
		}
		if r.out = *batch; r.seen != nil {
			if r.out.Rows, err = r.seen.add(batch.Columns, batch.Rows); err != nil {
				return nil, err
			}
		}
		if len(r.out.Rows) > 0 {
			return &r.out, r.collected.add(&r.out)
		}
	}
}

func (r *recursive) nextRound() error {
	r.current.close()
	r.previous.rows, r.collected = r.collected, r.previous.rows
	r.previous.changed()
	r.collected.reset()
	r.current = r.step
	return r.step.open()
}

func (r *recursive) close() { r.current.close() }
