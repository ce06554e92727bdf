// Package source is what a subscription needs of the database that it follows.
//
// A [Source] describes its tables, reads them in a [Snapshot], and tells a [Sink] its committed transactions in order.
// It stores nothing here and decides nothing: package subscribe keeps the position and each table's shape, and gives
// them back. After most errors the source is closed, and another is opened a little later.
package source

import (
	"context"
	"errors"
	"time"

	"github.com/freshetdb/freshet/internal/outbound"
)

// Driver makes a source of one kind. It must not connect yet. Its error says what is wrong with the address.
type Driver func(Config) (Source, error)

// Config is what a subscription's definition says of its source.
type Config struct {
	Address Address
	Dialer  outbound.Dialer
	// Slot names what the source keeps for this subscription, if it keeps anything. MakeSlot says that it is new.
	Slot     string
	MakeSlot bool
	// Publications choose the tables. If OwnsPublication is set there is one, which the source makes and keeps up.
	Publications    []string
	OwnsPublication bool
	// LocalOnly leaves out the changes that the source has itself been sent by replication.
	LocalOnly bool
	// Failover has the source's standbys keep the slot too.
	Failover bool
}

// Source is one database. Follow and Snapshot may run beside the other methods, which are called one at a time.
// Errors should be *pgerr.Error values that say what to change, and must not hold a secret.
type Source interface {
	// Check finds out whether the source's settings and the user's privileges let it be followed.
	Check(ctx context.Context) error
	// Select describes the chosen tables as they are now, and sees to it that their changes are sent from here on.
	// A table that does not exist is left out. It is called every few seconds.
	Select(ctx context.Context, chosen Selection) (*Listing, error)
	// Establish has the source keep its log from now on, if it can, and returns that position. It is called for a
	// new subscription, and again for one that was [Lost].
	Establish(ctx context.Context) (Position, error)
	// Release removes what Select and Establish have made at the source. What is already gone is no error.
	Release(ctx context.Context) error
	// Head returns a position that follows every commit so far, and that Follow will soon reach even if nothing more
	// is written.
	Head(ctx context.Context) (Head, error)
	// Snapshot opens one state of some tables, for so many readers at once.
	Snapshot(ctx context.Context, tables []*Table, readers int) (Snapshot, error)
	// Follow tells the sink what comes after a position, until ctx ends or something fails. tables are those whose
	// changes matter, each in the shape that it had at that position. Once it is connected, it calls Pass(from).
	Follow(ctx context.Context, from Position, tables []*Table, sink Sink) error
	// ParsePosition reads what [Position.String] gave.
	ParsePosition(text string) (Position, error)
	Close()
}

// Position is a place between two transactions in the source's log. It never changes.
type Position interface {
	// Reached reports whether all that precedes mark also precedes this position.
	Reached(mark Position) bool
	// String is what is stored. It is called for few positions, so it may be slow.
	String() string
}

// Head is how far the source has got.
type Head struct {
	Position Position
	// RetainedBytes is how much of its log the source keeps for this subscription, or -1 if that has no meaning.
	RetainedBytes int64
}

// Snapshot is the source as it stood at one position.
type Snapshot interface {
	Position() Position
	// Tables describes those that were asked for, as of the position, less any that did not exist then.
	Tables() []*Table
	// Read gives each row of one of Tables to emit, which does not keep the fields. As many calls may run at once as
	// the snapshot has readers. It returns ErrChanged if DDL has since put the table's rows out of its reach.
	Read(ctx context.Context, table *Table, emit func([]Field) error) error
	Close()
}

// ErrChanged asks for another snapshot.
var ErrChanged = errors.New("the table changed at the source while it was being copied")

// ErrBusy says that a snapshot would have to wait for long. It is asked for again a second later.
var ErrBusy = errors.New("the copy waits for a long transaction at the source to end")

// Lost is the error of a source that no longer has the changes that follow the position. It stops the subscription
// until RESYNC.
type Lost struct{ Reason string }

func (l *Lost) Error() string { return l.Reason }

// Sink takes a source's transactions. Its methods wait while the subscription is behind. All but Durable are for one
// goroutine, and after an error Follow must return.
type Sink interface {
	// Begin starts a transaction, given its time of commit. A snapshot lacks it just if at has reached the snapshot's
	// position, and ALTER SUBSCRIPTION … SKIP names it by at.
	Begin(at Position, committed time.Time) error
	// Change adds to the transaction. It copies the change and its fields, but keeps Table and Record.
	Change(change *Change) error
	// Commit ends the transaction. To follow from next is to go on with the one after it.
	Commit(next Position) error
	// Pass says, between transactions, that there is no other before a position.
	Pass(next Position) error
	// Durable is the last position that a crash cannot take back. The source may forget what precedes it.
	Durable() Position
}

// Op is the kind of a change.
type Op uint8

// The kinds of change.
const (
	Insert Op = iota + 1
	Update
	Delete
	Truncate
	// Upsert updates the row if there is one, and else inserts it.
	Upsert
	// Reshape says that the table now has another shape, and changes no row.
	Reshape
	// Recopy says that the table has changed in a way that the log does not tell. Its later changes are ignored
	// until it has been copied again.
	Recopy
	// Reject is a change that the source cannot read, for the reason in Err. It stops the table.
	Reject
)

// Change is one step of a transaction.
type Change struct {
	Op Op
	// Table has the columns that the fields match. Pass the same pointer for as long as the shape stays the same.
	// Unless it is Exact, only ID, Identity and each column's Name and SourceType are read.
	Table *Table
	// Old has the row's Identity before an update, an upsert or a delete. It may be nil if New has the same.
	Old, New []Field
	Err      error
	// Record is the message that the change was read from, if the source is a topic.
	Record *Record
}

// Record is a message of a topic.
type Record struct {
	Topic      string
	Partition  int32
	Offset     int64
	Key, Value []byte
}

// Field is one column's value in a row.
type Field struct {
	Form Form
	Data []byte
}

// Form says how to read a field.
type Form uint8

// The forms of a field.
const (
	Null Form = iota
	// Text is PostgreSQL's text form, in UTF-8. A time without an offset is in UTC.
	Text
	// Binary is PostgreSQL's binary form of the column's built-in type. A bytea's is its bytes.
	Binary
	// Unchanged keeps the value that the row has.
	Unchanged
	// Default takes the local column's default.
	Default
)
