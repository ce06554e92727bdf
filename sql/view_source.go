package sql

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// viewSource serves the registry's views as the tables of [catalog.SystemEngine].
type viewSource map[catalog.OID]*plug.View

func newViewSource(views []plug.View) viewSource {
	source := viewSource{}
	for i, view := range views {
		source[catalog.SystemViewID(view.Schema, view.Name, view.ID)] = &views[i]
	}
	return source
}

func (v viewSource) Scan(table *catalog.Relation) (plug.Request, error) {
	if view := v[table.ID]; view != nil {
		return viewScan{view}, nil
	}
	return nil, pgerr.New(pgerr.UndefinedTable, `relation "%s" does not exist`, table.Name)
}

type viewScan struct{ view *plug.View }

func (viewScan) Estimate() float64 { return 100 }

// Open computes all the rows at once, so that they are of one moment.
func (v viewScan) Open(session plug.Session, scan *plan.Foreign, _ []types.Value) (plug.Rows, error) {
	var batches batchList
	err := v.view.Rows(session, func(row ...types.Value) {
		if len(batches) == 0 || len(batches[len(batches)-1].Rows) == types.BatchSize {
			batches = append(batches, emptyBatch(scan.Columns))
		}
		batch := batches[len(batches)-1]
		for i, column := range scan.Columns {
			batch.Columns[i].Append(row[column.ID-1])
		}
		batch.Rows = types.All(len(batch.Rows) + 1)
	})
	return &batches, err
}

func emptyBatch(columns []*plan.Column) *types.Batch {
	batch := &types.Batch{Columns: make([]*types.Vector, len(columns))}
	for i, column := range columns {
		batch.Columns[i] = types.NewVector(column.T)
	}
	return batch
}

// batchList is [plug.Rows] that are already computed.
type batchList []*types.Batch

func (l *batchList) Next() (batch *types.Batch, _ error) {
	if len(*l) > 0 {
		batch, *l = (*l)[0], (*l)[1:]
	}
	return batch, nil
}

func (l *batchList) Close() { *l = nil }
