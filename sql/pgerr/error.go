// Package pgerr is the error that clients see: a SQLSTATE, a message and PostgreSQL's optional
// fields. Notices have the same shape.
package pgerr

import (
	"errors"
	"fmt"

	"github.com/freshetdb/freshet/internal/memory"
)

// Error carries the fields of an ErrorResponse or a NoticeResponse.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Where says what was being done, such as the line of a COPY.
	Where string
	// Position is one more than the byte offset of the fault in the text that was parsed, or zero.
	// The session turns it into a character position in the text that the client sent.
	Position int
	// Row is which of a statement's inserted rows was refused, counted from 1, or zero.
	// COPY turns it into a line.
	Row int

	Schema, Table, Column, Constraint, DataType string
	// Routine names PostgreSQL's source function, for the few errors that drivers recognise by it.
	Routine string
}

// New formats an error.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported reports a feature that Freshet does not implement, as "<feature> is not supported".
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

func (e *Error) Error() string { return e.Message }

// WithDetail sets the DETAIL field and returns e.
func (e *Error) WithDetail(format string, args ...any) *Error {
	e.Detail = fmt.Sprintf(format, args...)
	return e
}

// WithHint sets the HINT field and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Within adds a line to the CONTEXT field, for something that encloses what is there, and returns e.
func (e *Error) Within(format string, args ...any) *Error {
	if e.Where != "" {
		e.Where += "\n"
	}
	e.Where += fmt.Sprintf(format, args...)
	return e
}

// At points e at a location as the grammar gives it: a byte offset, negative when unknown.
// The first location set wins, as it comes from the innermost construct.
func (e *Error) At(location int32) *Error {
	if e.Position == 0 && location >= 0 {
		e.Position = int(location) + 1
	}
	return e
}

// From returns a copy of the Error in err's chain, safe to annotate. A refusal of memory is 53200,
// and any other error is internal.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		annotated := *known
		return &annotated
	}
	if isRefusal(err) {
		return &Error{Code: OutOfMemory, Message: err.Error()}
	}
	return &Error{Code: InternalError, Message: err.Error()}
}

// Is reports whether err carries this SQLSTATE.
func Is(err error, code Code) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Code == code || code == OutOfMemory && isRefusal(err)
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*memory.Refusal](err)
	return refused
}
