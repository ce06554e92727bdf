package monitor

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// The names of cursors are stored. A journal has one with loadingSuffix until it holds its first result.
const (
	endSuffix     = "/end"
	loadingSuffix = "/loading"
)

// cursor is in the log of the watched table.
func (s stage) cursor(stream catalog.OID) string {
	return fmt.Sprintf("stream/%d/%d", stream, s.Number)
}

func (s stage) lookupCursor(stream catalog.OID) string {
	return fmt.Sprintf("%s/lookup/%d", s.cursor(stream), s.Lookup.ID)
}

// deliveryCursor is in the log that is delivered, and has the stream's progress.
func (s stage) deliveryCursor(stream catalog.OID) string {
	if s.Journal != nil {
		return s.Journal.cursor(stream)
	}
	return s.cursor(stream)
}

// open starts the stage at this point of the transaction. scan is the start of an initial scan, or zero.
func (s stage) open(env Env, of *stream, scan progress) error {
	txn, start := env.Txn(), scan
	start.Migrating = s.Migration != nil
	if s.Result == nil {
		if err := env.DDL().Combine(s.Source.ID); err != nil {
			return err
		}
	}
	if s.Tracking != nil {
		txn.CreateCursor(s.cursor(of.ID), follow.LogOf(s.Source.ID), scan.encode())
		start = progress{Migrating: start.Migrating}
	}
	txn.CreateCursor(s.deliveryCursor(of.ID), follow.LogOf(s.delivered().ID), start.encode())
	if err := s.openLookup(env, of.ID); err != nil || s.Result == nil {
		return err
	}
	txn.CreateCursor(s.deliveryCursor(of.ID)+loadingSuffix, follow.LogOf(s.delivered().ID), nil)
	return upkeep.Open(env, s.spec(env.Catalog(), of))
}

func (s stage) openLookup(env Env, stream catalog.OID) error {
	if s.Lookup == nil {
		return nil
	}
	err := env.DDL().Combine(s.Lookup.ID)
	env.Txn().CreateCursor(s.lookupCursor(stream), follow.LogOf(s.Lookup.ID), nil)
	return err
}

// close ends the stage at this point of the transaction.
func (s stage) close(env Env, stream catalog.OID) error {
	if s.Result != nil {
		return upkeep.End(env, s.Journal.Rows.ID)
	}
	env.Txn().CreateCursor(s.cursor(stream)+endSuffix, follow.LogOf(s.Source.ID), nil)
	if s.Lookup != nil {
		env.Txn().CreateCursor(s.lookupCursor(stream)+endSuffix, follow.LogOf(s.Lookup.ID), nil)
	}
	return nil
}

// release lets go of the logs, and of what is stored unless one of the stages that remain needs it.
func (s stage) release(env Env, stream catalog.OID, remaining []stage) error {
	txn := env.Txn()
	if s.watches() {
		txn.DropCursor(s.cursor(stream))
		txn.DropCursor(s.cursor(stream) + endSuffix)
		s.releaseLookup(txn, stream)
	}
	if s.Journal == nil {
		return nil
	}
	txn.DropCursor(s.Journal.cursor(stream))
	txn.DropCursor(s.Journal.cursor(stream) + loadingSuffix)
	space := s.Journal.Rows.Space()
	if !slices.ContainsFunc(remaining, func(other stage) bool { return other.delivered().Space() == space }) {
		txn.RetireSpace(space, 0)
	}
	if s.Result == nil {
		return nil
	}
	return upkeep.Release(env, s.Journal.Rows.ID)
}

func (s stage) releaseLookup(txn *storage.Txn, stream catalog.OID) {
	if s.Lookup != nil {
		txn.DropCursor(s.lookupCursor(stream))
		txn.DropCursor(s.lookupCursor(stream) + endSuffix)
	}
}

// endless is the end of a stage that is not closed.
var endless = follow.Endless

// endOf is where the reading of a stage's cursor must stop.
func endOf(store *storage.Store, cursor string) changelog.Offset {
	if end, closed := store.Cursor(cursor + endSuffix); closed {
		return end.At
	}
	return endless
}
