package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/jackc/pgproto3/v2"
)

// BeginSASL offers mechanisms, and returns the client's choice and its first message.
func (c *Conn) BeginSASL(mechanisms []string) (chosen, message string, err error) {
	c.keep((&pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms}).Encode(c.out))
	body, err := c.awaitSASL()
	if err != nil {
		return "", "", err
	}
	name, rest, _ := bytes.Cut(body, []byte{0})
	if len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) != int64(len(rest)-4) {
		return "", "", violation("invalid SASL initial response")
	}
	return string(name), string(rest[4:]), nil
}

// ContinueSASL sends a challenge and returns the client's response.
func (c *Conn) ContinueSASL(challenge string) (string, error) {
	c.keep((&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}).Encode(c.out))
	body, err := c.awaitSASL()
	return string(body), err
}

// FinishSASL queues the server's last message.
func (c *Conn) FinishSASL(outcome string) {
	c.keep((&pgproto3.AuthenticationSASLFinal{Data: []byte(outcome)}).Encode(c.out))
}

func (c *Conn) awaitSASL() ([]byte, error) {
	if err := c.Flush(); err != nil {
		return nil, err
	}
	frameType, err := c.peek(1)
	if err != nil {
		return nil, err
	}
	if frameType[0] != 'p' {
		return nil, violation("expected SASL response, got message type %d", frameType[0])
	}
	c.read++
	return c.loginFrame(0)
}
