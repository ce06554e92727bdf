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
)

const (
	// bufferBytes is the size of an idle connection's read buffer.
	bufferBytes = 16 << 10
	// flushBytes is how much output gathers before it is sent unasked.
	flushBytes = 64 << 10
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

	out      []byte
	writeErr error

	received frontendMessages
	// complete is reused, as every statement sends one.
	complete pgproto3.CommandComplete
}

// NewConn wraps a socket. A message longer than maxMessageBytes ends the connection.
func NewConn(socket net.Conn, maxMessageBytes int) *Conn {
	return &Conn{socket: socket, maxMessageBytes: maxMessageBytes}
}

// Close closes the socket, and says so first on an encrypted one.
func (c *Conn) Close() { _ = c.socket.Close() }

// peek waits until n bytes have arrived and returns them, unconsumed. The buffer grows with what
// arrives, never with what is claimed. After an error, such as a deadline, it can be called again.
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

func (c *Conn) makeRoom(wanted int) {
	const retainedBytes = 1 << 20
	if unread := c.in[c.read:]; cap(c.in) == 0 || cap(c.in) > retainedBytes && wanted <= bufferBytes {
		c.in = append(make([]byte, 0, bufferBytes), unread...)
	} else if c.read > 0 {
		c.in = c.in[:copy(c.in, unread)]
	}
	c.read = 0
	if len(c.in) == cap(c.in) {
		c.in = slices.Grow(c.in, min(len(c.in), wanted-len(c.in)))
	}
}

// Flush sends the output that has gathered.
func (c *Conn) Flush() error {
	if len(c.out) > 0 && c.writeErr == nil {
		_, c.writeErr = c.socket.Write(c.out)
	}
	if c.out = c.out[:0]; cap(c.out) > 4*flushBytes {
		c.out = nil
	}
	return c.writeErr
}

// FlushIfFull bounds the output that gathers.
func (c *Conn) FlushIfFull() error {
	if len(c.out) < flushBytes {
		return c.writeErr
	}
	return c.Flush()
}

// keep takes the result of a message's Encode, which fails only on a message too big to frame.
func (c *Conn) keep(out []byte, err error) {
	if err == nil {
		c.out = out
	} else if c.writeErr == nil {
		c.writeErr = err
	}
}
