package monitor

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/sink"
)

// maxStages bounds the changes to its tables that a stream can fall behind by.
const maxStages = 256

// observe keeps streams in step with DDL on their tables, their sinks and themselves.
func observe(session plug.Session, before, after catalog.Descriptor, cascade bool) error {
	if table, isTable := before.(*catalog.Relation); isTable {
		changed, _ := after.(*catalog.Relation)
		return eachDependent(session, table.ID, func(s *stream) error { return tableChanged(session, s, table, changed, cascade) })
	}
	if old := streams.Match(before); old != nil {
		return streamChanged(session, old, after == nil)
	}
	if extra := sink.Sinks.Match(after); extra != nil && before != nil {
		return sinkChanged(session, sink.Sinks.Match(before), extra)
	}
	return nil
}

// eachDependent visits the streams that follow a table or use a sink.
func eachDependent(session plug.Session, id catalog.OID, visit func(*stream) error) error {
	for _, dependent := range streams.Dependents(session.Catalog(), id) {
		if session.Catalog().Get(dependent) == nil {
			continue
		}
		s, err := streams.Get(session.Catalog(), dependent)
		if err != nil {
			return err
		}
		if err := visit(s); err != nil {
			return err
		}
	}
	return nil
}

// sameShape reports whether a change to a table is none of a stream's concern.
func sameShape(before, after *catalog.Relation) bool {
	return after != nil && before.Name == after.Name && before.Parent == after.Parent && before.Version == after.Version
}

func tableChanged(session plug.Session, s *stream, before, after *catalog.Relation, cascade bool) (err error) {
	harmless := sameShape(before, after)
	if harmless && slices.Equal(keyPositions(before), keyPositions(after)) && hasDeferrableKey(before) == hasDeferrableKey(after) {
		return nil
	}
	if s, err = streams.Edit(session, s.ID); err != nil || s.Def.draining() {
		return err
	}
	asBefore := func(id catalog.OID) *catalog.Relation {
		if id == before.ID {
			return before
		}
		return session.Catalog().Relation(id)
	}
	if harmless && !hasDeferrableKey(after) {
		// Kafka's keys follow the primary key, from here on.
		return nextStage(session, s, asBefore)
	}
	if harmless || s.Def.Continue {
		misfit := checkFit(session, s, after)
		if misfit == nil {
			return nextStage(session, s, asBefore)
		}
		if !cascade {
			return pgerr.New(pgerr.DependentObjectsStillExist, `cannot change %s "%s" because stream "%s" depends on it`, before.Kind, before.Name, s.Name).
				WithDetail("The stream would no longer fit: %v.", misfit).WithHint("Use CASCADE, or drop the stream first.")
		}
	}
	session.Notice(pgerr.New(pgerr.SuccessfulCompletion, `dropping stream %s, which reads %s "%s"`, s.Name, before.Kind, before.Name).
		WithDetail("Changes that were committed before will still be delivered."))
	if before.ID == s.Def.current().Source.ID && settled(session, s) {
		return session.Registry().Schema.Drop(session, s.Extra, false)
	}
	return drain(session, s, asBefore)
}

// checkFit says why a stream cannot go on over its tables as they are now, if it cannot.
func checkFit(session plug.Session, s *stream, changed *catalog.Relation) error {
	if changed == nil {
		return pgerr.New(pgerr.UndefinedTable, "its table would be gone")
	}
	cat := session.Catalog()
	rows, err := s.Def.published(session, s.Def.current().over(cat.Relation))
	if err != nil {
		return err
	}
	to, err := sink.Sinks.Get(cat, s.Def.Sink)
	if err != nil || to.Def.Medium != sink.Table {
		return err
	}
	if err := s.Def.checkMirrored(cat.Relation(s.Def.current().Source.ID)); err != nil {
		return err
	}
	if target := findTable(cat, s, to.Def.Table()); target != nil {
		// Only the fit matters here, and not the rights of whoever alters the source.
		return newTableStatements(target, rows, s.Def.Debezium).check(session, target)
	}
	return nil
}

// settled reports whether a stream, whose source this transaction has locked, has nothing left to deliver.
func settled(session plug.Session, s *stream) bool {
	now, err := measure(session.Txn().Store(), s)
	return err == nil && now.committed && now.backlog.Changes == 0 && !now.Replaying && !s.Def.awaitsReplay() &&
		session.Txn().Changes(follow.LogOf(s.Def.current().Source.ID)) == 0
}

// awaitsReplay reports whether the failed-notifications table may hold a message that RESUME would send.
func (d *definition) awaitsReplay() bool { return d.Suspended && d.FailedTable != nil }

// closeStage ends the current stage, whose tables were last as asBefore gives them.
func closeStage(session plug.Session, s *stream, asBefore func(catalog.OID) *catalog.Relation) {
	*s.Def.current() = s.Def.current().over(asBefore)
	s.Def.current().close(session.Txn(), s.ID)
}

// nextStage carries a stream over a change to its tables.
func nextStage(session plug.Session, s *stream, asBefore func(catalog.OID) *catalog.Relation) error {
	if len(s.Def.Stages) >= maxStages {
		return pgerr.New(pgerr.ProgramLimitExceeded, `stream "%s" is %d schema changes behind`, s.Name, maxStages).
			WithHint("Let it catch up, or use ALTER STREAM ... SKIP ALL.")
	}
	closeStage(session, s, asBefore)
	next := s.Def.current().over(session.Catalog().Relation)
	next.Number++
	next.open(session.Txn(), s.ID, progress{})
	s.Def.Stages = append(s.Def.Stages, next)
	if next.Source.Column(s.Def.IncreasingColumn) == nil {
		s.Def.IncreasingColumn = ""
	}
	return save(session, s)
}

// drain frees a stream's name, and leaves it to deliver what has been committed so far.
func drain(session plug.Session, s *stream, asBefore func(catalog.OID) *catalog.Relation) error {
	closeStage(session, s, asBefore)
	s.Def.FormerName, s.Name = s.Name, drainingName(s.Name, s.ID)
	return save(session, s)
}

// streamChanged lets go of what a stream no longer needs: its cursors, and the sink of its DESTINATION.
func streamChanged(session plug.Session, before *catalog.Extra, dropped bool) error {
	s, err := streams.Decode(before)
	if err != nil {
		return err
	}
	for i := 0; dropped && i < len(s.Def.Stages); i++ {
		s.Def.Stages[i].release(session.Txn(), s.ID)
	}
	cat := session.Catalog()
	if cat.Get(s.Def.Sink) == nil || len(streams.Dependents(cat, s.Def.Sink)) > 0 {
		return nil
	}
	unused, err := sink.Sinks.Get(cat, s.Def.Sink)
	if err != nil || !unused.Def.Implicit {
		return err
	}
	return session.Registry().Schema.Drop(session, unused.Extra, false)
}

// sinkChanged checks that the streams of a sink can follow it.
func sinkChanged(session plug.Session, before, after *catalog.Extra) error {
	old, err := sink.Sinks.Decode(before)
	if err != nil {
		return err
	}
	changed, err := sink.Sinks.Decode(after)
	if err != nil {
		return err
	}
	return eachDependent(session, after.ID, func(s *stream) error {
		if err := fitSink(session, s, changed); err != nil {
			return err
		}
		if changed.Def.Medium != sink.Table || changed.Def.Location == old.Def.Location {
			return nil
		}
		return prepareTarget(session, s, changed.Def.Table())
	})
}
