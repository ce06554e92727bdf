package storage

import (
	"errors"
	"math"
	"sync"

	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// idKind is part of the stored format.
type idKind uint8

const (
	idSpace idKind = iota
	idOID
	idRow
	idTxn
	idKinds
)

// FirstOID is the first id that NewOID gives out. As in PostgreSQL, those below are for built-in objects.
const FirstOID = 16384

var idSeries = [idKinds]struct{ first, block uint64 }{
	idSpace: {uint64(kv.FirstSpace), 64},
	idOID:   {FirstOID, 256},
	idRow:   {1, 1 << 16},
	idTxn:   {1, 1 << 12},
}

// allocator gives out ids that are never reused. It reserves them in blocks with unsynced writes: the write-ahead log
// is in order, so any commit that stores an id also makes its reservation durable.
type allocator struct {
	mu          sync.Mutex
	folder      *disk.Folder
	kind        idKind
	next, limit uint64
}

func (a *allocator) key() []byte { return format.SystemKey(format.TagAllocator, uint64(a.kind)) }

func (a *allocator) load(folder *disk.Folder, kind idKind) error {
	a.folder, a.kind, a.next = folder, kind, idSeries[kind].first
	value, found, err := format.Get(folder.DB, a.key())
	if !found {
		return err
	}
	d := format.Decoder{Rest: value}
	a.next = d.Uvarint()
	return d.Err
}

func (a *allocator) take(n uint64) uint64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.next+n > a.limit {
		limit := a.next + n + idSeries[a.kind].block
		a.folder.WriteUnsynced(a.key(), format.AppendUvarints(nil, limit))
		a.limit = limit
	}
	a.next += n
	return a.next - n
}

// NewSpace returns an unused space id. Within a transaction, prefer [Txn.NewSpace].
func (s *Store) NewSpace() kv.SpaceID { return kv.SpaceID(s.ids[idSpace].take(1)) }

// NewOID returns an unused object id.
func (s *Store) NewOID() (uint32, error) {
	oid := s.ids[idOID].take(1)
	if oid > math.MaxUint32 {
		return 0, errors.New("every object id has been used")
	}
	return uint32(oid), nil
}

// NewRowIDs returns the first of n unused row ids. Ids rise, so rows keyed by them stay in the order inserted.
func (s *Store) NewRowIDs(n int) uint64 { return s.ids[idRow].take(uint64(n)) }
