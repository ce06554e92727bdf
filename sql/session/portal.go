package session

import (
	"math"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types"
)

// allRows is a count with no limit.
const allRows = math.MaxInt64

// portal is a statement with its arguments, and how far it has run. A cursor is a portal too.
type portal struct {
	statement *run.Statement
	args      []types.Value
	formats   Formats
	// toClient sends rows to the session's client in the portal's formats.
	toClient run.Emitter

	// named says that the portal is in the session's table, under name.
	name  string
	named bool
	// mark is the last one given to a savepoint before the portal was made.
	mark int
	// committed marks a cursor WITH HOLD that has outlived its transaction.
	committed bool
	cursorOptions
	created time.Time

	started bool
	// busy is true while the portal runs, during which its own statement may try to close it.
	busy bool
	// program is nil unless a query is under way.
	program *run.Program
	// tap stands in for it in a SUBSCRIBE.
	tap  *tap
	rows rowWindow
	// outcome is known once the statement has run to its end.
	outcome run.Outcome
	// record adds up the runs of a portal whose database is metered.
	record run.Record
	// keptBytes is the portal's share of the kept memory, and countedBytes that of its rows, which pay for themselves.
	keptBytes, countedBytes int
}

func (p *portal) errCannotRun() error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, p.name)
}

func (s *Session) portalNamed(name, noun string) (*portal, error) {
	p := s.portals.byName[name]
	switch {
	case p == nil && s.tx.Failed():
		return nil, txn.ErrFailed
	case p == nil:
		return nil, pgerr.New(pgerr.InvalidCursorName, `%s "%s" does not exist`, noun, name)
	case p.busy:
		return nil, p.errCannotRun()
	}
	return p, nil
}

// advance sends the client limit rows of a portal, which is then suspended, or all that there are.
func (s *Session) advance(p *portal, limit int64) (_ run.Outcome, suspended bool, err error) {
	if p.started && p.statement.Columns() == nil {
		return run.Outcome{}, false, p.errCannotRun()
	}
	p.busy = true
	defer s.release(p)
	if p.tap != nil || p.statement.Node() == nil && p.statement.Subscribe() != nil {
		return run.Outcome{}, true, s.runFeed(p, limit)
	}
	if !p.started && limit == allRows {
		p.started = true
		p.outcome, err = s.frame.Run(p.statement, p.args, p.toClient)
		p.rows.atEnd, p.rows.broken = true, err != nil
		return p.outcome, false, err
	}
	if err := p.startForPart(s.frame, limit); err != nil {
		return run.Outcome{}, false, err
	}
	count, err := p.forward(limit, p.toClient)
	if err != nil {
		return run.Outcome{}, false, err
	}
	outcome := p.outcome
	if outcome.Command == "SELECT" || outcome.Command == "" {
		outcome = run.Outcome{Command: "SELECT", Rows: count}
	}
	return outcome, count == limit, s.portals.weigh(p)
}

// release ends a run of the portal.
func (s *Session) release(p *portal) {
	p.busy = false
	s.tx.EndStatement()
}

// start opens a query on the rows that the transaction now sees. A portal outlives the statement
// that starts it, so it runs in the root frame.
func (p *portal) start(root *run.Frame) (err error) {
	p.started = true
	p.program, err = root.Start(p.statement, p.args)
	p.rows.broken = err != nil
	return err
}

// startForPart starts a portal if need be. A statement with effects must not stop half way, so if
// only some of its rows are wanted, it runs whole and they are stored.
func (p *portal) startForPart(root *run.Frame, limit int64) (err error) {
	switch {
	case p.tap != nil:
		return pgerr.Unsupported("reading a SUBSCRIBE inside another statement")
	case p.started:
		return nil
	case !p.statement.IsQuery():
		p.started = true
		p.outcome, err = root.Run(p.statement, p.args, p.rows.store)
		return err
	}
	if err := p.start(root); err != nil || limit == allRows || !p.statement.Writes() {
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
	if batch == nil {
		p.outcome, p.rows.broken = p.program.Outcome(), err != nil
		p.stop()
	}
	return batch, err
}

func (p *portal) stop() {
	if t := p.tap; t != nil {
		p.tap = nil
		t.Close()
	}
	if program := p.program; program != nil {
		p.program = nil
		program.Close()
	}
}
