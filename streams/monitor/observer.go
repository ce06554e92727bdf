package monitor

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/sink"
)

// maxStages bounds the changes to its tables that a stream can fall behind by.
const maxStages = 256

// observe keeps streams in step with DDL on their tables, their sinks and themselves.
func observe(f *run.Frame, before, after catalog.Descriptor, cascade bool) error {
	if table, isTable := before.(*catalog.Relation); isTable {
		changed, _ := after.(*catalog.Relation)
		change := tableChange{table, changed, cascade}
		if !change.concernsStreams() {
			return nil
		}
		return eachDependent(f, table.ID, func(s *stream) error { return tableChanged(f, s.ID, change) })
	}
	if old := streams.Match(before); old != nil {
		return streamChanged(f, old, after == nil)
	}
	if extra := sink.Sinks.Match(after); extra != nil && before != nil {
		return sinkChanged(f, sink.Sinks.Match(before), extra)
	}
	return nil
}

// eachDependent visits the streams that follow a table or use a sink.
func eachDependent(env Env, id catalog.OID, visit func(*stream) error) error {
	for _, dependent := range streams.Dependents(env.Catalog(), id) {
		if env.Catalog().Get(dependent) == nil {
			continue
		}
		s, err := streams.Get(env.Catalog(), dependent)
		if err != nil {
			return err
		}
		if err := visit(s); err != nil {
			return err
		}
	}
	return nil
}

// tableChange is one step of DDL on a stream's source or lookup table. after is nil if that is dropped.
type tableChange struct {
	before, after *catalog.Relation
	cascade       bool
}

func (c tableChange) moves() bool {
	return c.before.Name != c.after.Name || c.before.Parent != c.after.Parent
}

// alters reports whether the change is one that ON_SCHEMA_CHANGE is about.
func (c tableChange) alters() bool { return c.moves() || c.before.Version != c.after.Version }

// concernsStreams also holds for a change of key, which Kafka's keys follow, and for values that a
// rewrite computes anew, which a lookup table in memory lacks.
func (c tableChange) concernsStreams() bool {
	sameValues := func(a, b catalog.Column) bool { return a.Recomputed == b.Recomputed }
	return c.after == nil || c.alters() || !slices.EqualFunc(c.before.Columns, c.after.Columns, sameValues) ||
		!sameKeys(c.before, c.after)
}

// overlooks reports whether the current stage can read on through a change, such as a new column that
// the stream does not know.
func (d *definition) overlooks(cat *catalog.Catalog, change tableChange) bool {
	if d.Continue || change.moves() || change.before.Space() != change.after.Space() {
		return false
	}
	now, next := *d.current(), d.over(cat.Relation)
	return sameColumns(now, next) && sameKeys(now.Source, next.Source)
}

func sameKeys(a, b *catalog.Relation) bool {
	return slices.Equal(keyPositions(a), keyPositions(b)) && hasDeferrableKey(a) == hasDeferrableKey(b)
}

func tableChanged(env Env, id catalog.OID, change tableChange) error {
	s, err := streams.Edit(env, id)
	if err != nil || s.Def.draining() {
		return err
	}
	before := change.before
	asBefore := func(id catalog.OID) *catalog.Relation {
		if id == before.ID {
			return before
		}
		return env.Catalog().Relation(id)
	}
	if ends := change.after == nil || s.Def.Drop && change.alters(); !ends {
		if s.Def.overlooks(env.Catalog(), change) {
			return nil
		}
		misfit := checkFit(env, s, change)
		if misfit == nil {
			return nextStage(env, s, asBefore)
		}
		if !change.cascade {
			return errMisfit(env, s, change, misfit)
		}
	}
	env.Notice(pgerr.New(pgerr.SuccessfulCompletion, `dropping stream %s, which reads %s "%s"`, s.Name,
		before.Kind(), before.Name).
		WithDetail("Changes that were committed before will still be delivered."))
	if before.ID == s.Def.current().Source.ID && settled(env, s) {
		return env.DDL().Drop(s.Extra, false)
	}
	return drain(env, s, asBefore)
}

// settled reports whether a stream, whose source this transaction has locked, has nothing left to deliver.
func settled(env Env, s *stream) bool {
	now, err := measure(env.Txn().Store(), s)
	return err == nil && now.committed && now.backlog.Changes == 0 && !now.Replaying && !s.Def.awaitsReplay() &&
		env.Txn().Changes(follow.LogOf(s.Def.current().Source.ID)) == 0
}

// awaitsReplay reports whether the failed-notifications table may hold a message that RESUME would send.
func (d *definition) awaitsReplay() bool { return d.Suspended && d.FailedTable != nil }

// closeStage ends the current stage, whose tables were last as asBefore gives them.
func closeStage(env Env, s *stream, asBefore func(catalog.OID) *catalog.Relation) {
	*s.Def.current() = s.Def.over(asBefore)
	s.Def.current().close(env.Txn(), s.ID)
}

// nextStage carries a stream over a change to its tables.
func nextStage(env Env, s *stream, asBefore func(catalog.OID) *catalog.Relation) error {
	if len(s.Def.Stages) >= maxStages {
		return pgerr.New(pgerr.ProgramLimitExceeded, `stream "%s" is %d schema changes behind`, s.Name, maxStages).
			WithHint("Let it catch up, or use ALTER STREAM ... SKIP ALL.")
	}
	closeStage(env, s, asBefore)
	next := s.Def.over(env.Catalog().Relation)
	next.Number++
	next.open(env.Txn(), s.ID, progress{})
	s.Def.Stages = append(s.Def.Stages, next)
	if column := next.Source.Column(s.Def.IncreasingColumn); column == nil || !column.Type.Ordered() {
		s.Def.IncreasingColumn = ""
	}
	return save(env, s)
}

// drain frees a stream's name, and leaves it to deliver what has been committed so far.
func drain(env Env, s *stream, asBefore func(catalog.OID) *catalog.Relation) error {
	closeStage(env, s, asBefore)
	s.Def.FormerName, s.Name = s.Name, drainingName(s.Name, s.ID)
	return save(env, s)
}

// streamChanged lets go of what a stream no longer needs: its cursors, and the sink of its DESTINATION.
func streamChanged(env Env, before *catalog.Extra, dropped bool) error {
	s, err := streams.Decode(before)
	if err != nil {
		return err
	}
	for i := 0; dropped && i < len(s.Def.Stages); i++ {
		s.Def.Stages[i].release(env.Txn(), s.ID)
	}
	cat := env.Catalog()
	if cat.Get(s.Def.Sink) == nil || len(streams.Dependents(cat, s.Def.Sink)) > 0 {
		return nil
	}
	unused, err := sink.Sinks.Get(cat, s.Def.Sink)
	if err != nil || !unused.Def.Implicit {
		return err
	}
	return env.DDL().Drop(unused.Extra, false)
}

// sinkChanged checks that the streams of a sink can follow it.
func sinkChanged(env Env, before, after *catalog.Extra) error {
	old, err := sink.Sinks.Decode(before)
	if err != nil {
		return err
	}
	changed, err := sink.Sinks.Decode(after)
	if err != nil {
		return err
	}
	return eachDependent(env, after.ID, func(s *stream) error {
		if err := fitSink(env, s, changed); err != nil {
			return err
		}
		if changed.Def.Medium != sink.Table || changed.Def.Location == old.Def.Location {
			return nil
		}
		return prepareTarget(env, s, changed.Def.Table())
	})
}
