package monitor

import (
	"context"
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
	if !s.IsNew() && !s.Def.continuesAs(&d) {
		// The backlog is another table's, which only the old definition can deliver.
		if err := drain(env, s, env.Catalog().Relation); err != nil {
			return err
		}
		made := s.Def.Made
		if s, err = streams.New(env, s.Parent, statement.Name.Relname); err != nil {
			return err
		}
		s.Def.Made = made
	}
	old := s.Def
	s.Def = d
	if err := attach(env, s, to, old.Made); err != nil {
		return err
	}
	if s.IsNew() {
		err = begin(env, s)
	} else {
		err = replace(env, s, old, to)
	}
	if err != nil {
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
	if d.Events == nil && d.Debezium && to.trackBy == nil {
		d.Events = []string{inserts, updates, deletes}
	} else if d.Events == nil {
		d.Events = []string{inserts}
	}
	first, err := d.newStage(env, statement, to)
	if err == nil && first.hiddenFrom(env.Catalog(), env.Role()) != nil {
		first, err = d.asResult(env, first)
	}
	if err != nil {
		return d, to, err
	}
	first.Opened = now
	d.Stages = []stage{first}
	return d, to, d.settleIncreasingColumn(first.named())
}

func (d *definition) schedule(env Env, refresh syntax.Refresh, now time.Time) (err error) {
	if refresh.Mode == syntax.RefreshEvery {
		d.Schedule, err = follow.NewSchedule(env, refresh, now)
		d.Anchored = refresh.StartingAt != ""
	}
	return err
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
		return errUnordered(keyIncreasingColumn, *column)
	}
	d.IncreasingColumn = column.Name
	return nil
}

// begin starts a new stream at this point of the transaction.
func begin(env Env, s *stream) (err error) {
	d, first := &s.Def, s.Def.current()
	var scan progress
	switch target := tableOf(env.Catalog(), s); {
	case first.Result != nil && target != nil && d.mirrors(first):
		first.Migration = &migration{Level: d.InitialScan}
	case d.InitialScan && first.Result != nil:
		scan.ScanSpace = first.Journal.Rows.Space()
	case d.InitialScan:
		scan.ScanSpace = first.Source.Space()
		if scan.ScanRows, err = countRows(env, scan.ScanSpace); err != nil {
			return err
		}
	}
	return first.open(env, s, scan)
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

// attach finds or makes the stream's sink, and whatever tables the stream writes.
func attach(env Env, s *stream, to references, made catalog.OID) (err error) {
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
	switch {
	case found.Def.Medium == sink.Table:
		s.Def.Made = made
		return attachTable(env, s, to, found.Def.Table())
	case to.alterTarget != "":
		return object.Invalid(keyAlterTarget, "applies only to a table target")
	case s.Def.FailedTable != nil:
		return prepareFailedTable(env, s)
	}
	return nil
}

// attachTable also settles the options whose defaults depend on the target.
func attachTable(env Env, s *stream, to references, name []string) error {
	d, first, existing := &s.Def, s.Def.current(), tableOf(env.Catalog(), s)
	if existing != nil && to.alterTarget == "true" {
		if err := env.Catalog().RequireOwner(env.Role(), existing); err != nil {
			return err
		}
		d.Made = existing.ID
	}
	if err := prepareTarget(env, s, first, name); err != nil {
		return err
	}
	if to.alterTarget == "false" {
		d.Made = 0
	}
	if first.Result == nil || !d.mirrors(first) {
		return nil
	}
	d.InitialScan = to.initialScan != "false"
	if existing != nil && d.InitialScan && !sharesTarget(env.Catalog(), s, existing) {
		env.Notice(pgerr.New(pgerr.SuccessfulCompletion, `table "%s" will be made equal to the stream's result`,
			existing.Name).WithDetail("Any other rows in it will be deleted."))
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
