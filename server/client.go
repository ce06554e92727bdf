package server

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/freshetdb/freshet/server/wire"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/session"
	"github.com/freshetdb/freshet/sql/types"
)

// A connection is its session's [session.Client]: the methods in this file and in copy.go turn what
// the session says into messages.
var _ session.Client = (*connection)(nil)

// partingTime is how long a client that is being disconnected has to take its last message.
const partingTime = time.Second

// glanceTime is how long a look at the socket takes when nothing has come.
const glanceTime = time.Millisecond

func (c *connection) Columns(columns []*plan.Column, formats session.Formats) {
	if cap(c.fields) < len(columns) {
		c.fields = make([]wire.Field, len(columns))
	}
	fields := c.fields[:len(columns)]
	for i, column := range columns {
		fields[i] = wire.Field{
			Name: append(fields[i].Name[:0], column.Name...), TableOID: uint32(column.Table),
			TableAttributeNumber: uint16(column.ID),
			DataTypeOID:          uint32(column.T.Base().OID), DataTypeSize: column.T.Size,
			TypeModifier: int32(column.T.BaseMod(column.Mod)), Format: formats.Of(i),
		}
	}
	c.wire.SendFields(fields)
}

func (c *connection) Rows(batch types.Batch, formats session.Formats) error {
	for _, row := range batch.Rows {
		err := c.wire.SendRow(len(batch.Columns), func(out []byte, column int) []byte {
			vector := batch.Columns[column]
			switch {
			case vector.Nulls[row]:
				return nil
			case formats.Of(column) == session.BinaryFormat:
				return vector.AppendBinary(c.session.Env(), out, int(row))
			}
			return vector.AppendText(c.session.Env(), out, int(row))
		})
		if err != nil {
			return c.lose(err)
		}
	}
	return nil
}

// lose ends the session when err is the socket's, as nothing more can be said on it.
func (c *connection) lose(err error) error {
	if err == nil || pgerr.From(err).Code != pgerr.InternalError {
		return err
	}
	reason := pgerr.New(pgerr.ConnectionFailure, "connection to client lost: %v", err)
	c.session.Terminate(reason)
	return reason
}

func (c *connection) Complete(command string, rows int64) { c.wire.SendComplete(command, rows) }

func (c *connection) Empty() { c.wire.Send(wire.EmptyQuery) }

func (c *connection) SettingChanged(name, value string) { c.wire.SendParameterStatus(name, value) }

func (c *connection) Notice(severity string, notice *pgerr.Error) {
	c.wire.SendNotice(severity, notice)
	// A routine may raise any number, to show its progress. A failure sticks, and the next flush reports it.
	_ = c.wire.Flush()
	_ = c.wire.FlushIfFull() // the error sticks, and the next flush reports it
}

func (c *connection) Flush() error { return c.lose(c.wire.Flush()) }

func (c *connection) CheckPresent() error {
	ctx, cancel := context.WithTimeout(context.Background(), glanceTime)
	defer cancel()
	defer c.interruptReadsOn(ctx)()
	if err := c.wire.ReadAhead(); !errors.Is(err, os.ErrDeadlineExceeded) {
		return c.lose(err)
	}
	return nil
}

func (c *connection) Interrupt() {
	now := time.Now()
	_ = c.socket.SetReadDeadline(now)
	_ = c.socket.SetWriteDeadline(now.Add(partingTime))
}
