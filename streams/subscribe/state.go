package subscribe

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// stateSpace holds each subscription's progress under its OID, and each member under that and its own.
const stateSpace kv.SpaceID = 12

// progress is how far a subscription has got.
type progress struct {
	// Position is empty until the source has been established. MakeSlot and TopicStart say how to do that.
	Position   string `json:"position,omitempty"`
	MakeSlot   bool   `json:"make_slot,omitempty"`
	TopicStart string `json:"start,omitempty"`
	// Unlisted is what CREATE left undone for want of a connection.
	Unlisted *request `json:"unlisted,omitempty"`
	// Saved is when the position was last stored.
	Saved time.Time `json:"saved,omitzero"`
	// Skip is the transaction, or the record, to leave out.
	Skip string `json:"skip,omitempty"`
	// Halt is why the whole subscription has stopped. Lost says that only RESYNC will help.
	Halt string `json:"halt,omitempty"`
	Lost bool   `json:"lost,omitempty"`
}

// member is one table of a subscription.
type member struct {
	ID catalog.OID `json:"id"`
	// Name is the table's at the source, and Shape what the copy has been made to match.
	Name  source.Name   `json:"name"`
	Shape *source.Table `json:"shape"`
	// Table is zero while the member is skipped.
	Table catalog.OID `json:"table,omitempty"`
	State tableState  `json:"state"`
	// Fill is how it gets its rows while it is copying, or was to get them when it stopped.
	Fill fill `json:"fill,omitempty"`
	// Following says that it takes changes until that copy begins.
	Following bool `json:"following,omitempty"`
	// Whole says that it should have every row that the source changes.
	Whole bool  `json:"whole,omitempty"`
	Rows  int64 `json:"rows,omitempty"`

	Error string `json:"error,omitempty"`
	// Awaits says that it has stopped for a reason at the source, and starts again once that is gone.
	Awaits bool `json:"awaits,omitempty"`
	// Resume is where a member that has stopped for a conflict can go on, for as long as the source keeps that.
	Resume string `json:"resume,omitempty"`
}

// tableState is as freshet.subscription_tables has it.
type tableState string

const (
	copying tableState = "copying"
	live    tableState = "live"
	stopped tableState = "stopped"
	skipped tableState = "skipped"
)

// fill is a way to bring a table up to date. The values are stored.
type fill string

const (
	noRows fill = ""
	// appendRows adds the source's rows to any that are there.
	appendRows fill = "append"
	// replaceRows writes the difference. So does mendRows, which nobody has asked for, and so may delete only from a
	// table that is meant to equal the source's.
	replaceRows fill = "replace"
	mendRows    fill = "mend"
	// replayLog applies the changes since Resume.
	replayLog fill = "replay"
)

func (m *member) follows() bool { return m.State == live || m.State == copying && m.Following }

func (m *member) needsSnapshot() bool { return m.State == copying && m.Fill != replayLog }

func (m *member) goLive() {
	m.State, m.Fill, m.Following, m.Error, m.Awaits, m.Resume = live, noRows, false, "", false, ""
}

// copyAgain keeps a first copy, or one that was asked for, from becoming a mere mending.
func (m *member) copyAgain(how fill, following bool) {
	if how != mendRows || m.Fill == noRows || m.Fill == replayLog {
		m.Fill = how
	}
	m.State, m.Following, m.Error, m.Awaits, m.Resume = copying, following && m.follows(), "", false, ""
}

func (m *member) stop(cause error, advice string) {
	m.State, m.Following, m.Awaits, m.Resume = stopped, false, false, ""
	m.Error = strings.TrimSpace(explain(cause) + " " + advice)
}

// explain puts all that an error has to say in one text.
func explain(err error) string {
	failure := pgerr.From(err)
	text := strings.TrimSuffix(failure.Message, ".") + "."
	for _, more := range []string{failure.Detail, failure.Hint} {
		if more != "" && !strings.HasPrefix(more, "Use DROP ... CASCADE") {
			text += " " + strings.TrimSuffix(strings.ReplaceAll(more, "\n", "; "), ".") + "."
		}
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "?")
}

// state is all that is stored of a subscription beside its definition.
type state struct {
	id catalog.OID
	progress
	members []*member
}

func stateKey(ids ...catalog.OID) (key []byte) {
	for _, id := range ids {
		key = binary.BigEndian.AppendUint32(key, uint32(id))
	}
	return key
}

func readState(reader kv.Reader, id catalog.OID) (*state, error) {
	st := &state{id: id}
	it := reader.Scan(stateSpace, kv.PrefixSpan(stateKey(id)), kv.Forward)
	defer it.Close()
	for it.Next() {
		var err error
		if rec := it.Record(); len(rec.Key) == len(stateKey(id)) {
			err = json.Unmarshal(rec.Value, &st.progress)
		} else {
			st.members = append(st.members, &member{})
			err = json.Unmarshal(rec.Value, st.members[len(st.members)-1])
		}
		if err != nil {
			return nil, pgerr.New(pgerr.DataCorrupted, "the stored state of subscription %d is malformed", id)
		}
	}
	return st, it.Err()
}

func put[T progress | member](txn *storage.Txn, key []byte, value *T) error {
	stored, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return txn.Put(stateSpace, key, stored)
}

func (st *state) saveProgress(txn *storage.Txn) error { return put(txn, stateKey(st.id), &st.progress) }

func (st *state) save(txn *storage.Txn, m *member) error { return put(txn, stateKey(st.id, m.ID), m) }

func (st *state) saveAll(txn *storage.Txn) error {
	err := st.saveProgress(txn)
	for _, m := range st.members {
		err = cmp.Or(err, st.save(txn, m))
	}
	return err
}

func (st *state) remove(txn *storage.Txn, m *member) error {
	st.members = slices.DeleteFunc(slices.Clone(st.members), func(other *member) bool { return other == m })
	return txn.Delete(stateSpace, stateKey(st.id, m.ID))
}

func (st *state) erase(txn *storage.Txn) error {
	err := txn.Delete(stateSpace, stateKey(st.id))
	for _, m := range st.members {
		err = cmp.Or(err, txn.Delete(stateSpace, stateKey(st.id, m.ID)))
	}
	return err
}

// find gives the first member that passes a test, or nil.
func (st *state) find(test func(*member) bool) *member {
	if i := slices.IndexFunc(st.members, test); i >= 0 {
		return st.members[i]
	}
	return nil
}

func (st *state) named(name source.Name) *member {
	return st.find(func(m *member) bool { return m.Name == name })
}

// earliest is the first position that may still be needed.
func (st *state) earliest(from source.Source) (source.Position, error) {
	earliest, err := from.ParsePosition(st.Position)
	for _, m := range st.members {
		if m.Resume != "" && err == nil {
			var resume source.Position
			if resume, err = from.ParsePosition(m.Resume); err == nil && earliest.Reached(resume) {
				earliest = resume
			}
		}
	}
	return earliest, err
}
