package row

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// maxGuessValues makes a guess at a wide table read fewer rows.
const maxGuessValues = 32 * sampleRows

var guessSeed = maphash.MakeSeed()

// GuessDistinct stands in for the statistics of a table of about so many rows, and goes by its first
// ones. It leaves out a column that does not vary among those, and gives nil for a small table.
func GuessDistinct(store *storage.Store, table *catalog.Relation, rows float64) (map[catalog.ColumnID]float64, error) {
	if rows <= sampleRows {
		return nil, nil
	}
	columns := NewDecoder(table, nil).wanted
	hashes, err := hashFirstRows(store, table, columns)
	guesses := map[catalog.ColumnID]float64{}
	for i, column := range columns {
		sample := hashes[i]
		share, runs := float64(len(sample))/rows, len(slices.Compact(slices.Clone(sample)))
		slices.Sort(sample)
		switch distinct := len(slices.Compact(slices.Clone(sample))); {
		case distinct <= 1:
		case distinct == runs: // no value has come back, so they go with the key
			guesses[column.ID] = float64(distinct) / share
		default:
			guesses[column.ID] = ScaleDistinct(sample, share)
		}
	}
	return guesses, err
}

func hashFirstRows(store *storage.Store, table *catalog.Relation, columns []wanted) ([][]uint64, error) {
	view := store.View()
	defer view.Release()
	iterator := view.Scan(table.Space(), kv.Span{}, kv.Forward)
	defer iterator.Close()
	hashes := make([][]uint64, len(columns))
	for left := min(sampleRows, maxGuessValues/max(len(columns), 1)); left > 0 && iterator.Next(); left-- {
		fields := fieldReader{rest: iterator.Record().Value}
		for i, column := range columns {
			field, _ := fields.seek(column.Column) // a malformed row is for a scan to report
			hashes[i] = append(hashes[i], maphash.Bytes(guessSeed, field))
		}
	}
	return hashes, iterator.Err()
}

// ScaleDistinct estimates a column's distinct values from the sorted hashes of a share of its rows. Like
// Haas and Stokes, it goes by how many occur only once. The result is exact if the share is the whole.
func ScaleDistinct(hashes []uint64, share float64) float64 {
	var distinct, once float64
	for i, hash := range hashes {
		if i == 0 || hash != hashes[i-1] {
			distinct++
			if i+1 == len(hashes) || hash != hashes[i+1] {
				once++
			}
		}
	}
	if distinct == 0 {
		return 0
	}
	sampled := float64(len(hashes))
	return math.Round(sampled * distinct / (sampled - once + once*share))
}
