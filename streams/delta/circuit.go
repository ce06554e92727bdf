// Package delta turns changes to a query's tables into changes to its result. It is the one engine behind
// materialized views, data streams, streams that follow a result, and SUBSCRIBE.
//
// A change is a row with a weight: 1 for a row that came, -1 for one that went. Package reduce first restates the
// query in a few basic forms. Of those, whatever treats each row alone is left to the ordinary executor, with the
// weight as one more column (segment.go). Four operators must remember what they have seen:
//
//	join      stores both sides, and counts matches for outer, semi and anti joins
//	groupBy   adjusts the aggregates that have an inverse, and finds min and max in order
//	regroup   computes a touched group again and compares: top-k, windows and the other aggregates
//	crossing  finds the rows that a moving line has passed, such as the clock
//
// All keep their rows in a multiset, in a storage space of the circuit's own. They never read the tables, so their
// cost does not depend on the tables' indexes, and loading a table is no different from inserting its rows. Each
// holds back only a bounded part of its input, so a change of any size passes through.
//
// No operator takes back a row before it has given it. So every stored weight is positive, even halfway through.
package delta

import (
	"time"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/delta/reduce"
)

// Env is what a circuit needs of a statement.
type Env interface {
	reduce.Env
	types.Env
	Compile(root plan.Node) (*run.Program, error)
}

// Sink takes rows whose last column is their weight.
type Sink func(*types.Batch) error

// Circuit is a query set up to follow changes. Within one transaction it is given Begin, then any Feeds and Settles,
// and last a Settle or a Pause. After an error or a rollback it must not be used again.
type Circuit struct {
	store
	inputs map[catalog.OID][]input
	// constants give their rows once, and settlers are in the order in which rows flow.
	constants []func() error
	settlers  []settler
	clocks    []*crossing
	lines     []string
}

// settler passes on what an operator holds in memory. Unless the change is whole, it may put work off.
type settler func(whole bool) error

// input is one mention of a table in the query.
type input struct {
	*outlet
	columns []catalog.ColumnID
	decoder *row.Decoder
}

// Begin gives the circuit its state, which it keeps up to date with the state's filter, if it has one. What it holds is
// charged to an account.
func (c *Circuit) Begin(txn *storage.Txn, state *State, written *KeyFilter, account *memory.Account) {
	c.store = store{txn, state, written, account}
}

// Start feeds the rows that come from no table. It is called once in the life of a state.
func (c *Circuit) Start() error {
	for _, feed := range c.constants {
		if err := feed(); err != nil {
			return err
		}
	}
	return nil
}

// Feed gives the circuit a stored row of a table.
func (c *Circuit) Feed(table catalog.OID, stored []byte, weight int64) error {
	for _, in := range c.inputs[table] {
		if err := in.decoder.Append(in.vectors, stored); err != nil {
			return err
		}
		if err := in.endRow(weight, len(stored)); err != nil {
			return err
		}
	}
	return nil
}

// Settle passes all that has been fed on to the sink.
func (c *Circuit) Settle() error {
	err := c.settle(true)
	c.Deferred = false
	return err
}

// Pause stores what is held in memory, in the middle of a change that a later transaction will Settle.
func (c *Circuit) Pause() error { return c.settle(false) }

func (c *Circuit) settle(whole bool) error {
	for _, settle := range c.settlers {
		if err := settle(whole); err != nil {
			return err
		}
	}
	return nil
}

// HasClock reports whether the result depends on the time.
func (c *Circuit) HasClock() bool { return len(c.clocks) > 0 }

// SetClock feeds the time. It must be called before the first Feed.
func (c *Circuit) SetClock(now time.Time) error {
	for _, x := range c.clocks {
		if err := x.setClock(calendar.FromTime(now)); err != nil {
			return err
		}
	}
	return nil
}

// NextCrossing is the first time after the settled clock's at which the result may change, or else until.
func (c *Circuit) NextCrossing(clock, until time.Time) (time.Time, error) {
	from, next := calendar.FromTime(clock), calendar.FromTime(until)
	for _, x := range c.clocks {
		var err error
		if next, err = x.firstCrossing(from, next); err != nil {
			return until, err
		}
	}
	return calendar.ToTime(next), nil
}

// Columns lists those of a table that the circuit reads.
func (c *Circuit) Columns(table catalog.OID) (columns []catalog.ColumnID) {
	for _, in := range c.inputs[table] {
		columns = append(columns, in.columns...)
	}
	return columns
}

// Describe gives the operators as EXPLAIN shows them. Circuits that differ in what they store differ here.
func (c *Circuit) Describe() []string { return c.lines }
