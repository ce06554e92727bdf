package subscribe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/subscribe/kafka"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// errNotAlone says that a source's transaction does more than write rows, and so needs a local one of its own.
var errNotAlone = errors.New("the transaction must be applied alone")

// applier is the part of a leg that writes changes.
type applier struct {
	// targets are by the source's ID. That of a table whose changes are ignored has no member.
	targets map[string]*target
	// topicShape is what the source has been told of a topic's table, when that had topicVersion.
	topicShape   *source.Table
	topicVersion uint32

	// transactions counts the local ones. isAlone says that the present one is for a single one of the source's.
	transactions uint64
	isAlone      bool
	// writing and op are those of the present statement: a run of changes of one kind to one table.
	writing *target
	op      source.Op
	changes int64
}

// fault is the failure of a change, which trying again will not cure.
type fault struct {
	error
	member catalog.OID
	record *source.Record
}

func (l *leg) begin(first *piece, alone bool) {
	l.transactions++
	l.isAlone, l.writing, l.changes = alone, nil, 0
	if first.at != nil {
		l.activity.update(func(r *report) { r.applying = first.committed })
	}
}

// applyTogether applies some whole transactions, each as a commit of its own, with one sync. If one of them fails or
// needs more, those before it go first.
func (l *leg) applyTogether(count int) error {
	failed := count
	err := l.transact(l.ctx, func(f *run.Frame) error {
		l.begin(&l.pending[0], false)
		for failed = 0; failed < count; failed++ {
			f.Txn().EndPart()
			if err := cmp.Or(l.applyPiece(f, &l.pending[failed]), l.endStatement()); err != nil {
				return err
			}
		}
		return l.store(f, l.after(l.pending[:count]))
	})
	if err == nil {
		return l.committed(count)
	}
	if _, isFault := errors.AsType[*fault](err); !isFault && !errors.Is(err, errNotAlone) &&
		!errors.Is(err, storage.ErrUndivided) && !isLasting(err) {
		return err
	}
	if err := l.membersChanged(); err != nil {
		return err
	}
	if failed == count { // the commit was refused, for the sake of any of them
		failed = count / 2
	}
	if failed == 0 {
		return l.applyAlone()
	}
	return l.applyTogether(failed)
}

func (l *leg) committed(count int) error {
	l.advance(count)
	l.stored, l.hasWorked = l.at, true
	l.activity.update(func(r *report) {
		r.running, r.failure, r.heard, r.changes = true, "", l.Saved, r.changes+l.changes
	})
	return l.acknowledge()
}

// applyAlone applies the first pending transaction, which may be of any size, and may change tables and members.
func (l *leg) applyAlone() error {
	first := l.pending[0]
	err := l.transact(l.ctx, func(f *run.Frame) error {
		l.begin(&first, true)
		for {
			if err := l.applyPiece(f, &l.pending[0]); err != nil {
				return err
			}
			if l.pending[0].next != nil {
				return cmp.Or(l.endStatement(), l.store(f, l.after(l.pending[:1])))
			}
			if err := l.nextPiece(f.Context()); err != nil {
				return err
			}
		}
	})
	if err == nil {
		return cmp.Or(l.committed(1), l.membersChanged())
	}
	failure, isFault := errors.AsType[*fault](err)
	if !isFault {
		return err
	}
	if err := cmp.Or(l.savePosition(), l.resolve(failure, &first)); err != nil {
		return err
	}
	if first.next == nil {
		return errAgain // its first pieces are gone
	}
	return l.membersChanged()
}

func (l *leg) nextPiece(ctx context.Context) (err error) {
	for l.pending = l.pending[1:]; len(l.pending) == 0; {
		if l.pending, err = l.queue.take(); len(l.pending) > 0 || err != nil {
			return err
		}
		select {
		case <-l.queue.filled:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return context.Cause(ctx)
}

func (l *leg) applyPiece(f *run.Frame, p *piece) error {
	isSkipped := l.skip != nil && p.at != nil && p.at.Reached(l.skip) && l.skip.Reached(p.at)
	for i := range p.changes {
		change := &p.changes[i]
		if change.Record != nil && l.Skip != "" && kafka.Place(change.Record) == l.Skip {
			l.Skip = ""
			continue
		}
		t, err := l.targetOf(f, change)
		switch {
		case err != nil || t.member == nil:
		case isSkipped:
			err = l.alter(f, t.member, func(m *member) error { m.Whole = false; return nil })
		default:
			err = l.apply(f, t, change)
		}
		if err != nil {
			return t.blame(err, change.Record)
		}
	}
	return nil
}

// alter changes a member in the midst of a source's transaction.
func (l *leg) alter(f *run.Frame, m *member, change func(*member) error) error {
	if !l.isAlone {
		return errNotAlone
	}
	before := *m
	if err := cmp.Or(l.endStatement(), change(m)); err != nil || *m == before {
		return err
	}
	clear(l.targets)
	return l.save(f.Txn(), m)
}

func (l *leg) apply(f *run.Frame, t *target, change *source.Change) error {
	switch change.Op {
	case source.Reshape: // finding the target has seen to it
		return nil
	case source.Reject:
		return change.Err
	case source.Recopy:
		return l.alter(f, t.member, func(m *member) error { m.copyAgain(mendRows, false); return nil })
	case source.Truncate:
		return l.alter(f, t.member, func(*member) error { return t.truncate() })
	}
	if t != l.writing || change.Op != l.op {
		if err := l.endStatement(); err != nil {
			return err
		}
		f.Txn().BeginStatement()
		l.writing, l.op = t, change.Op
	}
	l.changes, t.record = l.changes+1, change.Record
	err := t.write(change)
	if errors.Is(err, errNoRow) && !t.member.Whole {
		l.noteMissing(t.member, change)
		return nil
	}
	return err
}

func (l *leg) endStatement() error {
	t := l.writing
	if t == nil {
		return nil
	}
	l.writing = nil
	return t.blame(t.replica.Finish(), t.record)
}

// noteMissing tells of a change whose row is not there. As in PostgreSQL, the change is left out.
func (l *leg) noteMissing(m *member, change *source.Change) {
	if change.Record != nil {
		return // a tombstone may well outlive its row
	}
	const note = "A row that the source changed was not in this table, so the change was left out."
	l.activity.update(func(r *report) {
		if r.notes[m.ID] == "" {
			l.task.Log.Warn().Str("subscription", l.sub.Name).Stringer("table", m.Name).Msg(note)
		}
		r.notes[m.ID] = note
	})
}

// targetOf finds where a change goes, and locks that table. Even with an error, it gives the member.
func (l *leg) targetOf(f *run.Frame, change *source.Change) (*target, error) {
	layout := change.Table
	t := l.targets[layout.ID]
	if t != nil && t.layout == layout && (t.member == nil || t.lockedIn == l.transactions && t.catalog == f.Catalog()) {
		return t, nil
	}
	if t == nil || t.layout != layout {
		t = &target{layout: layout}
		t.member = l.find(func(m *member) bool { return m.Shape.ID == layout.ID && l.takesChanges(m) })
		if err := l.fit(f, t, change.Op); err != nil {
			return t, err
		}
	}
	if t.member != nil && !l.takesChanges(t.member) {
		t.member = nil
	}
	l.targets[layout.ID] = t
	if t.member == nil {
		return t, nil
	}
	return t, l.bind(f, t)
}

// fit sees to it that a member can take rows of the layout that the log now has, or else takes no more.
func (l *leg) fit(f *run.Frame, t *target, op source.Op) error {
	m, layout := t.member, t.layout
	covers := func() bool {
		return !slices.ContainsFunc(m.Shape.Columns, func(c source.Column) bool { return layout.Position(c.Name) < 0 })
	}
	switch {
	case m == nil || l.topicShape != nil || op == source.Recopy || op == source.Reject:
		return nil
	case sameLayout(m.Shape, layout) && op != source.Reshape, m.needsSnapshot() && covers():
		return nil
	}
	return l.alter(f, m, func(m *member) error {
		now, err := l.shapeBehind(f.Context(), m, layout)
		switch {
		case err != nil:
			return err
		case now == nil || m.needsSnapshot():
			m.copyAgain(mendRows, true)
		default:
			err = l.migrate(l.sub.Def.editor(f), m, now)
		}
		m.Following = m.Following && covers()
		return err
	})
}

// shapeBehind gives the whole shape of which the log has told a part, or nil if the table has changed again since.
func (l *leg) shapeBehind(ctx context.Context, m *member, layout *source.Table) (*source.Table, error) {
	if layout.Exact {
		l.looks.Add(1)
		return layout, nil
	}
	found, err := l.look(ctx)
	if err != nil {
		return nil, err
	}
	if now := found.byID[m.Shape.ID]; now != nil && sameLayout(now, layout) {
		return now, nil
	}
	return nil, nil
}

func (l *leg) bind(f *run.Frame, t *target) error {
	table, err := lockTable(f, t.member.Table, lock.RowExclusive)
	t.lockedIn = l.transactions
	if err != nil || t.catalog == f.Catalog() {
		return err
	}
	if l.topicShape != nil && (table.Version != l.topicVersion || !slices.Equal(shapeOf(table).Identity, l.topicShape.Identity)) {
		return errAgain
	}
	if err := l.endStatement(); err != nil {
		return err
	}
	return t.bind(f, table, cmp.Or(l.topicShape, t.member.Shape))
}

// resolve deals with a fault, in such a way that the same transaction will not have it again.
func (l *leg) resolve(failure *fault, p *piece) error {
	if failure.record != nil {
		return l.reject(failure, p)
	}
	found, err := l.look(l.ctx)
	if err != nil {
		return err
	}
	m := l.member(failure.member)
	now := found.byID[m.Shape.ID]
	hasMigrated := now != nil && !sameShape(m.Shape, now)
	diverged := l.showsDivergence(m, failure.error)
	cause := pgerr.From(failure.error)
	cause.Message += fmt.Sprintf(", in the source's transaction that finished at %s", p.at)
	if !hasMigrated && !diverged && !m.needsSnapshot() && l.sub.Def.isOn("disable_on_error") {
		return l.halt(l.ctx, cause, false)
	}
	return l.transact(l.ctx, func(f *run.Frame) (err error) {
		switch {
		case hasMigrated && !m.needsSnapshot():
			err = l.migrate(l.sub.Def.editor(f), m, now)
			m.Following = false
		case m.needsSnapshot() || diverged:
			m.copyAgain(mendRows, false)
		case cause.Code[:2] == "23" || cause.Code[:2] == "22":
			l.stopMember(m, cause, fmt.Sprintf(
				"Remove the cause and ENABLE the subscription, or SKIP (lsn = '%s'), or RESYNC TABLE.", p.at))
			m.Resume = l.at.String()
		default:
			l.stopMember(m, cause, resyncAdvice)
		}
		return cmp.Or(err, l.save(f.Txn(), m))
	})
}

// showsDivergence reports whether a change can only have failed because the copy is not what the source's table was,
// as after migrations that have since been undone.
func (l *leg) showsDivergence(m *member, err error) bool {
	table, failure := l.task.Engine.Catalog().Relation(m.Table), pgerr.From(err)
	if table == nil || !m.Whole {
		return errors.Is(err, errNoValue)
	}
	return failure.Code[:2] == "22" || table.PrimaryKey() != nil && failure.Constraint == table.PrimaryKey().Name
}

// reject has the errors table take a topic's record, or else stops the subscription.
func (l *leg) reject(failure *fault, p *piece) error {
	errorsTable, cause := l.sub.Def.Topic.ErrorsTable, failure.error
	if errorsTable == 0 || pgerr.Is(cause, pgerr.InsufficientPrivilege) {
		return l.halt(l.ctx, errRecord(failure.record, cause), false)
	}
	err := l.transact(l.ctx, func(f *run.Frame) error {
		return cmp.Or(park(f, errorsTable, failure.record, cause), l.store(f, p.next))
	})
	switch {
	case isLasting(err):
		return l.halt(l.ctx, errRecord(failure.record, pgerr.New(pgerr.From(err).Code,
			"%v; and the errors table refuses it: %v", cause, err)), false)
	case err != nil:
		return err
	}
	return l.committed(1)
}
