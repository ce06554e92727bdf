package upkeep

import (
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/follow"
)

const (
	// tick is how often a query is recomputed for the clock, unless that would keep a core busy for more than a
	// share of the time.
	tick, tickShare = time.Second, 10
)

// recompute takes one round, by computing the query whole and comparing it with the target.
func (s *step) recompute() error {
	if err := s.passCommits(); err != nil {
		return err
	}
	began, isPresent := time.Now(), s.nextCommit() == nil
	program := s.past
	if isPresent && s.edition.isOpen() {
		program = s.present
	}
	var fault error
	if program != nil { // which a schedule that has ended lacks
		var err error
		if fault, err = s.computeWhole(program); err != nil {
			return err
		}
	}
	if err := s.publish(fault); err != nil {
		return err
	}
	s.difference.Clear() // the next round compares anew
	if s.edition.Ticks {
		s.Due = s.started.Add(max(tick, tickShare*time.Since(began)))
	}
	if !isPresent {
		return nil
	}
	return s.catchUp()
}

// passCommits moves the places to where the query is to be computed: past one commit, or past all.
func (s *step) passCommits() error {
	if !s.exact && !s.Initial {
		for i, table := range s.tables {
			passed, err := s.view.Backlog(follow.LogOf(table.ID), s.Places[i].At)
			if err != nil {
				return err
			}
			if passed.Changes > 0 {
				s.withhold(passed.Oldest)
			}
			s.Places[i].At = s.endOf(table.ID)
		}
		s.Commit = s.view.Position()
	}
	if err := s.openTails(); err != nil {
		return err
	}
	s.Clock = s.started
	if s.Initial && s.began {
		return nil
	}
	if next := s.nextCommit(); next != nil && !s.Unfinished {
		s.Commit, s.Clock, s.txnID = next.Position, next.Time, next.TxnID
	}
	s.Unfinished = false
	for _, t := range s.tails {
		for t.isAt(s.Commit) {
			if err := t.next(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *step) computeWhole(program *run.Program) (fault, err error) {
	shown := &longwork.Progress{}
	if s.spec.Table != nil {
		shown = longwork.On(s.spec.Table, longwork.Refresh)
		defer s.env.Track(shown)()
	}
	fault, err = delta.Attempt(program, func(batch *types.Batch) error {
		shown.Rows.Add(int64(len(batch.Rows)))
		return s.gather(batch, nil)
	})
	if fault != nil || err != nil {
		return fault, err
	}
	return nil, s.subtractTarget()
}

// pastScan stands in for a table, and reads it as it stood at the running step's place.
type pastScan struct {
	*compiled
	table int
}

func (c *compiled) pastScanOf(scan *plan.Scan) run.Request {
	return pastScan{c, slices.IndexFunc(c.tables, func(t *catalog.Relation) bool { return t.ID == scan.Table.ID })}
}

func (pastScan) Estimate() float64 { return types.BatchSize }

func (p pastScan) Open(_ *run.Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	table, view := catalog.Clone(p.tables[p.table]), p.running.view
	if now := view.State().(*catalog.Catalog).Relation(table.ID); now != nil && p.running.edition.isOpen() {
		table.SetSpace(now.Space()) // a TRUNCATE may have moved it
	}
	records, _, err := follow.ScanPast(view, table, p.running.Places[p.table].At, nil, &storage.Bookmark{})
	if err != nil {
		return nil, err
	}
	ids := make([]catalog.ColumnID, len(scan.Columns))
	for i, column := range scan.Columns {
		ids[i] = column.ID
	}
	decoder := row.NewDecoder(table, ids)
	return &pastRows{records, decoder, types.Batch{Columns: decoder.NewVectors()}}, nil
}

type pastRows struct {
	kv.Iterator
	decoder *row.Decoder
	batch   types.Batch
}

func (r *pastRows) Next() (*types.Batch, error) {
	return fillBatch(&r.batch, func() (size int, more bool, err error) {
		if !r.Iterator.Next() {
			return 0, false, r.Err()
		}
		stored := r.Record().Value
		return len(stored), true, r.decoder.Append(r.batch.Columns, stored)
	})
}

// fillBatch empties a batch, and has add append rows to it until it is full. It gives nil if there were none.
func fillBatch(batch *types.Batch, add func() (size int, more bool, err error)) (*types.Batch, error) {
	for _, vector := range batch.Columns {
		vector.Reset(0)
	}
	rows := 0
	for bytes := 0; rows < types.BatchSize && bytes < maxStepBytes; rows++ {
		size, more, err := add()
		if err != nil {
			return nil, err
		}
		if !more {
			break
		}
		bytes += size
	}
	if rows == 0 {
		return nil, nil
	}
	batch.Rows = types.All(rows)
	return batch, nil
}
