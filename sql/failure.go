package sql

import (
	"fmt"
	"runtime/debug"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/write"
)

// settle is deferred by every way from a client into its session. It turns a panic into an error,
// and has an error take its effect on the transaction.
func (s *Session) settle(err *error) {
	s.parsing.Release()
	if cause := recover(); cause != nil {
		*err = s.panicked(cause)
	}
	if *err != nil {
		*err = s.Fail(*err)
	}
}

func (s *Session) panicked(cause any) error {
	// The operators that were running may be in any state.
	s.plans.clear()
	stack := debug.Stack()
	if elsewhere, ok := cause.(*exec.HelperPanic); ok {
		cause, stack = elsewhere.Cause, elsewhere.Stack
	}
	if refusal, ok := cause.(valuesize.Refusal); ok {
		return refusal.Err
	}
	s.engine.counters.panics.Add(1)
	s.engine.options.Log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", stack).
		Str("query", syntax.Mask(s.activity.query)).Msg("a statement has panicked")
	return pgerr.New(pgerr.InternalError, "internal error: %v", cause)
}

// Fail aborts the transaction because of err, and returns the error to give the client.
func (s *Session) Fail(err error) error {
	s.activity.statementAlarm.stop()
	s.engine.counters.errors.Add(1)
	s.abort()
	failure := pgerr.From(write.Error(err))
	event := s.engine.options.Log.Debug()
	if failure.Code == pgerr.InternalError {
		event = s.engine.options.Log.Error()
	}
	if event.Enabled() {
		event.Str("code", string(failure.Code)).Str("query", syntax.Mask(s.activity.query)).Msg(failure.Message)
	}
	return failure
}

// Notice implements plug.Session. A notice whose SQLSTATE is of class 01 is a warning.
func (s *Session) Notice(notice *pgerr.Error) {
	if notice.Code >= "01" && notice.Code < "02" {
		s.warn(notice)
		return
	}
	if least := s.settings.Get(settings.ClientMinMessages); s.client != nil && least != "warning" && least != "error" {
		s.client.Notice("NOTICE", withoutPosition(notice))
	}
}

func (s *Session) warn(warning *pgerr.Error) {
	if s.client != nil && s.settings.Get(settings.ClientMinMessages) != "error" {
		s.client.Notice("WARNING", withoutPosition(warning))
	}
}

// withoutPosition is for an error that points into some other text than the client's.
func withoutPosition(err error) *pgerr.Error {
	bare := pgerr.From(write.Error(err))
	bare.Position = 0
	return bare
}
