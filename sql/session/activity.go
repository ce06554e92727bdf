package session

import (
	"context"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
)

var (
	errCancelled          = pgerr.New(pgerr.QueryCanceled, "canceling statement due to user request")
	errStatementTimeout   = pgerr.New(pgerr.QueryCanceled, "canceling statement due to statement timeout")
	errTerminated         = pgerr.New(pgerr.AdminShutdown, "terminating connection due to administrator command")
	errTransactionTimeout = pgerr.New(pgerr.TransactionTimeout, "terminating connection due to transaction timeout")
	errIdleInTransaction  = pgerr.New(pgerr.IdleInTransactionSessionTimeout,
		"terminating connection due to idle-in-transaction timeout")
	errIdleSession = pgerr.New(pgerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
)

// activity is the part of a session that other goroutines see: what it is doing, and the means to
// stop it. The session's goroutine may read without the mutex what only it writes.
type activity struct {
	mu sync.Mutex
	report
	// ctx serves statement after statement until one is cancelled, to save making one for each.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// terminated, once set, is why the session must end.
	terminated *pgerr.Error

	statementAlarm, transactionAlarm, idleAlarm alarm
}

// report is a row of pg_stat_activity in the making.
type report struct {
	database        catalog.OID
	applicationName string
	address         net.Addr
	background      bool
	// active is true from a client's first message until the session is ready again.
	active bool
	status Status
	// query is the present or last text, with its secrets.
	query                                          string
	started, transactionStart, queryStart, changed time.Time
}

func (a *activity) init(now time.Time, database catalog.OID) {
	a.report = report{database: database, status: Idle, started: now, changed: now}
	a.ctx, a.cancel = context.WithCancelCause(context.Background())
}

func (a *activity) snapshot() report {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.report
}

func (a *activity) update(change func(*report)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.report)
}

func (a *activity) stopTimers() {
	a.statementAlarm.stop()
	a.transactionAlarm.stop()
	a.idleAlarm.stop()
}

// alarm is a time-out that costs nothing while it is not set.
type alarm struct{ timer *time.Timer }

// start does nothing if the alarm is already running, or if there is no limit.
func (a *alarm) start(limit time.Duration, ring func(*Session, *pgerr.Error), s *Session, reason *pgerr.Error) {
	if limit > 0 && a.timer == nil {
		a.timer = time.AfterFunc(limit, func() { ring(s, reason) })
	}
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
}

// activate notes that the session works on a text. It fails if the work is already cancelled.
func (s *Session) activate(query string) error {
	a := &s.activity
	a.idleAlarm.stop()
	if !a.active || a.query != query {
		now := s.directory.shared.Now()
		a.mu.Lock()
		if !a.active && a.ctx.Err() != nil && a.terminated == nil {
			a.ctx, a.cancel = context.WithCancelCause(context.Background())
		}
		a.active, a.query, a.queryStart, a.changed = true, query, now, now
		if s.tx.Txn() == nil {
			a.transactionStart = now
		}
		a.mu.Unlock()
		s.runner.Arrive(a.ctx, now)
	}
	return s.startStatementClock()
}

func (s *Session) startTransactionClock() {
	s.activity.transactionAlarm.start(s.followed.transactionTimeout, (*Session).Terminate, s, errTransactionTimeout)
}

func (s *Session) startStatementClock() error {
	s.followSettings()
	s.activity.statementAlarm.start(s.followed.statementTimeout, (*Session).cancelStatement, s, errStatementTimeout)
	if s.activity.ctx.Err() != nil {
		return context.Cause(s.activity.ctx)
	}
	return nil
}

// Ready ends a round of messages. It tells the client of changed settings and returns the status.
func (s *Session) Ready() Status {
	s.followSettings()
	s.reportSettings()
	s.dropLongText()
	a, status := &s.activity, s.status()
	a.statementAlarm.stop()
	now := s.directory.shared.Now()
	a.update(func(r *report) { r.active, r.status, r.changed = false, status, now })
	if status == Idle {
		a.idleAlarm.start(s.followed.idleSessionTimeout, (*Session).Terminate, s, errIdleSession)
	} else {
		a.idleAlarm.start(s.followed.idleInTransactionTimeout, (*Session).Terminate, s, errIdleInTransaction)
	}
	if status == InTransaction {
		s.startTransactionClock() // AND CHAIN may have begun it
	}
	return status
}

// longTextBytes is a text that an idle session must not hold unpaid.
const longTextBytes = 16 << 10

// dropLongText lets go of what a long statement has left behind.
func (s *Session) dropLongText() {
	if query := s.activity.query; len(query) > longTextBytes {
		start := strings.Clone(strings.ToValidUTF8(query[:longTextBytes], ""))
		s.activity.update(func(r *report) { r.query = start })
		s.splitter = syntax.Splitter{}
		s.portals.spare = nil
	}
	if unnamed := s.statements[""]; unnamed != nil && unnamed.Bytes() > maxUnpaidBytes {
		unnamed.Statement, unnamed.dormant = unnamed.Dormant(), true
	}
}

func (s *Session) status() Status {
	switch {
	case s.tx.Failed():
		return InFailedTransaction
	case s.tx.IsBlock():
		return InTransaction
	}
	return Idle
}

// cancelStatement fails the running statement. An idle session ignores it.
func (s *Session) cancelStatement(reason *pgerr.Error) {
	a := &s.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.active {
		a.cancel(reason)
	}
}

// Terminate fails the running statement and every later one, and wakes whoever serves the client,
// who must then close the session. Any goroutine may call it.
func (s *Session) Terminate(reason *pgerr.Error) {
	a := &s.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.terminated == nil {
		a.terminated = reason
		a.cancel(reason)
		s.client.Interrupt()
	}
}

// Terminated returns why the session must end, or nil.
func (s *Session) Terminated() *pgerr.Error {
	s.activity.mu.Lock()
	defer s.activity.mu.Unlock()
	return s.activity.terminated
}
