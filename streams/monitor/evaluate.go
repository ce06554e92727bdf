package monitor

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

const (
	// endlessRows is a feed's estimated size. It makes a join keep the lookup table and stream the changes.
	endlessRows = 1e9
	// maxResultBytes bounds what a query may make of one batch. The batch is halved until it does not.
	maxResultBytes = 4 << 20
)

var errTooManyResults = errors.New("too many results for one batch")

// query is a stage's filter, join and select list, compiled over a feed of inserted rows.
type query struct {
	program *follow.Program
	feed    *follow.Feed
	// lookup is nil without a join. The stage has the part of its log from lookupStart to lookupEnd.
	lookup                 *follow.Lookup
	lookupStart, lookupEnd changelog.Offset
	lookupSpace            func(*storage.View) kv.SpaceID
	// semi says that a change has one result at most, however many rows it matches.
	semi bool
	// crossings, if set, takes the results in place of the events.
	crossings *crossings

	// results has the published columns. order lists its rows, each with the fed row that it came from.
	results []*types.Vector
	order   []result
	// matched has an entry for each position of the feed.
	matched []bool
	// resultBytes is what the results take, and peakBytes the most that they have since free.
	resultBytes, peakBytes int
	// memory pays for the results of one change, if they are many.
	memory memory.Account
}

type result struct{ origin, row int32 }

// bind binds the stage's query over its own copies of the tables.
func (s stage) bind(env Env) (*plan.Statement, error) {
	return follow.BindOver(env, *s.Query, s.tables()...)
}

// newQuery compiles a bound stage. The caller must Close its lookup, if it has one.
func (r *runner) newQuery(bound *plan.Statement) (*query, error) {
	q := &query{memory: memory.Streams.Account()}
	for _, column := range bound.Columns {
		q.results = append(q.results, types.NewVector(column.T))
	}
	var rows *follow.Page
	root := follow.Replace(bound.Root, func(*plan.Scan) run.Request {
		if q.feed != nil {
			rows = follow.NewPage(r.stage.Lookup)
			return rows
		}
		q.feed = follow.NewFeed(r.stage.Source, endlessRows)
		return q.feed
	})
	q.program = r.task.NewProgram(r.worker, follow.Origin(root, q.feed))
	if err := q.program.Compile(); err != nil || rows == nil {
		return q, err
	}
	return q, r.join(q, root, rows)
}

// join gives a query its lookup.
func (r *runner) join(q *query, root plan.Node, rows *follow.Page) error {
	cursor, found := r.store.Cursor(r.stage.lookupCursor(r.stream.ID))
	if !found {
		return changelog.ErrNoCursor
	}
	q.lookupStart, q.lookupEnd = cursor.At, r.endOf(cursor.Name)
	q.lookupSpace = func(view *storage.View) kv.SpaceID {
		if r.stream.Def.closed(0) {
			return r.stage.Lookup.Stored().Space
		}
		// A TRUNCATE moves the table without the stream's notice.
		return view.State().(*catalog.Catalog).Relation(r.stage.Lookup.ID).Stored().Space
	}
	plan.Walk(root, func(n plan.Node) {
		if join, isJoin := n.(*plan.Join); isJoin {
			q.semi = join.Kind == plan.Semi
		}
	})
	q.lookup = r.task.NewLookup(r.worker, root, q.feed, rows)
	return nil
}

func (q *query) joins() bool { return q != nil && q.lookup != nil }

// prepare shows the lookup table as it stood after the commit at position. It returns how far
// towards until the source's changes can be judged by it. The query may be nil.
func (q *query) prepare(view *storage.View, position kv.Position, until changelog.Offset) (changelog.Offset, error) {
	if !q.joins() {
		return until, nil
	}
	at := follow.Later(q.lookupStart, follow.Earlier(changelog.After(position), q.lookupEnd))
	next, err := q.lookup.Seek(view, q.lookupSpace(view), at)
	if next <= position {
		return until, err // that change is past the stage's end, and so are all later ones
	}
	return follow.Earlier(until, changelog.Offset{Position: next}), err
}

// run makes events of what the query gives for a batch of inserts.
func (q *query) run(batch *follow.Batch, out *events) error {
	defer q.memory.Release()
	first := batch.Changes[0].After
	if err := q.evaluate(batch.After, int(first), len(batch.Changes)); err != nil {
		return err
	}
	if q.crossings != nil {
		slices.SortFunc(q.order, func(a, b result) int { return cmp.Compare(a.origin, b.origin) })
		return q.crossings.find(batch, q)
	}
	q.sort()
	out.before, out.after = nil, q.results
	for i, r := range q.order {
		e := out.add(&batch.Changes[r.origin-first])
		e.after = r.row
		if i > 0 && q.order[i-1].origin == r.origin {
			e.Part = out.list[i-1].Part + 1
		}
	}
	return nil
}

func (q *query) evaluate(rows []*types.Vector, first, count int) error {
	q.order, q.resultBytes = q.order[:0], 0
	for _, column := range q.results {
		column.Reset(0)
	}
	q.feed.Set(rows, first, first+count)
	q.matched = types.Resized(q.matched, first+count)
	clear(q.matched)
	runProgram := func() error {
		return q.program.Run(func(rows *types.Batch) error { return q.collect(rows, count > 1) })
	}
	if !q.joins() {
		return runProgram()
	}
	return q.lookup.Match(q.settled, runProgram)
}

func (q *query) settled(origin int32) bool { return q.semi && q.matched[origin] }

// collect keeps some results. divisible says that they are of more than one change.
func (q *query) collect(rows *types.Batch, divisible bool) error {
	origins, columns := types.Data[int64](rows.Columns[len(q.results)]), rows.Columns[:len(q.results)]
	kept, bytes := make([]int32, 0, len(rows.Rows)), 0
	for _, row := range rows.Rows {
		origin := int32(origins[row])
		if q.settled(origin) {
			continue
		}
		q.matched[origin], kept = true, append(kept, row)
		q.order = append(q.order, result{origin, int32(len(q.order))})
		bytes += eventBytes + follow.RowBytes(columns, row)
	}
	for i, column := range q.results {
		column.Gather(columns[i], kept)
	}
	q.resultBytes += bytes
	q.peakBytes = max(q.peakBytes, q.resultBytes)
	switch {
	case q.resultBytes <= maxResultBytes:
		return nil // there are few turns to hold so much in
	case divisible:
		return errTooManyResults
	}
	return q.memory.Resize(q.resultBytes)
}

// bytes is about what the query's buffers hold. The query may be nil.
func (q *query) bytes() int {
	switch {
	case q == nil:
		return 0
	case q.joins():
		return q.peakBytes + q.lookup.Bytes()
	}
	return q.peakBytes
}

// free lets go of them, and of the rows that were fed.
func (q *query) free() {
	for i, column := range q.results {
		q.results[i] = types.NewVector(column.Type)
	}
	q.order, q.matched, q.peakBytes = nil, nil, 0
	q.feed.Set(nil, 0, 0)
	if q.joins() && q.lookup.Resident() {
		return
	}
	q.program.Free()
	if q.joins() {
		q.lookup.Free()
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
