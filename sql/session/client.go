package session

import (
	"context"
	"io"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Client receives what a session has to say. All but Interrupt are called on the session's goroutine.
type Client interface {
	// Columns announces the rows of a simple query.
	Columns(columns []*plan.Column, formats Formats)
	// Rows must not keep the batch.
	Rows(batch types.Batch, formats Formats) error
	// Complete ends a statement. rows is negative if the command's tag has no count.
	Complete(command string, rows int64)
	// Empty answers a text with no statement.
	Empty()
	Notice(severity string, notice *pgerr.Error)
	SettingChanged(name, value string)

	// CopyIn asks for data and hands it to run. Reading fails once ctx has ended.
	CopyIn(ctx context.Context, binary bool, columns int, run func(data io.Reader) error) error
	// CopyOut announces data, which run sends row by row.
	CopyOut(binary bool, columns int, run func(send func(row []byte) error) error) error

	// Flush sends what has gathered, before the statement's end.
	Flush() error
	// CheckPresent fails if the client has hung up.
	CheckPresent() error

	// Interrupt stops all waiting on the client, because the session has been terminated.
	Interrupt()
}

// The formats of a value.
const (
	TextFormat int16 = iota
	BinaryFormat
)

// Formats gives a format to each of some values: text if it is empty, and its only one to all.
type Formats []int16

// Of returns the format of the i'th value.
func (f Formats) Of(i int) int16 {
	if len(f) == 0 {
		return TextFormat
	}
	return f[min(i, len(f)-1)]
}

func (f Formats) check(values int, what string) error {
	if len(f) > 1 && len(f) != values {
		return pgerr.New(pgerr.ProtocolViolation, "bind message has %d %s formats but %d are needed",
			len(f), what, values)
	}
	for _, format := range f {
		if format != TextFormat && format != BinaryFormat {
			return pgerr.New(pgerr.InvalidParameterValue, "unsupported format code: %d", format)
		}
	}
	return nil
}

// Arguments are the values of a statement's parameters as the client sent them. nil is NULL.
type Arguments struct {
	Values  [][]byte
	Formats Formats
}

// Description tells what a statement or a portal takes and gives.
type Description struct {
	Params []*types.Type
	// Columns is nil if no rows are returned.
	Columns []*plan.Column
	Formats Formats
}

// Status is a session's state between statements, as the protocol spells it.
type Status byte

// The states.
const (
	Idle                Status = 'I'
	InTransaction       Status = 'T'
	InFailedTransaction Status = 'E'
)
