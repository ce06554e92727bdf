package sink

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	// maxResponseBytes bounds the head of an answer, and how much of its body is read in the hope of keeping the connection.
	maxResponseBytes = 64 << 10
	// smallRequestBytes fits any socket's buffer, so that writing it does not depend on the receiver.
	smallRequestBytes = 8 << 10
	idleTimeout       = 90 * time.Second
)

var errAnswerTooLong = errors.New("the head of the answer is too long")

// connection speaks HTTP/1.1 to a webhook, on its caller's goroutine. An http.Transport hands each
// request through two more, which costs more than the request itself.
type connection struct {
	conn net.Conn
	// origin is the scheme, host and port that were dialled.
	origin  string
	allowed io.LimitedReader
	reader  *bufio.Reader
	// idle closes conn, which the next exchange finds out as it would of a receiver that has closed it.
	idle *time.Timer
}

func newConnection(conn net.Conn, origin string) *connection {
	c := &connection{conn: conn, origin: origin, allowed: io.LimitedReader{R: conn}}
	c.reader = bufio.NewReaderSize(&c.allowed, 1<<10)
	c.idle = time.AfterFunc(idleTimeout, func() { _ = conn.Close() })
	return c
}

func (c *connection) close() {
	c.idle.Stop()
	_ = c.conn.Close()
}

// exchange sends a request and returns the head of its answer. Unless it reports that the
// connection can take another, it has closed it.
func (c *connection) exchange(ctx context.Context, request []byte, deadline time.Time) (_ *http.Response, reusable bool, _ error) {
	c.idle.Stop()
	_ = c.conn.SetDeadline(deadline) // on a closed connection, the write fails too
	stop := context.AfterFunc(ctx, func() { _ = c.conn.SetDeadline(time.Now()) })
	written := c.write(request)
	response, err := c.readHead()
	accepted := err == nil && response.StatusCode/100 == 2
	if !accepted {
		c.close() // a refusal may come before the request has been read, and ends the writing
	}
	reusable = written() == nil && accepted && c.skipBody(response)
	if reusable = stop() && reusable; reusable {
		c.idle.Reset(idleTimeout)
	} else {
		c.close()
	}
	return response, reusable, err
}

// write starts to send a request. What it returns waits for the outcome.
func (c *connection) write(request []byte) (written func() error) {
	if len(request) <= smallRequestBytes {
		_, err := c.conn.Write(request)
		return func() error { return err }
	}
	outcome := make(chan error, 1)
	go func() {
		_, err := c.conn.Write(request)
		outcome <- err
	}()
	return func() error { return <-outcome }
}

// readHead passes over interim answers, such as 100 Continue.
func (c *connection) readHead() (*http.Response, error) {
	for c.allowed.N = maxResponseBytes; ; {
		response, err := http.ReadResponse(c.reader, nil)
		switch {
		case err != nil && c.allowed.N == 0:
			return nil, errAnswerTooLong
		case err != nil:
			return nil, err
		case response.StatusCode/100 != 1 || response.StatusCode == http.StatusSwitchingProtocols:
			return response, nil
		}
	}
}

// skipBody reports whether the connection now stands before the next answer. The body may echo
// secrets, so nothing looks at it.
func (c *connection) skipBody(response *http.Response) bool {
	if response.Close {
		return false
	}
	c.allowed.N = maxResponseBytes
	_, err := io.Copy(io.Discard, response.Body)
	return errors.Join(err, response.Body.Close()) == nil && c.reader.Buffered() == 0
}
