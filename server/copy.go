package server

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/freshetdb/freshet/server/wire"
	"github.com/freshetdb/freshet/sql/pgerr"
)

func (c *connection) CopyOut(binary bool, columns int, run func(send func(row []byte) error) error) error {
	c.wire.SendCopyOut(binary, columns)
	if err := run(func(row []byte) error { return c.lose(c.wire.SendCopyData(row)) }); err != nil {
		return err
	}
	c.wire.Send(wire.CopyOutDone)
	return nil
}

func (c *connection) CopyIn(ctx context.Context, binary bool, columns int, run func(data io.Reader) error) error {
	c.wire.SendCopyIn(binary, columns)
	if err := c.wire.Flush(); err != nil {
		return c.lose(err)
	}
	defer c.interruptReadsOn(ctx)()
	data := &copyReader{ctx: ctx, connection: c}
	if err := run(data); err != nil {
		return err
	}
	// The data may mark its own end, but the client has the last word and can still fail the COPY.
	_, err := io.Copy(io.Discard, data)
	return err
}

// interruptReadsOn lets a cancelled statement stop waiting for the client, until stop is called.
func (c *connection) interruptReadsOn(ctx context.Context) (stop func()) {
	interrupted := make(chan struct{})
	stopWatching := context.AfterFunc(ctx, func() {
		_ = c.socket.SetReadDeadline(time.Now())
		close(interrupted)
	})
	return func() {
		if stopWatching() {
			return
		}
		<-interrupted
		_ = c.socket.SetReadDeadline(time.Time{})
		if c.session.Terminated() != nil {
			c.Interrupt()
		}
	}
}

// copyReader is the content of a client's CopyData messages, up to its CopyDone.
type copyReader struct {
	ctx        context.Context
	connection *connection
	unread     []byte
	err        error
}

func (r *copyReader) Read(buffer []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.unread, r.err = r.receive()
	}
	n := copy(buffer, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *copyReader) receive() ([]byte, error) {
	message, err := r.connection.wire.Receive(r.ctx)
	switch message := message.(type) {
	case *wire.CopyData:
		return message.Data, nil
	case *wire.Refused:
		return nil, message.Err
	case *wire.CopyDone:
		return nil, io.EOF
	case *wire.CopyFail:
		return nil, pgerr.New(pgerr.QueryCanceled, "COPY from stdin failed: %s", message.Message)
	case *wire.Flush, *wire.Sync: // sent by clients that did not know the statement was a COPY
		return nil, nil
	case nil:
		if errors.Is(err, os.ErrDeadlineExceeded) && r.ctx.Err() != nil {
			return nil, context.Cause(r.ctx)
		}
	default:
		err = pgerr.New(pgerr.ProtocolViolation, "unexpected message during COPY from stdin")
	}
	// The two sides no longer agree on where they are.
	err = r.connection.lose(err)
	r.connection.session.Terminate(pgerr.From(err))
	return nil, err
}
