package watch

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// hashLen bytes of a SHA-256 tell apart the rows that share a digest.
const hashLen = 16

// target is the [upkeep.Target] of a watcher. It keeps the result so that a reload, as after a replaced view,
// sends only what differs.
type target struct {
	*watcher
	frame       *run.Frame
	shape       *catalog.Relation
	shapeNumber byte
	appender    appender
}

func (w *watcher) newTarget(f *run.Frame, query *plan.Statement) (upkeep.Target, error) {
	all, err := w.shapes.Load().with(shapeOf(query.Columns))
	if err != nil {
		return nil, err
	}
	w.shapes.Store(&all)
	return &target{watcher: w, frame: f, shape: all[len(all)-1], shapeNumber: byte(len(all) - 1)}, nil
}

func (t *target) Exact() bool { return true }

func (t *target) Encode(key, stored []byte, columns []*types.Vector, i int) (_, _ []byte) {
	start := len(stored)
	stored = row.Append(stored, t.shape, columns[:len(t.shape.Columns)], i)
	return row.AppendDigest(append(key, t.shapeNumber), columns[:len(t.shape.Columns)], i, stored[start:]), stored
}

func (t *target) EachRow(visit func(key, row []byte) error) error {
	rows := t.frame.Txn().Latest().Scan(t.space, kv.PrefixSpan([]byte{rowTag}), kv.Forward)
	defer rows.Close()
	for rows.Next() {
		record := rows.Record()
		copies, n := binary.Varint(record.Value)
		for range copies {
			if err := visit(record.Key[1:len(record.Key)-hashLen], record.Value[n:]); err != nil {
				return err
			}
		}
	}
	return rows.Err()
}

// Apply queues the rows that go before those that come, so that a client can keep them by key.
func (t *target) Apply(round upkeep.Round, difference *delta.Difference) error {
	txn := t.frame.Txn()
	stored, err := readEnds(txn.Latest(), t.space)
	if err != nil {
		return err
	}
	t.appender = appender{txn: txn, space: t.space, ends: stored, position: round.Position, open: t.appender.open[:0]}
	for _, sign := range []int64{-1, 1} {
		if round.Initial && sign < 0 || !difference.Has(sign) {
			continue
		}
		for change, err := range difference.All() {
			if err == nil && change.Weight*sign > 0 {
				err = t.take(change, round.Initial)
			}
			if err != nil {
				return err
			}
		}
	}
	return t.appender.finish(t.read.Load())
}

func (t *target) take(change delta.Change, initial bool) error {
	if err := t.count(change, initial); err != nil || initial && !t.snapshot {
		return err
	}
	return t.appender.add(change.Key[0], change.Weight, change.Row)
}

// count adds a change to the result, which is known to lack the row if it is new.
func (t *target) count(change delta.Change, isNew bool) error {
	txn, hash, copies := t.frame.Txn(), sha256.Sum256(change.Row), change.Weight
	key := slices.Concat([]byte{rowTag}, change.Key, hash[:hashLen])
	if !isNew {
		record, _, err := txn.Latest().Get(t.space, key)
		if err != nil {
			return err
		}
		before, _ := binary.Varint(record.Value)
		copies += before
	}
	switch {
	case copies < 0:
		return errMalformed
	case copies == 0:
		return txn.Delete(t.space, key)
	}
	return txn.Put(t.space, key, append(binary.AppendVarint(nil, copies), change.Row...))
}
