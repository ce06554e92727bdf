package monitor

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/follow"
)

const (
	// endlessRows is a feed's estimated size. It makes a join keep the lookup table and stream the changes.
	endlessRows = 1e9
	// maxResults bounds what a join may make of one batch. The batch is halved until it does not.
	maxResults = 1 << 16
)

var errTooManyResults = errors.New("too many results for one batch")

// query is a stage's filter, join and select list, compiled over a feed of inserted rows.
type query struct {
	transact func(func(plug.Session) error) error
	program  plug.Program
	feed     *follow.Feed
	// lookup is nil without a join. lookupEnd is where the stage ends in its log.
	lookup    *follow.Lookup
	lookupEnd storage.Offset

	// results has the published columns. order lists its rows, each with the fed row that it came from.
	results []*types.Vector
	order   []result
}

type result struct{ origin, row int32 }

// bind binds the stage's query over its own copies of the tables.
func (s stage) bind(session plug.Session) (*plan.Statement, error) {
	return follow.BindOver(session, *s.Query, s.tables()...)
}

func (q *query) compile(session plug.Session, s stage) error {
	bound, err := s.bind(session)
	if err != nil {
		return err
	}
	for _, column := range bound.Columns {
		q.results = append(q.results, types.NewVector(column.T))
	}
	root := follow.Replace(bound.Root, func(*plan.Scan) plug.Request {
		if q.feed != nil {
			return q.lookup
		}
		q.feed = follow.NewFeed(s.Source, endlessRows)
		return q.feed
	})
	q.program, err = session.Compile(follow.Origin(root, q.feed))
	return err
}

// prepare brings the lookup table to how it stood after the commit at position. It returns how far
// towards until the source's changes can be judged by it. The query may be nil.
func (q *query) prepare(view *storage.View, position storage.Position, until storage.Offset) (storage.Offset, error) {
	if q == nil || q.lookup == nil {
		return until, nil
	}
	if err := q.lookup.Advance(view, follow.Earlier(storage.After(position), q.lookupEnd)); err != nil {
		return until, err
	}
	next, err := q.lookup.NextChange(view)
	if next <= position {
		return until, err // that change is past the stage's end, and so are all later ones
	}
	return follow.Earlier(until, storage.Offset{Position: next}), err
}

// run makes events of what the query gives for a batch of inserts.
func (q *query) run(batch *follow.Batch, out *events) error {
	q.order = q.order[:0]
	for _, column := range q.results {
		column.Reset(0)
	}
	q.feed.Set(batch.After, 0, len(batch.Changes))
	err := q.transact(func(session plug.Session) error {
		return follow.Run(session, q.program, nil, func(rows *types.Batch) error {
			if q.collect(rows); len(q.order) > maxResults && len(batch.Changes) > 1 {
				return errTooManyResults
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	q.sort()
	out.before, out.after = nil, q.results
	for i, r := range q.order {
		e := out.add(&batch.Changes[r.origin])
		if e.after = r.row; i > 0 && q.order[i-1].origin == r.origin {
			e.Part = out.list[i-1].Part + 1
		}
	}
	return nil
}

func (q *query) collect(rows *types.Batch) {
	origins := types.Data[int64](rows.Columns[len(q.results)])
	for _, row := range rows.Rows {
		q.order = append(q.order, result{int32(origins[row]), int32(len(q.order))})
	}
	for i, column := range q.results {
		column.Gather(rows.Columns[i], rows.Rows)
	}
}

// sort puts the results in the order of their changes. Those of one change go by their content,
// since a join's own order depends on how its lookup table was loaded, and a place must mean the
// same event after a restart.
func (q *query) sort() {
	var left, right []byte
	content := func(dst []byte, row int32) []byte {
		for _, column := range q.results {
			dst = append(column.AppendJSON(types.UTC, dst, int(row)), ',')
		}
		return dst
	}
	slices.SortFunc(q.order, func(a, b result) int {
		if a.origin != b.origin {
			return cmp.Compare(a.origin, b.origin)
		}
		left, right = content(left[:0], a.row), content(right[:0], b.row)
		return bytes.Compare(left, right)
	})
}
