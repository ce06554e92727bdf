package monitor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/pipeline"
	"github.com/freshetdb/freshet/streams/sink"
)

// nodes are the streams. One that is draining goes by its descriptor's name, and is above its successor.
func nodes(cat *catalog.Catalog) (nodes []pipeline.Node, err error) {
	all, err := streams.List(cat, func(*catalog.Extra) bool { return true })
	if err != nil {
		return nil, err
	}
	type name struct {
		schema catalog.OID
		name   string
	}
	forerunners := map[name]catalog.OID{}
	for _, s := range all {
		node, err := nodeOf(cat, s)
		if err != nil {
			return nil, err
		}
		key := name{s.Parent, nameOf(s)}
		if older, waits := forerunners[key]; waits {
			node.Reads = append(node.Reads, older)
		}
		forerunners[key], nodes = s.ID, append(nodes, node)
	}
	return nodes, nil
}

func nodeOf(cat *catalog.Catalog, s *stream) (pipeline.Node, error) {
	to, err := sink.Sinks.Get(cat, s.Def.Sink)
	if err != nil {
		return pipeline.Node{}, err
	}
	node := pipeline.Node{
		Kind: pipeline.Stream, ID: s.ID, Database: cat.DatabaseOf(s.Extra),
		Schema: object.NameOf(cat, s.Parent), Name: s.Name, To: to.Def.Origin(),
		Reads:   pipeline.Beneath(cat, s.Follows),
		Access:  func(role catalog.OID) pipeline.Access { return access(cat, role, s) },
		Measure: func(now pipeline.Moment) (pipeline.Standing, error) { return standingOf(now, s, to) },
	}
	for _, stage := range s.Def.Stages {
		node.Relays = node.Relays || stage.Result != nil || stage.Tracking != nil
		if stage.Result != nil {
			node.Kept = stage.Journal.Rows.ID
		}
	}
	if to.Def.Medium == sink.Table {
		if target := findTable(cat, s, to.Def.Table()); target != nil {
			node.Fills, node.To = target.ID, ""
		}
	}
	return node, nil
}

// access also lists a stream to the owner of a table that it reads, whose log it may hold back.
func access(cat *catalog.Catalog, role catalog.OID, s *stream) pipeline.Access {
	switch {
	case cat.Owns(role, s.Extra) || cat.Allowed(role, s.Extra, catalog.Admin):
		return pipeline.Inspected
	case cat.Privileges(role, s.Extra) != 0 || s.Def.readsTableOf(cat, role):
		return pipeline.Listed
	}
	return pipeline.Hidden
}

func standingOf(now pipeline.Moment, s *stream, to *sink.Sink) (pipeline.Standing, error) {
	measured, err := measure(now.Store, s)
	if err != nil {
		return pipeline.Standing{}, err
	}
	measured.heedClock(now.Now)
	standing := pipeline.Standing{
		Loading: measured.committed && (measured.Next.scanning() || measured.loading), Error: measured.LastError,
		Handled: int64(measured.Delivered),
	}
	standing.Owe(measured.backlog)
	restored := to.Def.Medium != sink.Table && s.Def.Epoch != epochOf(now.Store)
	if s.Def.Suspended || restored {
		standing.Paused = "it is suspended"
	}
	if s.Def.Schedule != nil && !s.Def.draining() && !standing.Since.IsZero() {
		standing.Due = s.Def.Schedule.Next(standing.Since)
	}
	parked, reason, err := countParked(now, s)
	if parked > 0 {
		standing.Parked = parked
		standing.Error = cmp.Or(standing.Error,
			fmt.Sprintf("messages are parked in %s, the last because: %s", quoteNames(s.Def.FailedTable, "."), reason))
	}
	return standing, err
}

// countParked reads the failed-notifications table without a lock. reason is that of the stream's last row.
func countParked(now pipeline.Moment, s *stream) (count int64, reason string, err error) {
	if s.Def.FailedTable == nil {
		return 0, "", nil
	}
	table := findTable(now.Catalog, s, s.Def.FailedTable)
	if table == nil || table.Space() == 0 || slices.ContainsFunc(failedColumns, func(want types.Field) bool {
		return table.Column(want.Name) == nil || table.Column(want.Name).Type != want.Type
	}) {
		return 0, "", nil // the stream will say so when it has something to park
	}
	decoder := row.NewDecoder(table, []catalog.ColumnID{table.Column("job_id").ID, table.Column("error_msg").ID})
	rows := now.View.Scan(table.Space(), kv.Span{}, kv.Forward)
	defer rows.Close()
	var values []types.Value
	for rows.Next() {
		if values, err = decoder.Values(values, rows.Record().Value); err != nil {
			return 0, "", err
		}
		if values[0].Int() == int64(s.ID) {
			count, reason = count+1, values[1].Text()
		}
	}
	return count, reason, rows.Err()
}
