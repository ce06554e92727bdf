package upkeep

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// progressSpace holds each target's progress, under its OID.
const progressSpace kv.SpaceID = 8

// progress is stored by each step. Only a transaction that has locked the target may change it.
type progress struct {
	Signature string `json:"signature"`
	// Logs each have a cursor, which keeps what comes after Position.
	Logs []kv.LogID `json:"logs,omitempty"`
	// Position is the last commit that has been handled. It is zero until a step has read the tables.
	Position  kv.Position `json:"position,omitempty"`
	Published time.Time   `json:"published,omitzero"`
	// State is what the circuit remembers. It is zero while the query is computed whole.
	State kv.SpaceID `json:"state,omitempty"`
	Load  *load      `json:"load,omitempty"`
}

// load is how far a load has got.
type load struct {
	// Staged holds the result so far, keyed as the target is.
	Staged kv.SpaceID `json:"staged"`
	Rows   int64      `json:"rows"`
	// Table counts the tables that have been scanned, and Next is the key at which the next goes on.
	Table int    `json:"table"`
	Next  []byte `json:"next,omitempty"`
}

func progressKey(target catalog.OID) []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(target))
}

func cursorName(target catalog.OID, log kv.LogID) string {
	return fmt.Sprintf("upkeep/%d/%d", target, log)
}

// readProgress gives the zero progress before the first step.
func readProgress(reader kv.Reader, target catalog.OID) (p progress, err error) {
	record, found, err := reader.Get(progressSpace, progressKey(target))
	if found && json.Unmarshal(record.Value, &p) != nil {
		err = pgerr.New(pgerr.DataCorrupted, "the stored progress of relation %d is malformed", target)
	}
	return p, err
}

func (p *progress) save(txn *storage.Txn, target catalog.OID) error {
	for _, log := range p.Logs {
		if p.Position != 0 {
			txn.MoveCursor(cursorName(target, log), changelog.After(p.Position), nil)
		}
	}
	stored, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return txn.Put(progressSpace, progressKey(target), stored)
}

// follow leaves cursors on just these logs.
func (p *progress) follow(txn *storage.Txn, target catalog.OID, logs []kv.LogID) {
	for _, log := range p.Logs {
		if !slices.Contains(logs, log) {
			txn.DropCursor(cursorName(target, log))
		}
	}
	for _, log := range logs {
		if !slices.Contains(p.Logs, log) {
			txn.CreateCursor(cursorName(target, log), log, nil)
		}
	}
	p.Logs = logs
}

// forget gives back the spaces of the circuit and of any load.
func (p *progress) forget(txn *storage.Txn) {
	if p.State != 0 {
		txn.RetireSpace(p.State, 0)
	}
	if p.Load != nil {
		txn.RetireSpace(p.Load.Staged, 0)
	}
	p.State, p.Load = 0, nil
}

// Release lets go of all that a target's upkeep holds, and leaves its rows as they are. The same
// transaction must end or replace the job that keeps it up.
func Release(env Env, target catalog.OID) error {
	if err := env.LockTable(target, lock.Exclusive); err != nil {
		return err
	}
	txn := env.Txn()
	p, err := readProgress(txn.Latest(), target)
	if err != nil {
		return err
	}
	p.follow(txn, target, nil)
	p.forget(txn)
	return txn.Delete(progressSpace, progressKey(target))
}
