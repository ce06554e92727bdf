package wire

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/jackc/pgproto3/v2"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Message is a pointer to one of the types below. It is valid until the next [Conn.Receive].
type Message = pgproto3.FrontendMessage

// The messages of a client that has logged in.
type (
	Query     = pgproto3.Query
	Parse     = pgproto3.Parse
	Bind      = pgproto3.Bind
	Describe  = pgproto3.Describe
	Execute   = pgproto3.Execute
	Close     = pgproto3.Close
	Flush     = pgproto3.Flush
	Sync      = pgproto3.Sync
	Terminate = pgproto3.Terminate
	CopyData  = pgproto3.CopyData
	CopyDone  = pgproto3.CopyDone
	CopyFail  = pgproto3.CopyFail
)

// FunctionCall is the obsolete fast-path call. Its content is not decoded.
type FunctionCall struct{ pgproto3.FunctionCall }

// Decode implements [Message].
func (*FunctionCall) Decode([]byte) error { return nil }

// Refused stands for a message that there was no memory for. It has been skipped, so the connection can go on.
type Refused struct {
	// Message is of the type that was sent. Its content means nothing.
	Message
	Err error
}

// frontendMessages has one reusable value of each message that has fields.
type frontendMessages struct {
	query    Query
	parse    Parse
	bind     Bind
	describe Describe
	execute  Execute
	close    Close
	copyData CopyData
	copyFail CopyFail
}

// maxShortBytes bounds the messages that carry no statement and no data.
const maxShortBytes = 10_000

// message returns where to decode a frame of this type, and whether such a frame may be long.
func (m *frontendMessages) message(frameType byte) (message Message, long bool) {
	switch frameType {
	case 'Q':
		return &m.query, true
	case 'P':
		return &m.parse, true
	case 'B':
		return &m.bind, true
	case 'd':
		return &m.copyData, true
	case 'F':
		return &FunctionCall{}, true
	case 'D':
		return &m.describe, false
	case 'E':
		return &m.execute, false
	case 'C':
		return &m.close, false
	case 'f':
		return &m.copyFail, false
	case 'H':
		return &Flush{}, false
	case 'S':
		return &Sync{}, false
	case 'X':
		return &Terminate{}, false
	case 'c':
		return &CopyDone{}, false
	}
	return nil, false
}

// Receive waits for the next message. An error that is a [pgerr.Error] is fit to send, after which
// the connection must close. If the socket's deadline passes, Receive can be called again.
// A long message may wait for memory, for as long as ctx lasts.
func (c *Conn) Receive(ctx context.Context) (Message, error) {
	if c.refused != nil {
		return c.skipRefused()
	}
	const headerBytes = 5
	header, err := c.peek(headerBytes)
	if err != nil {
		return nil, err
	}
	frameType, length := header[0], int(int32(binary.BigEndian.Uint32(header[1:])))
	message, long := c.received.message(frameType)
	switch {
	case message == nil:
		return nil, violation("invalid frontend message type %d", frameType)
	case length < 4, !long && length > maxShortBytes:
		return nil, violation("invalid message length")
	case length > c.maxMessageBytes:
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "a message of %d bytes exceeds the limit of %d", length,
			c.maxMessageBytes).
			WithHint("The server's --max-message-bytes sets the limit.")
	}
	if cost := costOf(frameType, length); length > longBytes && cost > c.receiving.Held() {
		if _, err := c.peek(longBytes); err != nil {
			return nil, err
		}
		c.receiving.Release()
		if err := c.receiving.Queue(ctx, cost); err != nil {
			c.refused, c.unskipped = &Refused{message, err}, 1+length
			return c.skipRefused()
		}
	}
	frame, err := c.peek(1 + length)
	if err != nil {
		return nil, err
	}
	c.read += len(frame)
	if body := frame[headerBytes:]; !safeToDecode(frameType, body) || message.Decode(body) != nil {
		return nil, violation("invalid message format")
	}
	return message, nil
}

// costOf is the memory of a frame and of what is decoded from it. A statement is also cut into tokens.
func costOf(frameType byte, length int) int {
	if frameType == 'Q' || frameType == 'P' {
		return 4 * length
	}
	return 2 * length
}

func (c *Conn) skipRefused() (Message, error) {
	for c.unskipped > 0 {
		part, err := c.peek(min(c.unskipped, bufferBytes))
		if err != nil {
			return nil, err
		}
		c.read, c.unskipped = c.read+len(part), c.unskipped-len(part)
	}
	refused := c.refused
	c.refused = nil
	return refused, nil
}

// safeToDecode refuses the bodies on which pgproto3 would panic.
func safeToDecode(frameType byte, body []byte) bool {
	switch frameType {
	case 'Q', 'f':
		return len(body) > 0
	case 'D', 'C':
		return len(body) > 0 && (body[0] == 'S' || body[0] == 'P')
	case 'B':
		return validBind(body)
	}
	return true
}

// validBind walks a Bind as far as the end of its values, whose lengths must not be negative.
func validBind(body []byte) bool {
	for range 2 { // the portal's name and the statement's
		_, body, _ = bytes.Cut(body, []byte{0})
	}
	if len(body) < 2 {
		return false
	}
	formatsEnd := 2 + 2*int(binary.BigEndian.Uint16(body))
	if len(body) < formatsEnd+2 {
		return false
	}
	count, body := binary.BigEndian.Uint16(body[formatsEnd:]), body[formatsEnd+2:]
	for range count {
		if len(body) < 4 {
			return false
		}
		length := int(int32(binary.BigEndian.Uint32(body)))
		if length < -1 || length > len(body)-4 {
			return false
		}
		body = body[4+max(length, 0):]
	}
	return true
}
