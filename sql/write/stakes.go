package write

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// Stakes are the keys that open transactions have written under exclusion constraints. A transaction's writes are
// its own until it commits, so this is how two that conflict meet: the later waits for the lock that goes with the
// earlier one's stake. A stake whose lock is free, after a rollback, holds nobody up. It is safe for concurrent use.
type Stakes struct {
	mu     sync.Mutex
	groups map[stakeGroup]map[*Deferred][]stake
	serial uint64
}

type stakeGroup struct {
	space kv.SpaceID
	key   string
}

type stake struct {
	tag    lock.Tag
	values []types.Value
}

// staked is a transaction's share of the stakes.
type staked struct {
	groups []stakeGroup
	bytes  int
}

// A transaction that has maxStakedBytes locks whole groups instead, which also bounds what others must test.
const stakeBytes, maxStakedBytes = 256, 1 << 20

func (s *Stakes) newTag(space kv.SpaceID) lock.Tag {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	return lock.Key(uint64(space), binary.BigEndian.AppendUint64([]byte{0}, s.serial)) // no group starts with zero
}

// add returns the stakes that others had in the group before this one.
func (s *Stakes) add(owner *Deferred, group stakeGroup, own stake) (earlier [][]stake) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups == nil {
		s.groups = map[stakeGroup]map[*Deferred][]stake{}
	}
	if s.groups[group] == nil {
		s.groups[group] = map[*Deferred][]stake{}
	}
	byOwner := s.groups[group]
	for other, stakes := range byOwner {
		if other != owner {
			earlier = append(earlier, stakes)
		}
	}
	if byOwner[owner] == nil {
		owner.staked.groups = append(owner.staked.groups, group)
	}
	byOwner[owner] = append(byOwner[owner], own)
	return earlier
}

func (s *Stakes) withdraw(owner *Deferred) {
	if len(owner.staked.groups) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, group := range owner.staked.groups {
		if delete(s.groups[group], owner); len(s.groups[group]) == 0 {
			delete(s.groups, group)
		}
	}
}

// stake makes later writers of keys that conflict with x.fresh wait for this transaction, and waits for earlier ones.
func (w *Writer) stake(x *index, values []types.Value) error {
	owner, key := w.env.Deferred(), x.excludes.group
	owner.staked.bytes += stakeBytes + len(x.fresh.key)
	for _, value := range values {
		owner.staked.bytes += value.Bytes()
	}
	if len(values) == 0 || owner.staked.bytes > maxStakedBytes {
		return w.txn().Lock(w.ctx(), lock.Key(uint64(x.space), key), lock.Exclusive, lock.Block)
	}
	own := stake{owner.stakes.newTag(x.space), values}
	if err := w.txn().Lock(w.ctx(), lock.Key(uint64(x.space), key), lock.Share, lock.Block); err != nil {
		return err
	}
	if err := w.txn().Lock(w.ctx(), own.tag, lock.Exclusive, lock.Block); err != nil {
		return err
	}
	for _, other := range slices.Concat(owner.stakes.add(owner, stakeGroup{x.space, string(key)}, own)...) {
		conflicts, err := x.excludes.conflict(values, other.values)
		if conflicts {
			err = w.pass(other.tag, lock.Share)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
