package monitor

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/sink"
)

// observe keeps streams in step with DDL on their tables, their sinks and themselves.
func observe(f *run.Frame, before, after catalog.Descriptor, cascade bool) error {
	if table, isTable := before.(*catalog.Relation); isTable {
		changed, _ := after.(*catalog.Relation)
		change := tableChange{table, changed, cascade}
		if !change.concernsResults() {
			return nil
		}
		return eachDependent(f, table.ID, func(s *stream) error {
			if s.Def.current().Result == nil && !change.concernsStreams() {
				return nil
			}
			return tableChanged(f, s.ID, change)
		})
	}
	if redefines(before, after) {
		return definitionChanged(f, before, after == nil)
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
	return c.after == nil || c.alters() || c.recomputes() || !sameKeys(c.before, c.after)
}

// concernsResults adds whatever a result's key may follow from.
func (c tableChange) concernsResults() bool {
	sameNulls := func(a, b catalog.Column) bool { return a.NotNull == b.NotNull }
	return c.concernsStreams() || c.redefinesView() || len(c.before.Indexes()) > len(c.after.Indexes()) ||
		!slices.EqualFunc(c.before.Columns, c.after.Columns, sameNulls)
}

func (c tableChange) redefinesView() bool { return c.before.Query() != c.after.Query() }

// anyColumn reports whether a column that stays differs in some way.
func (c tableChange) anyColumn(differs func(before, after catalog.Column) bool) bool {
	return slices.ContainsFunc(c.before.Columns, func(column catalog.Column) bool {
		position := c.after.Position(column.ID)
		return position >= 0 && differs(column, c.after.Columns[position])
	})
}

func (c tableChange) recomputes() bool {
	return c.anyColumn(func(before, after catalog.Column) bool { return before.Recomputed != after.Recomputed })
}

func (c tableChange) renamesColumn() bool {
	return c.anyColumn(func(before, after catalog.Column) bool { return before.Name != after.Name })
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
	named := slices.Contains(s.Def.current().reads(env.Catalog()), before.ID)
	if ends := change.after == nil || s.Def.Drop && named && change.alters(); !ends {
		next, misfit := adapt(env, s, change)
		switch {
		case misfit == nil && next == nil && s.Def.current().Result == nil:
			return nil
		case misfit == nil && next == nil:
			s.Def.current().label(env.Catalog())
			return save(env, s) // the keeper sees to the rest
		case misfit == nil:
			*s.Def.current() = s.Def.over(asBefore)
			return saveWith(env, s, *next, change.recomputes() || change.redefinesView())
		case !change.cascade:
			return errMisfit(env, s, change, misfit)
		}
	}
	env.Notice(pgerr.New(pgerr.SuccessfulCompletion, `dropping stream %s, which reads %s "%s"`, s.Name,
		before.Kind(), before.Name).
		WithDetail("Changes that were committed before will still be delivered."))
	// Once the table is gone, nothing could tell that the backlog is not the owner's to have.
	forfeited := change.after == nil && s.Def.current().watches() && !env.Catalog().SeesAll(s.Owner, before)
	if now := s.Def.current(); forfeited || now.Journal == nil && before.ID == now.Source.ID && settled(env, s) {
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

// streamChanged lets go of what a stream no longer needs: its cursors, and the sink of its DESTINATION.
func streamChanged(env Env, before *catalog.Extra, dropped bool) error {
	s, err := streams.Decode(before)
	if err != nil {
		return err
	}
	for i := 0; dropped && i < len(s.Def.Stages); i++ {
		if err := s.Def.Stages[i].release(env, s.ID, s.Def.Stages[i+1:]); err != nil {
			return err
		}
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
		return retarget(env, s.ID, changed.Def.Table())
	})
}

// retarget prepares the table that a stream's sink now names. A mirror of a result must be brought level.
func retarget(env Env, id catalog.OID, name []string) error {
	s, err := streams.Edit(env, id)
	if err != nil {
		return err
	}
	next := s.Def.current().typed(env.Catalog())
	levels := next.Result != nil && s.Def.mirrors(&next) && !s.Def.draining()
	if levels {
		if next, err = s.Def.resultStage(env, *next.Result); err != nil {
			return err
		}
	}
	if err := prepareTarget(env, s, &next, name); err != nil {
		return err
	}
	if !levels {
		return save(env, s)
	}
	next.Migration = &migration{Level: s.Def.InitialScan}
	return saveWith(env, s, next, false)
}
