package session

import (
	"time"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// portals is a session's table of portals. It is a participant of the transaction: a portal ends with
// the transaction or savepoint that it was made in, unless it is a cursor WITH HOLD.
type portals struct {
	byName map[string]*portal
	kept   *run.Kept
	client Client
	// disk takes the rows that spill.
	disk *storage.Store
	// spare is the last one closed, kept to save an allocation.
	spare    *portal
	lastMark int
	// unnamed counts the names made up for routines' cursors.
	unnamed int
}

// make gives a portal that has no name yet.
func (t *portals) make(st *run.Statement, now time.Time) *portal {
	p := t.spare
	t.spare = nil
	if p == nil {
		p = &portal{}
		p.toClient = func(batch types.Batch) error { return t.client.Rows(batch, p.formats) }
	}
	*p = portal{
		statement: st, args: p.args[:0], formats: p.formats[:0], toClient: p.toClient, mark: t.lastMark, created: now,
	}
	p.rows.budget = storeBudget{store: t.disk, memory: memory.Sessions.Account()}
	return p
}

func (t *portals) keep(name string, p *portal) error {
	if t.byName[name] != nil {
		return pgerr.New(pgerr.DuplicateCursor, `cursor "%s" already exists`, name)
	}
	if len(t.byName) >= maxNamed {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a session can have at most %d cursors", maxNamed)
	}
	p.name, p.named, t.byName[name] = name, true, p
	return t.weigh(p)
}

// weigh charges for a portal as it now stands, if it has a name. The unnamed one is replaced by the next.
func (t *portals) weigh(p *portal) error {
	if !p.named || p.name == "" {
		return nil
	}
	bytes := p.statement.Bytes()
	for _, arg := range p.args {
		bytes += arg.Bytes()
	}
	if err := t.kept.Resize(&p.keptBytes, bytes); err != nil {
		return err
	}
	bytes = p.rows.budget.memory.Held()
	if p.program != nil {
		bytes += p.program.PausedBytes()
	}
	return t.kept.Count(&p.countedBytes, bytes)
}

// store has a cursor keep all its remaining rows.
func (t *portals) store(p *portal) error {
	if err := p.storeRest(); err != nil {
		return err
	}
	return t.weigh(p)
}

func (t *portals) close(p *portal) {
	if p.named {
		delete(t.byName, p.name)
		t.kept.Release(&p.keptBytes)
		_ = t.kept.Count(&p.countedBytes, 0) // shrinking cannot fail
		p.named = false
	}
	p.stop()
	p.rows.budget.release()
	if !p.busy {
		clear(p.args)
		p.rows, t.spare = rowWindow{}, p
	}
}

func (t *portals) closeIf(matches func(*portal) bool) {
	if len(t.byName) == 0 {
		return
	}
	for _, p := range t.byName {
		if matches(p) {
			t.close(p)
		}
	}
}

func (t *portals) closeAll() { t.closeIf(func(*portal) bool { return true }) }

func (t *portals) Mark() int {
	t.lastMark++
	return t.lastMark
}

func (t *portals) RollbackTo(mark int) {
	t.closeIf(func(p *portal) bool { return !p.committed && p.mark >= mark })
}

func (t *portals) Prepare() error {
	t.closeIf(func(p *portal) bool { return !p.hold })
	for _, p := range t.byName {
		if err := t.store(p); err != nil {
			return run.WithoutPosition(err)
		}
	}
	return nil
}

func (t *portals) Finish(committed bool) {
	if !committed {
		t.closeIf(func(p *portal) bool { return !p.committed })
	}
	for _, p := range t.byName {
		p.committed = true
	}
}
