package sql

import (
	"math"
	"time"

	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// allRows is a count with no limit.
const allRows = math.MaxInt64

// portal is a statement with its arguments, and how far it has run. A cursor is a portal too.
type portal struct {
	statement *statement
	args      []types.Value
	formats   Formats
	// toClient sends rows to the session's client in the portal's formats.
	toClient emitter
	bulky    *bulkyPlans

	// named says that the portal is in the session's table, under name.
	name  string
	named bool
	// savepoint is the number of the last savepoint set before the portal was made.
	savepoint int
	// committed marks a cursor WITH HOLD that has outlived its transaction.
	committed bool
	cursorOptions
	created time.Time

	started bool
	// busy is true while the portal runs, during which its own statement may try to close it.
	busy bool
	// program, made from plan, is nil unless a query is under way.
	program *exec.Program
	plan    *queryPlan
	rows    rowWindow
	// outcome is known once the statement has run to its end.
	outcome outcome
	// keptBytes is the portal's share of the session's kept memory.
	keptBytes int
}

// emitter takes rows, and must not keep the batch.
type emitter func(types.Batch) error

// outcome is how a run of a portal ended.
type outcome struct {
	command string
	// rows is negative if the command's tag has no count.
	rows      int64
	suspended bool
}

func tagged(command string) outcome { return outcome{command: command, rows: -1} }

func (s *Session) newPortal(st *statement) *portal {
	p := s.sparePortal
	if s.sparePortal = nil; p == nil {
		p = &portal{}
		p.toClient = func(batch types.Batch) error { return s.client.Rows(batch, p.formats) }
	}
	*p = portal{
		statement: st, args: p.args[:0], formats: p.formats[:0], toClient: p.toClient, bulky: &s.bulky,
		savepoint: s.tx.lastSavepoint, created: s.activity.queryStart,
	}
	return p
}

func (s *Session) keepPortal(name string, p *portal) error {
	if s.portals[name] != nil {
		return pgerr.New(pgerr.DuplicateCursor, `cursor "%s" already exists`, name)
	}
	if len(s.portals) >= maxNamed {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a session can have at most %d cursors", maxNamed)
	}
	p.name, p.named, s.portals[name] = name, true, p
	return s.weighPortal(p)
}

func (s *Session) portalNamed(name, noun string) (*portal, error) {
	p := s.portals[name]
	switch {
	case p == nil && s.tx.failed:
		return nil, errFailedTransaction
	case p == nil:
		return nil, pgerr.New(pgerr.InvalidCursorName, `%s "%s" does not exist`, noun, name)
	case p.busy:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, name)
	}
	return p, nil
}

func (s *Session) closePortal(p *portal) {
	if p.named {
		delete(s.portals, p.name)
		_ = s.kept.count(&p.keptBytes, 0) // shrinking cannot fail
		p.named = false
	}
	p.stopProgram()
	p.rows.memory.Release()
	if !p.busy {
		clear(p.args)
		p.rows, s.sparePortal = rowWindow{}, p
	}
}

func (s *Session) closePortals(matches func(*portal) bool) {
	if len(s.portals) == 0 {
		return
	}
	for _, p := range s.portals {
		if matches(p) {
			s.closePortal(p)
		}
	}
}

// stopProgram closes the operators and hands them back to the plan, for its next run.
func (p *portal) stopProgram() {
	if program := p.program; program != nil {
		p.program = nil
		program.Close()
		p.bulky.park(p.plan, program)
	}
}

// start opens a query's operators on the rows that the transaction now sees.
func (s *Session) start(p *portal) error {
	st := p.statement
	if !st.plan.holdsFor(s) && !st.simple {
		if err := s.describe(st); err != nil {
			return err
		}
	}
	if err := s.refuseWrites(st.plan.Statement); err != nil {
		return err
	}
	program, err := st.plan.takeProgram(s)
	if err != nil {
		return err
	}
	p.started, p.plan, p.program = true, st.plan, program
	s.beginStatement()
	return program.Open(p.args)
}

// beginStatement fixes the rows that the statement sees. Its table locks must have been taken.
func (s *Session) beginStatement() {
	s.tx.queried = true
	s.tx.storage.BeginStatement()
}

// runPortal runs a portal until it has given limit rows, or to its end.
func (s *Session) runPortal(p *portal, limit int64, emit emitter) (outcome, error) {
	if p.started && p.statement.columns == nil {
		return outcome{}, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, p.name)
	}
	p.busy = true
	defer s.release(p)
	if !p.started && p.statement.plan == nil && limit == allRows {
		p.started = true
		var err error
		p.outcome, err = s.runUtility(p, emit)
		return p.outcome, err
	}
	if err := s.startForPart(p, limit); err != nil {
		return outcome{}, err
	}
	count, err := p.forward(limit, emit)
	result := p.outcome
	if result.command == "SELECT" || result.command == "" {
		result = outcome{command: "SELECT", rows: count}
	}
	if result.suspended = count == limit; err == nil {
		err = s.weighPortal(p)
	}
	return result, err
}

// release ends a run of the portal.
func (s *Session) release(p *portal) {
	p.busy = false
	if s.tx.storage != nil && s.nesting == 0 {
		s.tx.storage.EndStatement()
	}
}

// startForPart starts a portal if need be. A statement with effects must not stop half way, so if
// only some of its rows are wanted, it runs whole and they are stored.
func (s *Session) startForPart(p *portal, limit int64) (err error) {
	switch {
	case p.started:
		return nil
	case p.statement.plan == nil:
		p.started = true
		p.outcome, err = s.runUtility(p, p.rows.store)
		return err
	}
	if err := s.start(p); err != nil || limit == allRows || !p.plan.Writes {
		return err
	}
	return p.storeRest()
}

// nextBatch pulls from the operators. At their end it notes the outcome and returns nil.
func (p *portal) nextBatch() (*types.Batch, error) {
	if p.program == nil {
		return nil, nil
	}
	batch, err := p.program.Next()
	if err != nil {
		p.stopProgram()
		p.rows.broken = true
		return nil, err
	}
	if batch == nil {
		p.outcome = outcome{command: p.plan.Command, rows: p.program.Affected()}
		if p.plan.Command == "CALL" {
			p.outcome.rows = -1
		}
		p.stopProgram()
	}
	return batch, nil
}
