package format

import (
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/kv"
)

// Head is the last commit.
type Head struct {
	Position kv.Position
	Micros   int64
}

// Time is when the commit was made.
func (h Head) Time() time.Time { return time.UnixMicro(h.Micros) }

// ReadHead gives the zero Head for a store without commits.
func ReadHead(db *pebble.DB) (Head, error) {
	value, found, err := Get(db, SystemKey(TagHead))
	if !found {
		return Head{}, err
	}
	d := Decoder{Rest: value}
	head := Head{kv.Position(d.Uvarint()), int64(d.Uvarint())}
	return head, d.Err
}

// Save records the head in a batch.
func (h Head) Save(b *Batch) {
	b.Set(SystemKey(TagHead), AppendUvarints(b.Value[:0], uint64(h.Position), uint64(h.Micros)))
}

var errForeignStore = errors.New("it holds another program's data: choose an empty folder")

// ReadIdentity checks the format version and returns the store's identity. Only an empty store may lack one.
func ReadIdentity(db *pebble.DB) (identity [16]byte, found bool, err error) {
	value, found, err := Get(db, SystemKey(TagIdentity))
	if err != nil {
		return identity, false, err
	}
	if !found {
		return identity, false, Each(db, nil, nil, func(_, _ []byte) (bool, error) { return false, errForeignStore })
	}
	d := Decoder{Rest: value}
	if version := d.Uvarint(); version > Version {
		err = fmt.Errorf("it has format %d and this release reads up to %d: run a newer release", version, Version)
		return identity, false, err
	}
	stored := d.Bytes()
	if len(stored) != len(identity) {
		return identity, false, errForeignStore
	}
	return [16]byte(stored), true, nil
}

// EncodeIdentity gives the value of TagIdentity in this release's format.
func EncodeIdentity(identity [16]byte) []byte {
	return AppendBytes(AppendUvarints(nil, Version), identity[:])
}
