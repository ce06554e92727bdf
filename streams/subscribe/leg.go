package subscribe

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// saveEvery is how often a position is stored that has moved without a change to any row.
const saveEvery = 500 * time.Millisecond

// route is a stretch of the source's log. The zero route goes on until a table needs a copy.
type route struct {
	// until is where it ends, if that is known.
	until source.Position
	// atLeast keeps it going for a while, although a table needs a copy.
	atLeast time.Duration
	// only is the one member that is catching up on what the others have had.
	only catalog.OID
}

// leg is the following of one route, over one connection.
type leg struct {
	*job
	route
	ctx   context.Context
	began time.Time
	queue *queue
	// pending has been taken from the queue.
	pending []piece
	// at is how far the copy has got, and stored what a restart would go on from.
	at, stored source.Position
	skip       source.Position
	// awaited is the oldest survey that the copy has yet to reach.
	awaited *survey
	// wantsCopy says that some member needs a snapshot, and isHeld that some has a position to resume from.
	wantsCopy, isHeld bool
	isConnected       bool
	applier
}

// follow applies a route's changes.
func (j *job) follow(ctx context.Context, r route) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := &leg{job: j, route: r, ctx: ctx, began: j.clock.Now()}
	shapes, err := l.prepare()
	if err != nil || l.isOver() {
		return err
	}
	defer l.queue.memory.Release()
	var reader sync.WaitGroup
	defer reader.Wait()
	defer cancel()
	from := l.at
	reader.Go(func() {
		err := j.task.Guard(func() error { return j.source.Follow(ctx, from, shapes, l.queue) })
		l.queue.fail(cmp.Or(err, error(pgerr.New(pgerr.ConnectionFailure, "the source has ended its stream"))))
	})
	return l.run()
}

// replay has a member that had stopped catch up with the others.
func (j *job) replay(ctx context.Context, id catalog.OID) error {
	until, err := j.source.ParsePosition(j.Position)
	if err == nil {
		err = j.follow(ctx, route{until: until, only: id})
	}
	lost, isLost := errors.AsType[*source.Lost](err)
	if err != nil && !isLost {
		return err
	}
	return j.transact(ctx, func(f *run.Frame) error {
		m := j.member(id)
		if isLost {
			j.stopMember(m, lost, resyncAdvice)
		} else if m.State == copying && m.Fill == replayLog {
			m.goLive()
		}
		return j.save(f.Txn(), m)
	})
}

func (st *state) member(id catalog.OID) *member {
	return st.find(func(m *member) bool { return m.ID == id })
}

// prepare finds where the leg starts, and returns the shapes of the tables that it is for.
func (l *leg) prepare() (shapes []*source.Table, err error) {
	from := l.Position
	if l.only != 0 {
		from = l.member(l.only).Resume
	}
	if l.at, err = l.source.ParsePosition(from); err != nil {
		return nil, err
	}
	if l.Skip != "" && l.sub.Def.Form != fromTopic {
		if l.skip, err = l.source.ParsePosition(l.Skip); err != nil {
			return nil, err
		}
	}
	if table := l.task.Engine.Catalog().Relation(l.topicTable()); table != nil {
		l.topicShape, l.topicVersion = shapeOf(table), table.Version
		shapes = []*source.Table{l.topicShape}
	}
	for _, m := range l.members {
		if l.takesChanges(m) && l.topicShape == nil {
			shapes = append(shapes, m.Shape)
		}
	}
	l.stored, l.queue = l.at, newQueue(l.ctx, l.at)
	return shapes, l.membersChanged()
}

func (l *leg) topicTable() catalog.OID {
	if l.sub.Def.Form != fromTopic {
		return 0
	}
	return l.sub.Def.Tables[0]
}

func (l *leg) takesChanges(m *member) bool {
	if l.only != 0 {
		return m.ID == l.only && m.State == copying && m.Fill == replayLog
	}
	return m.follows()
}

// membersChanged follows each transaction that may have changed a member, or that has failed.
func (l *leg) membersChanged() error {
	l.targets = map[string]*target{}
	l.wantsCopy = l.find((*member).needsSnapshot) != nil
	l.isHeld = l.find(func(m *member) bool { return m.Resume != "" }) != nil
	return l.acknowledge()
}

// acknowledge lets the source forget what is no longer needed.
func (l *leg) acknowledge() (err error) {
	durable := l.stored
	if l.isHeld {
		durable, err = l.earliest(l.source)
	}
	if err == nil {
		l.queue.durable.Store(&durable)
	}
	return err
}

func (l *leg) isOver() bool {
	switch {
	case l.only != 0 && !l.takesChanges(l.member(l.only)):
		return true
	case l.until != nil:
		return l.at.Reached(l.until)
	}
	return l.wantsCopy && l.clock.Now().Sub(l.began) >= l.atLeast
}

func (l *leg) run() (err error) {
	for err == nil && !l.isOver() {
		if len(l.pending) == 0 {
			err = l.await()
		} else {
			err = l.step()
		}
		if err == nil {
			err = l.reviewSurvey()
		}
	}
	if err != nil {
		return err
	}
	return l.savePosition()
}

// await waits for pieces, for a survey, or for the time to store the position.
func (l *leg) await() (err error) {
	if l.pending, err = l.queue.take(); len(l.pending) > 0 || err != nil {
		return err
	}
	l.activity.update(func(r *report) { r.applying = time.Time{} })
	var surveys chan *survey
	if l.awaited == nil && l.until == nil {
		surveys = l.surveys
	}
	var due chan struct{}
	if l.wantsCopy || !l.stored.Reached(l.at) {
		due = make(chan struct{}, 1)
		defer l.clock.At(l.clock.Now().Add(saveEvery), func() { raise(due) })()
	}
	select {
	case <-l.queue.filled:
	case l.awaited = <-surveys:
	case <-due:
		return l.savePosition()
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
	return nil
}

// step applies the first pending transaction, with as many of the next as can share its commit.
func (l *leg) step() error {
	if !l.isConnected {
		l.isConnected = true
		if l.activity.read().failure == "" {
			l.markRunning() // after a failure, it takes more than a connection to show that all is well
		}
	}
	count, hasChanges := 0, false
	for ; count < len(l.pending) && l.pending[count].next != nil && !l.isBeyond(&l.pending[count]); count++ {
		hasChanges = hasChanges || len(l.pending[count].changes) > 0
	}
	switch {
	case l.isBeyond(&l.pending[0]):
		l.at = l.until
	case count == 0:
		return l.applyAlone()
	case hasChanges:
		return l.applyTogether(count)
	default:
		l.advance(count)
		if l.clock.Now().Sub(l.Saved) >= saveEvery {
			return l.savePosition()
		}
	}
	return nil
}

// isBeyond reports whether a piece shows that the route's end has been reached.
func (l *leg) isBeyond(p *piece) bool {
	return l.until != nil && cmp.Or(p.at, p.next).Reached(l.until)
}

// after is the position that follows some pieces. A source that is finding its place may pass earlier ones.
func (l *leg) after(pieces []piece) source.Position {
	at := l.at
	for i := range pieces {
		if p := &pieces[i]; p.at != nil || p.next.Reached(at) {
			at = p.next
		}
	}
	return at
}

func (l *leg) advance(count int) {
	l.at, l.pending = l.after(l.pending[:count]), l.pending[count:]
}

func (l *leg) savePosition() error {
	if l.stored.Reached(l.at) {
		return nil
	}
	if err := l.transact(l.ctx, func(f *run.Frame) error { return l.store(f, l.at) }); err != nil {
		return err
	}
	l.stored = l.at
	return l.acknowledge()
}

// store has a position commit with the transaction.
func (l *leg) store(f *run.Frame, position source.Position) error {
	if l.only != 0 {
		m := l.member(l.only)
		if l.takesChanges(m) {
			m.Resume = position.String()
		}
		return l.save(f.Txn(), m)
	}
	if l.skip != nil && !l.skip.Reached(position) {
		l.Skip = ""
	}
	return l.moveTo(f, position)
}

// reviewSurvey acts on the awaited survey, once the copy has reached it.
func (l *leg) reviewSurvey() error {
	if l.awaited == nil && l.until == nil {
		select {
		case l.awaited = <-l.surveys:
		default:
		}
	}
	s := l.awaited
	if s == nil || !l.isConnected || !l.at.Reached(s.Position) {
		return nil
	}
	l.awaited = nil
	if s.looks != l.looks.Load() {
		raise(l.activity.surveyNow)
		return nil
	}
	if s.listing != nil {
		if err := l.amend(l.ctx, func(r roster) error { return l.reconcile(r, s) }); err != nil {
			return err
		}
	}
	l.markRunning()
	l.activity.update(func(r *report) { r.answered, r.current, r.unreached = s.asked, s.began, time.Time{} })
	return l.membersChanged()
}
