package subscribe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/pipeline"
)

// status is all that is known of how a subscription does.
type status struct {
	*subscription
	*state
	report
	restored bool
}

func (s *service) statusOf(sub *subscription, store *storage.Store, reader kv.Reader) (*status, error) {
	st, err := readState(reader, sub.ID)
	return &status{sub, st, s.activityOf(sub.ID).read(), sub.Def.isRestored(store)}, err
}

func (s *status) isEnabled() bool { return !s.Def.Disabled && !s.restored }

// word is the state that freshet.subscriptions shows.
func (s *status) word() string {
	switch {
	case !s.isEnabled():
		return "disabled"
	case s.Halt != "":
		return "stopped"
	case s.failure != "":
		return "failing"
	case s.find(func(m *member) bool { return m.State == copying }) != nil:
		return "copying"
	case !s.running:
		return "connecting"
	}
	return "live"
}

// ownError is what is wrong with the subscription as a whole.
func (s *status) ownError() string {
	switch {
	case s.restored:
		return restoredAdvice
	case s.Def.Disabled:
		return s.Halt
	}
	return cmp.Or(s.Halt, s.failure)
}

func (s *status) lastError() string {
	if m := s.find(func(m *member) bool { return m.State == stopped }); m != nil && s.ownError() == "" {
		return "table " + m.Name.String() + ": " + m.Error
	}
	return s.ownError()
}

func (s *status) lag(now time.Time) time.Duration {
	if since := s.behindSince(s.Saved); !since.IsZero() {
		return max(now.Sub(since), 0)
	}
	return 0
}

// tableStatus is a member's state and error. None is live in a subscription that has stopped.
func (s *status) tableStatus(m *member) (tableState, string) {
	if s.Halt != "" && m.State != skipped {
		return stopped, cmp.Or(m.Error, s.Halt)
	}
	return m.State, cmp.Or(m.Error, s.notes[m.ID])
}

func (s *status) rowsCopied(m *member) int64 {
	if progress := s.copies[m.ID]; progress != nil && m.needsSnapshot() {
		return progress.Rows.Load()
	}
	return m.Rows
}

func mayInspect(cat *catalog.Catalog, role catalog.OID, sub *subscription) bool {
	return cat.Owns(role, sub.Extra) || cat.IsMember(role, catalog.Monitor)
}

// nodes are the subscriptions and their tables, for freshet.pipeline.
func (s *service) nodes(cat *catalog.Catalog) (nodes []pipeline.Node, err error) {
	all, err := subscriptions.List(cat, func(*catalog.Extra) bool { return true })
	writers := map[catalog.OID]int{}
	for _, sub := range all {
		measured := &measurement{service: s, sub: sub}
		nodes = append(nodes, pipeline.Node{
			Kind: pipeline.Subscription, ID: sub.ID, Database: sub.Parent, Name: sub.Name, From: sub.Def.Origin,
			Access:  func(role catalog.OID) pipeline.Access { return access(cat, role, sub, nil) },
			Measure: measured.subscription,
			AskSource: func(context.Context) (pipeline.Reached, error) {
				return s.activityOf(sub.ID).askSource(), nil
			},
		})
		for _, id := range sub.Def.Tables {
			table := cat.Relation(id)
			if table == nil {
				continue
			}
			// A table that several subscriptions fill is one node, which is measured by the first.
			if i, isListed := writers[id]; isListed {
				nodes[i].Reads = append(nodes[i].Reads, sub.ID)
				continue
			}
			writers[id] = len(nodes)
			nodes = append(nodes, pipeline.Node{
				Kind: pipeline.SubscribedTable, ID: id, Database: sub.Parent, Schema: object.NameOf(cat, table.Parent),
				Name: table.Name, Reads: []catalog.OID{sub.ID}, Fills: id,
				Access:  func(role catalog.OID) pipeline.Access { return access(cat, role, sub, table) },
				Measure: func(now pipeline.Moment) (pipeline.Standing, error) { return measured.table(now, id) },
			})
		}
	}
	return nodes, err
}

func access(cat *catalog.Catalog, role catalog.OID, sub *subscription, table *catalog.Relation) pipeline.Access {
	switch {
	case mayInspect(cat, role, sub):
		return pipeline.Inspected
	case table == nil || cat.SeesAll(role, table):
		return pipeline.Listed
	}
	return pipeline.Hidden
}

// measurement reads a subscription's status once for all of its nodes.
type measurement struct {
	*service
	sub    *subscription
	moment pipeline.Moment
	status *status
}

func (m *measurement) read(now pipeline.Moment) (err error) {
	if m.status == nil || m.moment != now {
		m.moment = now
		m.status, err = m.statusOf(m.sub, now.Store, now.View)
	}
	if err != nil {
		m.status = nil
	}
	return err
}

func (m *measurement) subscription(now pipeline.Moment) (pipeline.Standing, error) {
	if err := m.read(now); err != nil {
		return pipeline.Standing{}, err
	}
	s := m.status
	standing := pipeline.Standing{
		Since: s.behindSince(s.Saved), Error: s.ownError(), RetainedBytes: max(s.retainedBytes, 0), Handled: s.changes,
		Loading: s.word() == "copying" || s.word() == "connecting",
	}
	if t := s.Def.Topic; t != nil && t.ErrorsTable != 0 {
		standing.Parked = countParked(now.View, now.Catalog.Relation(t.ErrorsTable))
	}
	switch {
	case s.restored:
		standing.Paused, standing.Error = restoredAdvice, ""
	case s.Def.Disabled:
		standing.Paused = "it is disabled"
	}
	return standing, nil
}

func (m *measurement) table(now pipeline.Moment, id catalog.OID) (pipeline.Standing, error) {
	if err := m.read(now); err != nil {
		return pipeline.Standing{}, err
	}
	i := slices.IndexFunc(m.status.members, func(member *member) bool { return member.Table == id })
	if i < 0 {
		return pipeline.Standing{Loading: true}, nil
	}
	member := m.status.members[i]
	return pipeline.Standing{Loading: member.State != live, Error: member.Error, Handled: m.status.rowsCopied(member)}, nil
}
