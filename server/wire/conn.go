// Package wire frames PostgreSQL's protocol. It is the only package that touches pgproto3, which
// allocates whatever length a message claims and panics on some malformed ones. So this package
// reads each frame itself, checks its type and length, and validates it before pgproto3 decodes it.
package wire

import (
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgproto3/v2"

	"github.com/freshetdb/freshet/internal/memory"
)

const (
	// bufferBytes is the size of an idle connection's read buffer.
	bufferBytes = 16 << 10
	// flushBytes is how much output gathers before it is sent unasked.
	flushBytes = 64 << 10
	// longBytes is a message that is charged for, once so much of it has arrived.
	longBytes = 64 << 10
)

// Conn is the server's end of one connection. It is for one goroutine at a time.
//
// Output gathers until [Conn.Flush], and input is read as far ahead as it has arrived, so that a
// statement costs one read and one write. The first write error sticks, and Flush reports it.
type Conn struct {
	socket          net.Conn
	maxMessageBytes int

	// in[read:] has arrived and is not yet consumed.
	in   []byte
	read int
	// receiving pays for the longest message since the connection was last idle.
	receiving memory.Account
	// refused is nil, or a message of which so many bytes have yet to be skipped.
	refused   *Refused
	unskipped int

	out      []byte
	writeErr error
	// sending pays for a long row until it has been written.
	sending memory.Account

	received frontendMessages
	// complete is reused, as every statement sends one.
	complete pgproto3.CommandComplete
}

// NewConn wraps a socket. A message longer than maxMessageBytes ends the connection.
func NewConn(socket net.Conn, maxMessageBytes int) *Conn {
	return &Conn{
		socket: socket, maxMessageBytes: maxMessageBytes,
		receiving: memory.Messages.Account(), sending: memory.Messages.Account(),
	}
}

// Close closes the socket, and says so first on an encrypted one.
func (c *Conn) Close() {
	_ = c.socket.Close()
	c.receiving.Release()
	c.sending.Release()
}

// Rest lets go of large buffers, as the connection may now stay idle for long. The last message is no longer valid.
func (c *Conn) Rest() {
	if cap(c.in) > bufferBytes && len(c.in)-c.read <= bufferBytes {
		c.shrinkInput()
	}
	if cap(c.out) > 2*bufferBytes && len(c.out) == 0 {
		c.out = nil
	}
	c.receiving.Release()
}

func (c *Conn) shrinkInput() {
	c.in, c.read = append(make([]byte, 0, bufferBytes), c.in[c.read:]...), 0
	c.received = frontendMessages{}
}

// peek waits until n bytes have arrived and returns them, unconsumed. The buffer grows with what
// arrives or is paid for, never with a mere claim. After an error, such as a deadline, it can be called again.
func (c *Conn) peek(n int) ([]byte, error) {
	for len(c.in)-c.read < n {
		c.makeRoom(n)
		got, err := c.socket.Read(c.in[len(c.in):cap(c.in)])
		c.in = c.in[:len(c.in)+got]
		if err != nil && got == 0 {
			if errors.Is(err, io.EOF) && len(c.in) > 0 {
				err = io.ErrUnexpectedEOF
			}
			return nil, err
		}
	}
	return c.in[c.read : c.read+n], nil
}

// ReadAhead takes in what has arrived, for Receive, and so finds out whether the client has hung up. It
// returns at an error, such as a deadline, or when much is waiting. The last message stays valid.
func (c *Conn) ReadAhead() error {
	for len(c.in)-c.read < bufferBytes {
		c.in = slices.Grow(c.in, 1)
		got, err := c.socket.Read(c.in[len(c.in):cap(c.in)])
		c.in = c.in[:len(c.in)+got]
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Conn) makeRoom(wanted int) {
	if cap(c.in) == 0 {
		c.in = make([]byte, 0, bufferBytes)
	}
	if c.read > 0 {
		c.in, c.read = c.in[:copy(c.in, c.in[c.read:])], 0
	}
	if len(c.in) < cap(c.in) {
		return
	}
	more := wanted - len(c.in)
	if wanted > c.receiving.Held() {
		more = min(more, len(c.in))
	}
	c.in = slices.Grow(c.in, more)
}

// Flush sends the output that has gathered.
func (c *Conn) Flush() error {
	if len(c.out) > 0 && c.writeErr == nil {
		_, c.writeErr = c.socket.Write(c.out)
	}
	c.out = c.out[:0]
	if cap(c.out) > 4*flushBytes {
		c.out = nil
	}
	c.sending.Release()
	return c.writeErr
}

// FlushIfFull bounds the output that gathers.
func (c *Conn) FlushIfFull() error {
	if len(c.out) < flushBytes {
		return c.writeErr
	}
	return c.Flush()
}

// queueRow takes output that ends with a row. A long one is charged for, as the client may be slow to read it.
func (c *Conn) queueRow(out []byte) error {
	if len(out) > 2*flushBytes {
		if err := c.sending.Overdraw(len(out)); err != nil {
			return err
		}
	}
	c.out = out
	return c.FlushIfFull()
}

// keep takes the result of a message's Encode, which fails only on a message too big to frame.
func (c *Conn) keep(out []byte, err error) {
	if err == nil {
		c.out = out
	} else if c.writeErr == nil {
		c.writeErr = err
	}
}
