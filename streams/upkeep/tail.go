package upkeep

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// tail reads the changes to one table that a step may handle, and keeps its place up to date.
type tail struct {
	table *catalog.Relation
	place *place
	until changelog.Offset
	log   *changelog.Reader
	// head is the change at the place, or nil if there is none before until.
	head *changelog.Change
}

func (s *step) openTails() error {
	for i, table := range s.tables {
		t := &tail{table: table, place: &s.Places[i], until: s.endOf(table.ID)}
		var err error
		if t.log, err = s.view.ReadLog(follow.LogOf(table.ID), t.place.At); err != nil {
			return err
		}
		s.tails = append(s.tails, t)
		if err := t.next(); err != nil {
			return err
		}
	}
	return nil
}

// endOf is how far a table's log can be read. The commit that gives an edition a successor is all the successor's.
func (s *step) endOf(table catalog.OID) changelog.Offset {
	if s.edition.isOpen() {
		return changelog.After(s.view.Position())
	}
	end, _ := s.txn.Store().Cursor(s.edition.cursor(table) + endSuffix)
	if !s.edition.Final {
		end.At.Ordinal = 0
	}
	return end.At
}

func (s *step) closeTails() {
	for _, t := range s.tails {
		t.log.Close()
	}
}

func (t *tail) next() error {
	if t.log.Next() && t.log.Change().Compare(t.until) < 0 {
		t.head, t.place.At = t.log.Change(), t.log.Change().Offset
		return nil
	}
	t.head, t.place.At = nil, follow.Later(t.place.At, t.until)
	return t.log.Err()
}

func (t *tail) isAt(commit kv.Position) bool { return t.head != nil && t.head.Position == commit }

// nextCommit gives a change of the earliest commit that has not been fed, or nil.
func (s *step) nextCommit() (first *changelog.Change) {
	for _, t := range s.tails {
		if t.head != nil && (first == nil || t.head.Position < first.Position) {
			first = t.head
		}
	}
	return first
}
