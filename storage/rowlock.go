package storage

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/storage/lock"
)

// RowStatus says what had become of a row by the time that it was locked.
type RowStatus uint8

const (
	// RowUnchanged is the version that the statement saw.
	RowUnchanged RowStatus = iota
	// RowUpdated has been changed by a transaction that committed since. Conditions on it need checking again.
	RowUpdated
	// RowDeleted has been deleted by such a transaction.
	RowDeleted
	// RowRewritten has been changed by the present statement.
	RowRewritten
	// RowRemoved has been deleted by the present statement, or moved to another key.
	RowRemoved
)

// LockRow locks the row that the statement saw as seen (whose Value is not needed), and returns its newest version,
// following it if its key has changed. Above ReadCommitted, RowUpdated and RowDeleted come as errors instead.
func (t *Txn) LockRow(ctx context.Context, space SpaceID, seen *Record, mode lock.Mode, wait lock.Wait) (Record, RowStatus, error) {
	rec, status, err := t.LockNewest(ctx, space, seen, mode, wait)
	if err == nil && t.isolation != ReadCommitted {
		switch status {
		case RowUpdated:
			err = ErrConcurrentUpdate
		case RowDeleted:
			err = ErrConcurrentDelete
		}
	}
	return rec, status, err
}

// LockNewest is LockRow as ReadCommitted has it, whatever the isolation level.
func (t *Txn) LockNewest(ctx context.Context, space SpaceID, seen *Record, mode lock.Mode, wait lock.Wait) (Record, RowStatus, error) {
	t.view() // holding a view keeps the forwarding notes made after it
	if err := t.LockRowID(ctx, space, seen.RowID, mode, wait); err != nil {
		return Record{}, 0, err
	}
	view := t.store.View()
	defer view.Release()
	rec, status, err := t.newest(view, space, seen.Key, seen)
	if err != nil || status != RowDeleted {
		return rec, status, err
	}
	if key, moved := t.store.notes.forwardedTo(space, seen.RowID); moved {
		return t.newest(view, space, key, seen)
	}
	return rec, status, nil
}

// LockRowID locks a row without reading it.
func (t *Txn) LockRowID(ctx context.Context, space SpaceID, rowID uint64, mode lock.Mode, wait lock.Wait) error {
	if sb := t.writesTo(space); sb != nil && sb.private {
		return nil
	}
	return t.Lock(ctx, lock.Tag{Kind: lock.KindRow, A: uint64(space), B: rowID}, mode, wait)
}

// newest looks for the row under one key.
func (t *Txn) newest(view *View, space SpaceID, key []byte, seen *Record) (Record, RowStatus, error) {
	if sb := t.writesTo(space); sb != nil {
		switch own, err := t.ownWrite(sb, key, allWrites); {
		case err != nil:
			return Record{}, 0, err
		case own.seq == 0:
		case own.deleted || own.RowID != seen.RowID:
			return Record{}, RowRemoved, nil
		case own.seq > t.current.horizon:
			return own.Record, RowRewritten, nil
		default:
			return own.Record, RowUnchanged, nil
		}
	}
	rec, found, err := view.Get(space, key)
	switch {
	case !found || rec.RowID != seen.RowID:
		return Record{}, RowDeleted, err
	case rec.Writer != seen.Writer:
		return rec, RowUpdated, nil
	}
	return rec, RowUnchanged, nil
}

const (
	// escalateEvery is how many keys of one space a transaction locks between attempts to lock them all at once.
	escalateEvery = 1 << 15
	// insistAfter is the count from which such an attempt waits for the other writers, since each lock takes memory.
	insistAfter = 1 << 19
)

// keyClaims is the state of a transaction's key locks in one space.
type keyClaims struct {
	count int
	// all is set once it has the whole space, whose stored keys then cannot change; last is the greatest of them.
	all  bool
	last []byte
	// entered and escalated are the marks just after it announced itself in the space, and took the whole of it.
	entered, escalated lock.Mark
}

// releaseTo forgets what rested on the locks taken after a mark.
func (c *keyClaims) releaseTo(mark lock.Mark) {
	if mark < c.entered {
		*c = keyClaims{}
	} else if mark < c.escalated {
		c.all, c.last, c.escalated = false, nil, 0
	}
}

// LockKey locks a unique key, present or not, against others who would add or remove it. A transaction that locks
// very many keys of a space takes the whole space when nobody else is writing to it, so that a bulk load needs no
// lock for each row.
func (t *Txn) LockKey(ctx context.Context, space SpaceID, key []byte) error {
	sb := t.buffer().space(space)
	if sb.private || sb.claims.all {
		return nil
	}
	whole := keySpaceTag(space)
	if sb.claims.count == 0 {
		if err := t.Lock(ctx, whole, lock.RowExclusive, lock.Block); err != nil {
			return err
		}
		sb.claims.entered = t.owner.Mark()
	}
	if sb.claims.count++; sb.claims.count%escalateEvery == 0 {
		wait := lock.NoWait
		if sb.claims.count >= insistAfter {
			wait = lock.Block
		}
		// Of two loads that wait for each other, one goes on key by key.
		switch err := t.Lock(ctx, whole, lock.Exclusive, wait); {
		case err == nil:
			return t.claimAll(sb)
		case !errors.Is(err, lock.ErrNotAvailable) && !errors.Is(err, lock.ErrDeadlock):
			return err
		}
	}
	return t.Lock(ctx, lock.Key(uint64(space), key), lock.Exclusive, lock.Block)
}

func keySpaceTag(space SpaceID) lock.Tag { return lock.Tag{Kind: lock.KindKeySpace, A: uint64(space)} }

// tryClaimAll locks all the keys of a space, unless that would mean waiting.
func (t *Txn) tryClaimAll(ctx context.Context, space SpaceID) (claimed bool, err error) {
	sb := t.buffer().space(space)
	if sb.private || sb.claims.all {
		return true, nil
	}
	if err = t.Lock(ctx, keySpaceTag(space), lock.Exclusive, lock.NoWait); err == nil {
		err = t.claimAll(sb)
	} else if errors.Is(err, lock.ErrNotAvailable) {
		err = nil
	}
	return sb.claims.all, err
}

func (t *Txn) claimAll(sb *spaceBuffer) error {
	view := t.store.View()
	defer view.Release()
	it := view.Scan(sb.id, Span{}, Reverse)
	defer it.Close()
	if it.Next() {
		sb.claims.last = slices.Clone(it.Record().Key)
	}
	sb.claims.all, sb.claims.escalated = it.Err() == nil, t.owner.Mark()
	return it.Err()
}

// ClaimKey locks a unique key and returns what it holds in the newest state, if anything. Every writer that adds a
// key to the space must claim it, and every one that removes a key must lock it.
func (t *Txn) ClaimKey(ctx context.Context, space SpaceID, key []byte) (rec Record, taken bool, err error) {
	if err := t.LockKey(ctx, space, key); err != nil {
		return Record{}, false, err
	}
	sb := t.buf.spaces[space]
	sb.unique = true
	if own, err := t.ownWrite(sb, key, allWrites); own.seq != 0 || err != nil {
		return own.Record, own.present(), err
	}
	if sb.private || sb.claims.all && bytes.Compare(key, sb.claims.last) > 0 {
		return Record{}, false, nil
	}
	view := t.store.View()
	defer view.Release()
	return view.Get(space, key)
}
