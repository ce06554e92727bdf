package changelog

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// logTable holds the logs that are on: those that the State tracks, and those that have a cursor.
type logTable map[kv.LogID]*logState

type logState struct {
	Coverage
	id      kv.LogID
	cursors int
	total   tally
	// retired lists the spaces that are kept for the log's readers, oldest first.
	retired []retiredSpace

	Chunker // of the commit being staged
}

type retiredSpace struct {
	position kv.Position
	space    kv.SpaceID
	micros   int64
}

func (r retiredSpace) key(log kv.LogID) []byte {
	return format.SystemKey(format.TagRetired, uint64(log), uint64(r.position), uint64(r.space))
}

func (lt *logTable) load(db *pebble.DB, cursors []Cursor) error {
	*lt = logTable{}
	lower, upper := []byte{format.TagLog}, []byte{format.TagLog + 1}
	err := format.Each(db, lower, upper, func(key, value []byte) (_ bool, err error) {
		l := &logState{id: kv.LogID(format.KeyPart(key, 0))}
		(*lt)[l.id] = l
		l.Coverage, err = decodeCoverage(value)
		return true, errors.Join(err, l.loadTotal(db), l.loadRetired(db))
	})
	for _, c := range cursors {
		l := (*lt)[c.Log]
		if l == nil {
			return errors.Join(err, fmt.Errorf("%w: cursor %q has no log", kv.ErrCorrupt, c.Name))
		}
		l.cursors++
	}
	return err
}

func (l *logState) loadTotal(db *pebble.DB) error {
	it, err := commitIterator(db, l.id, 0)
	if err != nil {
		return err
	}
	if it.Last() {
		var last commitRecord
		last, err = decodeCommitRecord(it.Key(), it.Value())
		l.total = last.earlier.plus(last.own)
	}
	return errors.Join(err, it.Close())
}

func (l *logState) loadRetired(db *pebble.DB) error {
	lower, upper := format.SystemKey(format.TagRetired, uint64(l.id)), format.SystemKey(format.TagRetired,
		uint64(l.id+1))
	return format.Each(db, lower, upper, func(key, value []byte) (bool, error) {
		d := format.Decoder{Rest: value}
		position, space := kv.Position(format.KeyPart(key, 1)), kv.SpaceID(format.KeyPart(key, 2))
		l.retired = append(l.retired, retiredSpace{position, space, int64(d.Uvarint())})
		return true, d.Err
	})
}
