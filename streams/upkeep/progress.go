package upkeep

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta"
)

// recordSpace holds each target's progress, editions and definitions, as JSON. docs/storage-format.md has the keys.
const recordSpace kv.SpaceID = 8

const editionTag, definitionTag = "\xffe", "\xffd"

// progress is stored by each step. Only a transaction that has locked the target may change it.
type progress struct {
	// Published is when the last step that brought the target up to a commit began, and Shown is that commit.
	Published time.Time   `json:"published,omitzero"`
	Shown     kv.Position `json:"shown,omitempty"`
	// Initial says that the round of the Spec's Baseline is still to come. From and Skips are the Spec's too.
	Initial bool        `json:"initial,omitempty"`
	From    kv.Position `json:"from,omitempty"`
	Skips   uint64      `json:"skips,omitempty"`
	// Failure is why the target could not be brought up to the last round.
	Failure *failure `json:"failure,omitempty"`
	// Unshown is the time of the oldest change that has left the logs and has not reached the target, or zero.
	Unshown time.Time `json:"unshown,omitzero"`

	work
	format1
}

// work is how far the keeper has got with an edition.
type work struct {
	// Edition is zero until a step has begun one. Finished says that it has been followed to its end.
	Edition  uint32 `json:"edition,omitempty"`
	Finished bool   `json:"finished,omitempty"`
	// Commit is the last one that has been fed, or only begun if the round is Unfinished. Clock is the time fed.
	Commit     kv.Position `json:"commit,omitempty"`
	Unfinished bool        `json:"unfinished,omitempty"`
	Clock      time.Time   `json:"clock,omitzero"`
	// Due is when the passing of time calls for a step, or zero.
	Due time.Time `json:"due,omitzero"`
	// Places match the edition's tables.
	Places []place `json:"places,omitempty"`
	// Scan is nil once the load has fed all rows.
	Scan *scan `json:"scan,omitempty"`

	// Circuit sums up the circuit that State is for.
	Circuit string        `json:"circuit,omitempty"`
	State   delta.State   `json:"circuit_state,omitzero"`
	Pending delta.Pending `json:"pending,omitzero"`
}

// place is where the reading of a log goes on. If a TRUNCATE is there, its rows before Key have been fed.
type place struct {
	At  changelog.Offset `json:"at"`
	Key []byte           `json:"key,omitempty"`
}

// scan has fed some tables, and the rows of the next that come before a key.
type scan struct {
	Table int    `json:"table"`
	Key   []byte `json:"key,omitempty"`
}

type failure struct {
	Code    pgerr.Code `json:"code"`
	Message string     `json:"message"`
}

func (f *failure) asError() error {
	if f == nil {
		return nil
	}
	return pgerr.New(f.Code, "%s", f.Message)
}

// withhold notes that the target has yet to show a change of some time.
func (p *progress) withhold(changed time.Time) {
	if p.Unshown.IsZero() || changed.Before(p.Unshown) {
		p.Unshown = changed
	}
}

// forget gives back the spaces of the work on an edition.
func (w *work) forget(txn *storage.Txn) {
	retire(txn, w.State.Space, w.Pending.Space)
	*w = work{}
}

func retire(txn *storage.Txn, spaces ...kv.SpaceID) {
	for _, space := range spaces {
		if space != 0 {
			txn.RetireSpace(space, 0)
		}
	}
}

// format1 is what a target holds in storage format 1, which has no editions. Its first edition starts with a load.
type format1 struct {
	Logs         []kv.LogID `json:"logs,omitempty"`
	CircuitSpace kv.SpaceID `json:"state,omitempty"`
	Load         struct {
		Staged kv.SpaceID `json:"staged"`
	} `json:"load,omitzero"`
}

func (f format1) release(txn *storage.Txn, id catalog.OID) {
	for _, log := range f.Logs {
		txn.DropCursor(fmt.Sprintf("upkeep/%d/%d", id, log))
	}
	retire(txn, f.CircuitSpace, f.Load.Staged)
}

func progressKey(id catalog.OID) []byte { return binary.BigEndian.AppendUint32(nil, uint32(id)) }

func (e *edition) key(tag string) []byte {
	return binary.BigEndian.AppendUint32(append([]byte(tag), progressKey(e.ID)...), e.Number)
}

func writeRecord[R any](txn *storage.Txn, key []byte, record R) error {
	stored, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return txn.Put(recordSpace, key, stored)
}

func decodeRecord[R any](stored []byte) (record R, err error) {
	if err := json.Unmarshal(stored, &record); err != nil {
		return record, pgerr.New(pgerr.DataCorrupted, "the stored progress of a live query is malformed: %v", err)
	}
	return record, nil
}

// readRecord gives the zero record for a key that is absent.
func readRecord[R any](reader kv.Reader, key []byte) (record R, _ error) {
	stored, found, err := reader.Get(recordSpace, key)
	if !found {
		return record, err
	}
	return decodeRecord[R](stored.Value)
}

func readProgress(reader kv.Reader, id catalog.OID) (progress, error) {
	return readRecord[progress](reader, progressKey(id))
}

func readDefinition(reader kv.Reader, e *edition) (definition, error) {
	return readRecord[definition](reader, e.key(definitionTag))
}

// readEditions lists a target's editions, oldest first.
func readEditions(reader kv.Reader, id catalog.OID) ([]*edition, error) {
	return scanEditions(reader, append([]byte(editionTag), progressKey(id)...))
}

func readAllEditions(reader kv.Reader) ([]*edition, error) {
	return scanEditions(reader, []byte(editionTag))
}

func scanEditions(reader kv.Reader, prefix []byte) (editions []*edition, _ error) {
	records := reader.Scan(recordSpace, kv.PrefixSpan(prefix), kv.Forward)
	defer records.Close()
	for records.Next() {
		e, err := decodeRecord[*edition](records.Record().Value)
		if err != nil {
			return nil, err
		}
		editions = append(editions, e)
	}
	return editions, records.Err()
}
