package tracking

import (
	"iter"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/follow"
)

// request is a CHANGES clause.
type request struct {
	relation *catalog.Relation
	mode     plan.ChangesMode
	ends     []plan.Moment
	clock    follow.Clock
}

// image is a stored row, with what a CHANGES clause says of it.
type image struct {
	stored          []byte
	id              string
	deleted, update bool
}

// images shows yield each of some images, which holds only during the call, until yield returns false.
type images func(yield func(image) bool) error

func (r *request) Estimate() float64 { return types.BatchSize }

func (r *request) Open(f *run.Frame, scan *plan.Foreign, args []types.Value) (plan.Batches, error) {
	if err := Require(f.Catalog(), r.relation); err != nil {
		return nil, err
	}
	c := &clause{request: r, env: f, view: f.Txn().View(), args: args}
	var rows *imageRows
	defer func() {
		if rows == nil {
			c.release()
		}
	}()
	found, err := c.images()
	if err != nil {
		return nil, err
	}
	rows = newImageRows(r.relation, scan, found)
	rows.release = c.release
	return rows, nil
}

func (c *clause) release() {
	c.view.Release()
	c.results.Discard()
}

func (c *clause) images() (images, error) {
	if c.relation.Kind() == catalog.ViewKind {
		return c.viewChanges()
	}
	w, err := c.window(c.relation)
	if err != nil {
		return nil, err
	}
	if c.mode == plan.AppendOnly {
		return w.appended, nil
	}
	return w.net, nil
}

// The IDs of [plan.ChangesColumns].
const (
	actionColumn catalog.ColumnID = -1 - iota
	isUpdateColumn
	rowIDColumn
)

// imageRows decodes images into the columns of a scan.
type imageRows struct {
	next    func() (image, bool)
	stop    func()
	release func()
	err     error

	decoder *row.Decoder
	own     []*types.Vector
	// metadata has the vectors of the scan's other columns.
	metadata map[catalog.ColumnID]*types.Vector
	batch    types.Batch
}

func newImageRows(relation *catalog.Relation, scan *plan.Foreign, source images) *imageRows {
	r, ids := &imageRows{metadata: map[catalog.ColumnID]*types.Vector{}, release: func() {}}, []catalog.ColumnID{}
	for _, column := range scan.Columns {
		vector := types.NewVector(column.T)
		r.batch.Columns = append(r.batch.Columns, vector)
		if column.ID > 0 {
			ids, r.own = append(ids, column.ID), append(r.own, vector)
		} else {
			r.metadata[column.ID] = vector
		}
	}
	r.decoder = row.NewDecoder(relation, ids)
	r.next, r.stop = iter.Pull(func(yield func(image) bool) { r.err = source(yield) })
	return r
}

// maxBatchBytes ends a batch of wide rows early.
const maxBatchBytes = 4 << 20

func (r *imageRows) Next() (*types.Batch, error) {
	for _, vector := range r.batch.Columns {
		vector.Reset(0)
	}
	rows := 0
	for size := 0; rows < types.BatchSize && size < maxBatchBytes; rows++ {
		next, more := r.next()
		if !more {
			break
		}
		if err := r.decoder.Append(r.own, next.stored); err != nil {
			return nil, err
		}
		for id, vector := range r.metadata {
			vector.Append(next.metadata(id))
		}
		size += len(next.stored)
	}
	if rows == 0 || r.err != nil {
		return nil, r.err
	}
	r.batch.Rows = types.All(rows)
	return &r.batch, nil
}

func (r *imageRows) Close() {
	r.stop()
	r.release()
	r.release = func() {}
}

func (i image) metadata(column catalog.ColumnID) types.Value {
	switch {
	case column == actionColumn && i.deleted:
		return types.Of("DELETE")
	case column == actionColumn:
		return types.Of("INSERT")
	case column == isUpdateColumn:
		return types.Of(i.update)
	}
	return types.Of(i.id)
}
