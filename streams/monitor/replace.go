package monitor

import (
	"maps"
	"slices"

	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
)

// continuesAs reports whether a stream can take another definition, or must drain and make way for a new one.
func (d *definition) continuesAs(other *definition) bool {
	old, next := d.current(), other.current()
	return old.Source.ID == next.Source.ID || old.Result != nil && next.Result != nil
}

// replace gives a stream, which has its new definition and stage, the old one's backlog. It resumes it.
func replace(env Env, s *stream, old definition, given references) error {
	d, next := &s.Def, *s.Def.current()
	levels := next.Result != nil && d.mirrors(&next) && tableOf(env.Catalog(), s) != nil
	if given.initialScan == "true" && !old.InitialScan && !levels {
		return object.Invalid(keyInitialScan, "cannot be added to a stream that has started").
			WithHint("Drop the stream and create it again.")
	}
	d.Stages, d.Skip, d.Created = old.Stages, old.Skip, old.Created
	d.Replaces, d.Resumes = old.Replaces, old.Resumes+1
	if d.Query != old.Query || d.Filter != old.Filter || d.Debezium != old.Debezium ||
		!slices.Equal(d.Events, old.Events) || (d.current().Journal == nil) != (next.Journal == nil) {
		d.Replaces++
	}
	switch current := d.current(); {
	case current.Result == nil && next.Result == nil:
		return replaceInPlace(env, s, next)
	case !levels && sameResult(*current, next) && maps.Equal(d.Settings, old.Settings):
		return nil
	}
	if err := planMigration(env, s, &old, &next, nil); err != nil {
		return err
	}
	*d.current() = old.over(env.Catalog().Relation)
	return appendStage(env, s, next, true)
}

// replaceInPlace has the new stage take over the old one's cursors, and so judge its backlog. What the
// old one has already written to a journal goes first, as a stage of its own that nothing feeds.
func replaceInPlace(env Env, s *stream, next stage) error {
	d, txn, old := &s.Def, env.Txn(), *s.Def.current()
	next.Number, next.Migration = old.Number, old.Migration
	if old.Lookup == nil || next.Lookup == nil || old.Lookup.ID != next.Lookup.ID {
		old.releaseLookup(txn, s.ID)
		if err := next.openLookup(env, s.ID); err != nil {
			return err
		}
	}
	if old.tracksLike(next) {
		next.Journal.Rows.SetSpace(old.Journal.Rows.Space())
	}
	if next.Journal != nil {
		now, err := measure(txn.Store(), s)
		if err != nil {
			return err
		}
		start := progress{Delivered: now.Delivered, Skips: d.Skip.Count}
		start.Migrating = old.Journal == nil && old.Migration != nil // doing one twice does no harm
		txn.CreateCursor(next.Journal.cursor(s.ID), follow.LogOf(next.Journal.Rows.ID), start.encode())
	}
	*d.current() = next
	if old.Journal != nil {
		spent := stage{Number: old.Number, Source: old.Source, Journal: old.Journal, Migration: old.Migration}
		d.current().Migration = nil
		d.Stages = slices.Insert(d.Stages, len(d.Stages)-1, spent)
	}
	return checkStages(s)
}

// sameResult reports whether two stages follow one query, in one shape.
func sameResult(a, b stage) bool {
	return a.Result != nil && b.Result != nil && a.Result.SQL == b.Result.SQL && sameNames(*a.Result, *b.Result) &&
		a.Journal.looksLike(b.Journal)
}
