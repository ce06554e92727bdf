package monitor

import (
	"maps"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/follow"
)

// The values of the column that TRACK_BY adds.
const (
	entered = "enter"
	left    = "leave"
)

// crossings turns positions into enters and leaves. It splits the stream's query in two: the join,
// which finds a position's zones, and the select list, which can then be given a zone that is gone.
type crossings struct {
	stage stage
	// matching gives the columns of zones, and describing the journal's rows for the pairs in its feed.
	matching   *plan.Statement
	zones      *zoneCodec
	describing *follow.Program
	feed       *follow.Feed
	// pair has the columns of a position, then those of a zone, then the event and its cause.
	pair *catalog.Relation

	// What a pass goes by, and what it has found.
	view      *storage.View
	allowance int
	events    [][]byte
	moved     map[string]*whereabouts
	memory    memory.Account
}

func newCrossings(r *runner, bound *plan.Statement) *crossings {
	c := &crossings{
		stage: r.stage, pair: &catalog.Relation{Form: &catalog.Table{}}, memory: memory.Streams.Account(),
	}
	join, selected := splitSelectList(bound.Root)
	var scans []*plan.Scan
	plan.Walk(join, func(n plan.Node) {
		if scan, is := n.(*plan.Scan); is {
			scans = append(scans, scan)
		}
	})
	c.zones = newZoneCodec(scans[1], join, selected)
	c.matching = &plan.Statement{
		Root: &plan.Project{Input: join, Items: plan.Pass(c.zones.columns...)}, Columns: c.zones.columns,
	}
	c.describing = r.task.NewProgram(r.worker, c.describe(scans[0].Columns, selected))
	c.forget()
	return c
}

// splitSelectList takes the projections off a tree, and gives its columns in terms of what is left.
func splitSelectList(root plan.Node) (rest plan.Node, selected []plan.Expr) {
	for _, column := range root.Output() {
		selected = append(selected, column)
	}
	for project, is := root.(*plan.Project); is; project, is = root.(*plan.Project) {
		values := map[*plan.Column]plan.Expr{}
		for _, item := range project.Items {
			values[item.Column] = item.Expr
		}
		for i := range selected {
			selected[i] = plan.Substitute(selected[i], values)
		}
		root = project.Input
	}
	return root, selected
}

// describe makes the query that gives a journal's row for each pair of a position and a zone.
func (c *crossings) describe(position []*plan.Column, selected []plan.Expr) plan.Node {
	event, cause := plan.NewColumn(eventColumn, types.Text), plan.NewColumn(causeColumn.Name, causeColumn.Type)
	c.feed = follow.NewFeed(c.pair, types.BatchSize)
	scan, fed := &plan.Foreign{Table: c.pair, Request: c.feed}, map[*plan.Column]plan.Expr{}
	for _, column := range slices.Concat(position, c.zones.columns, []*plan.Column{event, cause}) {
		own := plan.NewColumn(column.Name, column.T)
		own.ID = c.pair.AddColumn(catalog.Column{Name: column.Name, Type: column.T}).ID
		scan.Columns, fed[column] = append(scan.Columns, own), own
	}
	selected = append(selected, event)
	for _, at := range c.stage.vehicleColumns() {
		selected = append(selected, position[at])
	}
	project := &plan.Project{Input: scan}
	for _, e := range append(selected, cause) {
		item := plan.Item{Column: plan.NewColumn("", e.Type()), Expr: plan.Substitute(e, fed)}
		project.Items = append(project.Items, item)
	}
	return project
}

// forget lets go of what a pass has found.
func (c *crossings) forget() {
	c.view, c.events, c.moved = nil, nil, map[string]*whereabouts{}
	c.feed.Set(nil, 0, 0)
	c.zones.forget()
	if c.memory.Held() > follow.IdleBytes {
		c.describing.Free()
	}
	c.memory.Release()
}

// hasRoom and add make crossings the outlet of the positions' source, which has no events for it.
func (c *crossings) hasRoom() bool   { return c.memory.Held() < c.allowance }
func (c *crossings) add(*events) int { return 0 }

// find notes the crossings of a batch of positions, whose zones the query has just found. After an
// error it has noted none.
func (c *crossings) find(batch *follow.Batch, q *query) error {
	moved, pairs, vehicleColumns := map[string]*whereabouts{}, follow.NewVectors(c.pair), c.stage.vehicleColumns()
	known, matches, bytes := map[string]*whereabouts{}, q.order, 0
	for i := range batch.Changes {
		change := &batch.Changes[i]
		var rows []int32
		for ; len(matches) > 0 && matches[0].origin == change.After; matches = matches[1:] {
			rows = append(rows, matches[0].row)
		}
		vehicle := string(appendKey(nil, batch.After, vehicleColumns, change.After))
		was, err := c.recall(vehicle, known)
		if err != nil {
			return err
		}
		now := c.zones.whereabouts(q.results, rows)
		leaves, enters := was.without(now), now.without(was)
		if len(leaves)+len(enters) == 0 && (len(rows) == 0 || was.sameForm(now)) {
			continue
		}
		known[vehicle], moved[vehicle] = now, now
		bytes += len(vehicle) + now.bytes()
		for _, zone := range leaves {
			c.addPair(pairs, batch, change, c.zones.values(was, zone), left)
		}
		for _, zone := range enters {
			c.addPair(pairs, batch, change, c.zones.values(now, zone), entered)
		}
	}
	return c.note(pairs, moved, bytes)
}

// recall finds where a vehicle was last. known spares reading that twice for one batch.
func (c *crossings) recall(vehicle string, known map[string]*whereabouts) (was *whereabouts, err error) {
	if was = known[vehicle]; was != nil {
		return was, nil
	}
	if was = c.moved[vehicle]; was == nil {
		was, err = readWhereabouts(c.view, c.stage.Journal.Rows.Space(), vehicle)
	}
	known[vehicle] = was
	return was, err
}

func (c *crossings) addPair(
	pairs []*types.Vector, batch *follow.Batch, change *follow.Change, zone []types.Value, event string,
) {
	for i, column := range batch.After {
		pairs[i].Append(column.Get(int(change.After)))
	}
	for i, value := range append(zone, types.Of(event), causeOfChange(change).value()) {
		pairs[len(batch.After)+i].Append(value)
	}
}

// note runs the select list over the pairs, and keeps the events.
func (c *crossings) note(pairs []*types.Vector, moved map[string]*whereabouts, bytes int) error {
	var events [][]byte
	if count := pairs[len(pairs)-1].Len(); count > 0 {
		c.feed.Set(pairs, 0, count)
		err := c.describing.Run(func(rows *types.Batch) error {
			for _, i := range rows.Rows {
				events = append(events, row.Append(nil, c.stage.Journal.Rows, rows.Columns, int(i)))
				bytes += eventBytes + len(events[len(events)-1])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := c.memory.Grow(bytes); err != nil {
		return err
	}
	c.events = append(c.events, events...)
	maps.Copy(c.moved, moved)
	return nil
}
