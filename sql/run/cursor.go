package run

import (
	"bytes"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// PrepareCursor is [Frame.PrepareWithin] for a cursor that WHERE CURRENT OF may name: see [plan.Statement.Places].
func (f *Frame) PrepareCursor(outer *Statement, query *pg.Node) (*Statement, error) {
	return f.prepareInner(outer, Statement{inner: query, params: outer.params, simple: outer.simple, forCursor: true})
}

// ForCursor does the same for an embedded statement that has not been prepared.
func (st *Statement) ForCursor() { st.forCursor = true }

// CurrentRow implements bind.Resolver.
func (f *Frame) CurrentRow() plan.Request { return currentRow{} }

// currentRow reads the row that a cursor is on, as the statement sees it. Its argument is the cursor's name.
type currentRow struct{}

func (currentRow) Estimate() float64 { return 1 }

func (currentRow) Open(f *Frame, scan *plan.Foreign, args []types.Value) (plan.Batches, error) {
	switch {
	case f.runner.client == nil:
		return nil, pgerr.Unsupported("a cursor in background work")
	case args[0].IsNull():
		return nil, pgerr.New(pgerr.NullValueNotAllowed, "the cursor variable is null")
	}
	place, err := f.runner.client.CursorPlace(args[0].Text(), scan.Table)
	if err != nil {
		return nil, err
	}
	holderID, seen := row.ParseLocator(place)
	holder := f.Catalog().Relation(holderID)
	if holder == nil {
		return &oneBatch{}, nil
	}
	record, found, err := findAgain(f.snapshot, holder.Space(), seen)
	if !found || err != nil {
		return &oneBatch{}, err
	}
	return decodeRow(scan, holder, &record)
}

// findAgain reads a row anew. One that is no longer under its key may have moved, which takes a scan to tell.
func findAgain(snapshot *storage.Snapshot, space kv.SpaceID, seen kv.Record) (kv.Record, bool, error) {
	if record, found, err := snapshot.Get(space, seen.Key); err != nil || found && record.RowID == seen.RowID {
		return record, found, err
	}
	rows := snapshot.Scan(space, kv.Span{}, kv.Forward)
	defer rows.Close()
	for rows.Next() {
		if rows.Record().RowID == seen.RowID {
			return snapshot.Get(space, bytes.Clone(rows.Record().Key))
		}
	}
	return kv.Record{}, false, rows.Err()
}

// decodeRow gives a scan's columns, the last of which is the locator, from a row of its table or of a partition.
func decodeRow(scan *plan.Foreign, holder *catalog.Relation, record *kv.Record) (plan.Batches, error) {
	ids := []catalog.ColumnID{}
	for _, column := range scan.Columns[:len(scan.Columns)-1] {
		ids = append(ids, holder.Column(scan.Table.Columns[scan.Table.Position(column.ID)].Name).ID)
	}
	decoder, locator := row.NewDecoder(holder, ids), types.NewVector(types.Bytea)
	vectors := decoder.NewVectors()
	locator.Append(types.Of(decoder.Locator(record)))
	err := decoder.Append(vectors, record.Value)
	return &oneBatch{&types.Batch{Columns: append(vectors, locator), Rows: types.All(1)}}, err
}

type oneBatch struct{ batch *types.Batch }

func (b *oneBatch) Next() (batch *types.Batch, _ error) {
	batch, b.batch = b.batch, nil
	return batch, nil
}

func (*oneBatch) Close() {}
