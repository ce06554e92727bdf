package storage

import (
	"errors"
	"slices"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/commit"
)

// ErrUndivided refuses a transaction that has been divided, and that has spilled or does more than write.
var ErrUndivided = errors.New("the transaction cannot be committed in parts")

// EndPart makes the writes so far a commit of their own to the change log, with its own position and id. All the parts
// still become durable and visible at once, and each key is stored only as the last of them leaves it. So a run of
// small transactions from elsewhere costs little more than one.
func (t *Txn) EndPart() {
	if end := t.writes.Count(); end > commit.EndOf(t.parts) {
		t.parts = append(t.parts, commit.Part{End: end, ID: t.store.ids[idTxn].take(1)})
	}
}

func (t *Txn) dropPartsAfter(end bulk.Seq) {
	t.parts = slices.DeleteFunc(t.parts, func(part commit.Part) bool { return part.End > end })
}

func (t *Txn) checkParts() error {
	if len(t.parts) > 0 && (t.writes.HasSpilled() || len(t.effects) > 0) {
		return ErrUndivided
	}
	return nil
}
