package storage

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/storage/writeset"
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
func (t *Txn) LockRow(
	ctx context.Context, space kv.SpaceID, seen *kv.Record, mode lock.Mode, wait lock.Wait,
) (kv.Record, RowStatus, error) {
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
func (t *Txn) LockNewest(
	ctx context.Context, space kv.SpaceID, seen *kv.Record, mode lock.Mode, wait lock.Wait,
) (kv.Record, RowStatus, error) {
	t.view() // holding a view keeps the forwarding notes made after it
	if err := t.LockRowID(ctx, space, seen.RowID, mode, wait); err != nil {
		return kv.Record{}, 0, err
	}
	view := t.store.View()
	defer view.Release()
	rec, status, err := t.newest(view, space, seen.Key, seen)
	if err != nil || status != RowDeleted {
		return rec, status, err
	}
	key, moved, err := t.store.committer.Notes.ForwardedTo(writeset.RowAddress{Space: space, RowID: seen.RowID})
	if moved && len(key) == 0 {
		return rec, status, ErrConcurrentUpdate // to another space
	}
	if moved {
		rec, status, err = t.newest(view, space, key, seen)
	}
	if err == nil && status == RowDeleted && t.store.committer.Notes.ForgotAfter(t.oldestSeen()) {
		err = ErrConcurrentUpdate // it may only have moved
	}
	return rec, status, err
}

// LockRowID locks a row without reading it.
func (t *Txn) LockRowID(ctx context.Context, space kv.SpaceID, rowID uint64, mode lock.Mode, wait lock.Wait) error {
	if sb := t.writes.Touched(space); sb != nil && sb.Private {
		return nil
	}
	return t.Lock(ctx, lock.Tag{Kind: lock.KindRow, A: uint64(space), B: rowID}, mode, wait)
}

// newest looks for the row under one key.
func (t *Txn) newest(view *View, space kv.SpaceID, key []byte, seen *kv.Record) (kv.Record, RowStatus, error) {
	if sb := t.writes.Touched(space); sb != nil {
		switch own, err := t.writes.Find(sb, key, bulk.AllWrites); {
		case err != nil:
			return kv.Record{}, 0, err
		case own.Seq == 0:
		case own.Deleted || own.RowID != seen.RowID:
			return kv.Record{}, RowRemoved, nil
		case own.Seq > t.current.horizon:
			return own.Record, RowRewritten, nil
		default:
			return own.Record, RowUnchanged, nil
		}
	}
	rec, found, err := view.Get(space, key)
	switch {
	case !found || rec.RowID != seen.RowID:
		return kv.Record{}, RowDeleted, err
	case rec.Writer != seen.Writer:
		return rec, RowUpdated, nil
	}
	return rec, RowUnchanged, nil
}

// escalateEvery is how many keys of one space a transaction locks between attempts to lock them all at once.
const escalateEvery = 1 << 15

// LockKey locks a unique key, present or not, against others who would add or remove it. A transaction that locks
// very many keys of a space takes the whole space when nobody else is writing to it, so that a bulk load need
// neither lock nor look up each key.
func (t *Txn) LockKey(ctx context.Context, space kv.SpaceID, key []byte) error {
	sb := t.writeSet().Space(space)
	if sb.Private || sb.Claims.All {
		return nil
	}
	whole := keySpaceTag(space)
	if sb.Claims.Count == 0 {
		if err := t.Lock(ctx, whole, lock.RowExclusive, lock.Block); err != nil {
			return err
		}
		sb.Claims.Entered = t.owner.Taken()
	}
	sb.Claims.Count++
	if sb.Claims.Count%escalateEvery == 0 {
		if claimed, err := t.tryClaimAll(ctx, space); claimed || err != nil {
			return err
		}
	}
	return t.Lock(ctx, lock.Key(uint64(space), key), lock.Exclusive, lock.Block)
}

func keySpaceTag(space kv.SpaceID) lock.Tag {
	return lock.Tag{Kind: lock.KindKeySpace, A: uint64(space)}
}

// tryClaimAll locks all the keys of a space, unless that would mean waiting.
func (t *Txn) tryClaimAll(ctx context.Context, space kv.SpaceID) (claimed bool, err error) {
	sb := t.writeSet().Space(space)
	if sb.Private || sb.Claims.All {
		return true, nil
	}
	err = t.Lock(ctx, keySpaceTag(space), lock.Exclusive, lock.NoWait)
	if err == nil {
		err = t.claimAll(sb)
	} else if errors.Is(err, lock.ErrNotAvailable) {
		err = nil
	}
	return sb.Claims.All, err
}

func (t *Txn) claimAll(sb *writeset.Space) error {
	view := t.store.View()
	defer view.Release()
	it := view.Scan(sb.ID, kv.Span{}, kv.Reverse)
	defer it.Close()
	if it.Next() {
		sb.Claims.Last = slices.Clone(it.Record().Key)
	}
	sb.Claims.All, sb.Claims.Escalated = it.Err() == nil, t.owner.Taken()
	return it.Err()
}

// ClaimKey locks a unique key and returns what it holds in the newest state, if anything. Every writer that adds a
// key to the space must claim it, and every one that removes a key must lock it.
func (t *Txn) ClaimKey(ctx context.Context, space kv.SpaceID, key []byte) (rec kv.Record, taken bool, err error) {
	if err := t.LockKey(ctx, space, key); err != nil {
		return kv.Record{}, false, err
	}
	sb := t.writes.Space(space)
	if own, err := t.writes.Find(sb, key, bulk.AllWrites); own.Seq != 0 || err != nil {
		return own.Record, own.Present(), err
	}
	if sb.Private || sb.Claims.All && bytes.Compare(key, sb.Claims.Last) > 0 {
		return kv.Record{}, false, nil
	}
	view := t.store.View()
	defer view.Release()
	return view.Get(space, key)
}
