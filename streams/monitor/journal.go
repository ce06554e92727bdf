package monitor

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// journal is a table that only its stage knows of. Where events depend on what came before, a feeder
// writes them there, in one transaction with what it must remember, and the runner delivers the
// journal's log as it would any table's. So an event is worked out once, and a resend is a reread.
type journal struct {
	// Rows has the Shown columns that are published, then any others of its key, and last a cause.
	Rows  *catalog.Relation `json:"rows"`
	Shown int               `json:"shown"`
	// Keyed says that no two rows share the key, which may have no columns.
	Keyed bool `json:"keyed,omitempty"`
}

// newJournal makes the journal of rows with these columns, in a space.
func newJournal(env Env, columns []*plan.Column, space kv.SpaceID) (*journal, error) {
	id, err := env.Draft().NewOID()
	rows := &catalog.Relation{
		Header: catalog.Header{ID: id, Name: "journal"}, Form: &catalog.Table{Stored: catalog.Stored{Space: space}},
	}
	for _, column := range columns {
		rows.AddColumn(catalog.Column{Name: column.Name, Type: column.T, Mod: column.Mod})
	}
	rows.AddColumn(causeColumn)
	return &journal{Rows: rows, Shown: len(columns)}, err
}

// keyBy sets the columns by which Kafka partitions the events.
func (j *journal) keyBy(positions []int) {
	key := catalog.Index{Primary: true}
	for _, position := range positions {
		key.Keys = append(key.Keys, catalog.IndexKey{Column: j.Rows.Columns[position].ID})
	}
	j.Rows.Stored().Indexes = []catalog.Index{key}
}

func (j *journal) shown() []catalog.Column { return j.Rows.Columns[:j.Shown] }

func (j *journal) cursor(stream catalog.OID) string {
	return fmt.Sprintf("stream/%d/journal/%d", stream, j.Rows.ID)
}

// storesLike reports whether the rows of one journal are, as stored, rows of another.
func (j *journal) storesLike(other *journal) bool {
	sameType := func(a, b catalog.Column) bool { return a.TypeID == b.TypeID }
	return j.Keyed == other.Keyed && slices.Equal(keyPositions(j.Rows), keyPositions(other.Rows)) &&
		slices.EqualFunc(j.shown(), other.shown(), sameType)
}

// looksLike also compares what a table that holds the rows would go by.
func (j *journal) looksLike(other *journal) bool {
	same := func(a, b catalog.Column) bool { return a.Name == b.Name && a.Mod == b.Mod }
	return j.storesLike(other) && slices.EqualFunc(j.shown(), other.shown(), same) &&
		(!j.Keyed || keyIsNullable(j.Rows) == keyIsNullable(other.Rows))
}

// cause is the commit, or the moment of the clock, that an event of a journal comes from.
type cause struct {
	// commit is zero for a row of an initial scan, and txnID is also zero for the clock.
	commit kv.Position
	txnID  uint64
	time   time.Time
}

func causeOfChange(change *follow.Change) cause {
	return cause{commit: change.Position, txnID: change.TxnID, time: change.Time}
}

var causeColumn = catalog.Column{Name: "cause", Type: types.Bytea, Mod: types.NoMod}

func (c cause) value() types.Value {
	stored := binary.BigEndian.AppendUint64(make([]byte, 0, 24), uint64(c.commit))
	stored = binary.BigEndian.AppendUint64(stored, c.txnID)
	return types.Of(string(binary.BigEndian.AppendUint64(stored, uint64(c.time.UnixMicro()))))
}

// causeIn reads the cause of a change to a journal.
func causeIn(batch *follow.Batch, change *follow.Change) cause {
	columns, position := batch.After, change.After
	if position == follow.NoRow {
		columns, position = batch.Before, change.Before
	}
	var stored [24]byte
	copy(stored[:], types.Data[string](columns[len(columns)-1])[position])
	word := func(i int) uint64 { return binary.BigEndian.Uint64(stored[8*i:]) }
	return cause{kv.Position(word(0)), word(1), time.UnixMicro(int64(word(2)))}
}

// field is the cause as it ends a stored row. All have the same length.
func (c cause) field() []byte {
	alone, values := &catalog.Relation{}, types.NewVector(causeColumn.Type)
	alone.AddColumn(causeColumn)
	values.Append(c.value())
	return row.Append(nil, alone, []*types.Vector{values}, 0)
}

// attribute gives the events of a journal, one for each change, their causes, and hides the columns
// that are not published.
func (j *journal) attribute(batch *events) {
	for i := range batch.list {
		if e := &batch.list[i]; !e.scanning() {
			if e.cause = causeIn(batch.changes, &batch.changes.Changes[i]); e.commit == 0 {
				e.op = opRead
			}
		}
	}
	batch.before, batch.after = batch.before[:j.Shown], batch.after[:j.Shown]
}
