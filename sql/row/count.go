package row

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// sampleRows is how far a table is read to size it. Beyond, its bytes on disk are used.
const sampleRows = 1000

// EstimateCount guesses how many rows a table has. It reads outside any transaction,
// so that it adds nothing to a serializable read set.
func EstimateCount(store *storage.Store, table *catalog.Relation) (float64, error) {
	view := store.View()
	defer view.Release()
	rows, bytes := 0.0, 0.0
	iterator := view.Scan(table.Space(), kv.Span{}, kv.Forward)
	defer iterator.Close()
	for rows < sampleRows && iterator.Next() {
		rows, bytes = rows+1, bytes+float64(len(iterator.Record().Key)+len(iterator.Record().Value))
	}
	if err := iterator.Err(); err != nil || rows < sampleRows {
		return rows, err
	}
	onDisk, err := store.SpaceBytes(table.Space())
	// The bytes on disk give too few rows: they are compressed, and leave out those still in memory.
	counted := 10.0 * sampleRows
	if table.Statistics() != nil && table.Statistics().Rows >= sampleRows {
		counted = table.Statistics().Rows
	}
	return max(counted, float64(onDisk)/bytes*rows), err
}
