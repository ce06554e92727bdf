package statistics

import (
	"context"
	"hash/maphash"
	"math/rand/v2"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/kv"
)

// A sample has up to maxSampleRows rows, and fewer if they are so wide that they would exceed maxSampleValues.
const (
	maxSampleRows   = 30_000
	maxSampleValues = 4 << 20
)

// measure counts a table's rows, and estimates the statistics of some columns from a sample.
func measure(
	c command.Command, table *catalog.Relation, columns []catalog.ColumnID, statistics *catalog.Statistics,
) error {
	s := newSample(len(columns))
	c.Txn().BeginStatement()
	for _, leaf := range c.Catalog().Leaves(table) {
		own := []catalog.ColumnID{}
		for _, name := range command.ColumnNames(table, columns) {
			own = append(own, leaf.Column(name).ID)
		}
		if err := s.read(c, leaf, own); err != nil {
			return err
		}
	}
	statistics.Rows = float64(s.rows)
	for i, id := range columns {
		statistics.Columns[id] = s.estimate(i)
	}
	return nil
}

func (s *sample) read(c command.Command, table *catalog.Relation, columns []catalog.ColumnID) error {
	decoder := row.NewDecoder(table, columns)
	values := decoder.NewVectors()
	it := c.Txn().Scan(table.Space(), kv.Span{}, kv.Forward)
	defer it.Close()
	for it.Next() {
		if s.rows%types.BatchSize == 0 && c.Context().Err() != nil {
			return context.Cause(c.Context())
		}
		if place, taken := s.next(); taken {
			for _, v := range values {
				v.Reset(1)
			}
			if err := decoder.Load(values, 0, it.Record().Value); err != nil {
				return err
			}
			s.put(place, values)
		}
	}
	return write.Error(it.Err())
}

// sample is a uniform choice among the rows seen so far. It keeps a hash of each value.
type sample struct {
	rows, size int
	hashes     [][]uint64 // by column
	// random has a fixed seed, so that the same rows lead to the same plans.
	random *rand.Rand
	stored []byte
}

const nullHash = 0

var sampleSeed = maphash.MakeSeed()

func newSample(columns int) *sample {
	size := min(maxSampleRows, maxSampleValues/max(columns, 1))
	return &sample{size: size, hashes: make([][]uint64, columns), random: rand.New(rand.NewPCG(0, 0))}
}

// next counts a row, and says which place in the sample it takes, if any.
func (s *sample) next() (place int, taken bool) {
	s.rows++
	if s.rows <= s.size {
		return s.rows - 1, true
	}
	place = s.random.IntN(s.rows)
	return place, place < s.size
}

// put takes the row at position zero of some vectors.
func (s *sample) put(place int, values []*types.Vector) {
	for i, v := range values {
		if place == len(s.hashes[i]) {
			s.hashes[i] = append(s.hashes[i], nullHash)
		}
		s.hashes[i][place] = nullHash
		if !v.Nulls[0] {
			s.stored = v.AppendStored(s.stored[:0], 0)
			s.hashes[i][place] = maphash.Bytes(sampleSeed, s.stored) | 1
		}
	}
}

func (s *sample) estimate(column int) catalog.ColumnStatistics {
	hashes := s.hashes[column]
	slices.Sort(hashes)
	nulls, _ := slices.BinarySearch(hashes, nullHash+1)
	return catalog.ColumnStatistics{
		Distinct:  row.ScaleDistinct(hashes[nulls:], float64(len(hashes))/float64(s.rows)),
		NullShare: float64(nulls) / float64(max(len(hashes), 1)),
	}
}
