package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/sink"
)

func create(env Env, statement *syntax.CreateStream, now time.Time) error {
	s, err := streams.Claim(env, statement.Name, statement.OrReplace, statement.IfNotExists)
	if s == nil {
		return err
	}
	d, to, err := define(env, statement, now)
	if err != nil {
		return err
	}
	if !s.IsNew() && s.Def.current().Source.ID != d.current().Source.ID {
		// The backlog is another table's, which only the old definition can deliver.
		if err := drain(env, s, env.Catalog().Relation); err != nil {
			return err
		}
		if s, err = streams.New(env, s.Parent, statement.Name.Relname); err != nil {
			return err
		}
	}
	if s.IsNew() {
		err = begin(env, s, d)
	} else {
		err = replace(env, s, d)
	}
	if err != nil {
		return err
	}
	if err := attach(env, s, to); err != nil {
		return err
	}
	return save(env, s)
}

// define checks all of a statement but its target.
func define(
	env Env, statement *syntax.CreateStream, now time.Time,
) (d definition, to references, err error) {
	d = definition{Created: now, Epoch: epochOf(env.Txn().Store()), Settings: follow.ResultSettings(env)}
	if d.options, to, err = readOptions(statement.Options); err != nil {
		return d, to, err
	}
	if err := d.schedule(env, statement.Refresh, now); err != nil {
		return d, to, err
	}
	if statement.Query != nil {
		d.Query = statement.Query.SQL
	}
	if statement.Where != nil {
		d.Filter = statement.Where.SQL
	}
	first, err := newStage(env, statement, to)
	if err != nil {
		return d, to, err
	}
	d.Stages = []stage{first}
	if err := d.settleEvents(first); err != nil {
		return d, to, err
	}
	return d, to, d.settleIncreasingColumn(first.Source)
}

func (d *definition) schedule(env Env, refresh syntax.Refresh, now time.Time) (err error) {
	if refresh.Mode == syntax.RefreshEvery {
		d.Schedule, err = follow.NewSchedule(env, refresh, now)
		d.Anchored = refresh.StartingAt != ""
	}
	return err
}

// settleEvents gives EVENT its default, and checks it against the source.
func (d *definition) settleEvents(first stage) error {
	isView := first.Source.Kind() == catalog.MaterializedViewKind
	switch {
	case d.Events == nil && d.Debezium && !isView && first.Query == nil:
		d.Events = []string{inserts, updates, deletes}
	case d.Events == nil:
		d.Events = []string{inserts}
	case d.insertsOnly():
	case isView:
		return pgerr.New(pgerr.WrongObjectType, `option "%s" must be insert for materialized view "%s"`, keyEvent,
			first.Source.Name)
	case first.Query != nil:
		return object.Invalid(keyEvent, "must be insert for a stream with a WHERE or a query")
	}
	return nil
}

// settleIncreasingColumn takes the option as a column's exact name, or else as SQL would read it.
func (d *definition) settleIncreasingColumn(source *catalog.Relation) error {
	if d.IncreasingColumn == "" {
		return nil
	}
	column := source.Column(d.IncreasingColumn)
	if name, _ := syntax.ParseName(d.IncreasingColumn); column == nil && len(name) == 1 {
		column = source.Column(name[0])
	}
	switch {
	case column == nil:
		return errNoColumn(keyIncreasingColumn, d.IncreasingColumn, source)
	case !column.Type.Ordered():
		return object.Invalid(keyIncreasingColumn, "names a column of type %s, which has no order", column.Type)
	}
	d.IncreasingColumn = column.Name
	return nil
}

// begin starts a new stream at this point of the transaction.
func begin(env Env, s *stream, d definition) (err error) {
	var start progress
	if d.InitialScan {
		start.ScanSpace = d.current().Source.Space()
		if start.ScanRows, err = countRows(env, start.ScanSpace); err != nil {
			return err
		}
	}
	s.Def = d
	d.current().open(env.Txn(), s.ID, start)
	return nil
}

func countRows(env Env, space kv.SpaceID) (count uint64, err error) {
	rows := env.Txn().Latest().Scan(space, kv.Span{}, kv.Forward)
	defer rows.Close()
	for rows.Next() {
		count++
		if count%(1<<16) == 0 && env.Context().Err() != nil {
			return 0, context.Cause(env.Context())
		}
	}
	return count, rows.Err()
}

// replace gives a stream another definition over the same source. It keeps the cursors, and so the
// backlog, and it resumes the stream.
func replace(env Env, s *stream, d definition) error {
	if d.InitialScan && !s.Def.InitialScan {
		return object.Invalid(keyInitialScan, "cannot be added to a stream that has started").
			WithHint("Drop the stream and create it again.")
	}
	old, next := *s.Def.current(), *d.current()
	next.Number = old.Number
	if old.Lookup == nil || next.Lookup == nil || old.Lookup.ID != next.Lookup.ID {
		old.releaseLookup(env.Txn(), s.ID)
		next.openLookup(env.Txn(), s.ID)
	}
	*s.Def.current() = next
	d.Stages, d.Skip, d.Created = s.Def.Stages, s.Def.Skip, s.Def.Created
	d.Replaces, d.Resumes = s.Def.Replaces, s.Def.Resumes+1
	if d.Query != s.Def.Query || d.Filter != s.Def.Filter || d.Debezium != s.Def.Debezium ||
		!slices.Equal(d.Events, s.Def.Events) {
		d.Replaces++
	}
	s.Def = d
	return nil
}

// attach finds or makes the stream's sink, and whatever tables the stream writes.
func attach(env Env, s *stream, to references) (err error) {
	var found *sink.Sink
	if to.sink == nil {
		found, err = sink.NewImplicit(env, s.Extra, keyDestination, to.destination)
	} else if found, err = sink.Sinks.Find(env, to.sink); err == nil {
		err = env.Catalog().Authorize(env.Role(), found.Extra, catalog.Connect)
	}
	if err != nil {
		return err
	}
	s.Def.Sink = found.ID
	if err := fitSink(env, s, found); err != nil {
		return err
	}
	if found.Def.Medium == sink.Table {
		return prepareTarget(env, s, found.Def.Table())
	}
	if s.Def.FailedTable != nil {
		return prepareFailedTable(env, s)
	}
	return nil
}

// fitSink checks a stream's options against the kind of its sink.
func fitSink(env Env, s *stream, to *sink.Sink) error {
	endpoint, err := sink.EndpointOf(env.Catalog(), to.Def)
	switch {
	case err != nil:
		return err
	case endpoint.Medium == sink.Kafka && endpoint.Topic == "" && s.Def.Topic == "":
		return object.Invalid(sink.KeyTopic, `is needed, on stream "%s" or on its sink`, nameOf(s))
	case endpoint.Medium != sink.Kafka && s.Def.Topic != "":
		return object.Invalid(sink.KeyTopic, `of stream "%s" applies only to Kafka`, nameOf(s))
	case endpoint.Medium == sink.Table && s.Def.FailedTable != nil:
		return object.Invalid(keyFailedTable, `of stream "%s" applies only to webhooks and Kafka`, nameOf(s))
	}
	return nil
}
