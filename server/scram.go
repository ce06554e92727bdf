package server

import (
	"context"
	"slices"

	"github.com/xdg-go/scram"

	"github.com/freshetdb/freshet/sql/pgerr"
)

const (
	scramPlain = "SCRAM-SHA-256"
	// scramBound ties the exchange to the server's certificate, so that it cannot be relayed.
	scramBound = "SCRAM-SHA-256-PLUS"
)

// authenticate has the client prove that it knows a user's password. The exchange and the error are
// the same for a wrong password, an expired one, a role with none, and a role that does not exist.
func (c *connection) authenticate(user string) error {
	cat := c.server.engine.Catalog()
	if trusted(cat, user, c.socket.RemoteAddr()) {
		return nil
	}
	verifier := c.server.verifierOf(user, cat.RoleNamed(user))
	// PostgreSQL's clients name the user in the startup message, and leave SCRAM's own field empty.
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) {
		return verifier.StoredCredentials, nil
	})
	if err != nil {
		return err
	}
	conversation := server.NewConversationWithChannelBinding(c.binding)
	challenge, err := c.beginSCRAM(conversation)
	if err != nil {
		return err
	}
	proof, err := c.wire.ContinueSASL(challenge)
	if err != nil {
		return err
	}
	return c.finishSCRAM(conversation, user, proof)
}

func (c *connection) finishSCRAM(conversation *scram.ServerConversation, user, proof string) error {
	ctx, cancel := context.WithDeadline(c.server.closing, c.loginDeadline)
	defer cancel()
	var signature string
	right, err := c.server.throttle.judge(ctx, c.socket.RemoteAddr().String(), func() bool {
		var err error
		signature, err = conversation.Step(proof)
		return err == nil && conversation.Valid()
	})
	switch {
	case err != nil:
		return pgerr.New(pgerr.InvalidAuthorizationSpecification, "%v: try again later", err)
	case !right:
		return pgerr.New(pgerr.InvalidPassword, `password authentication failed for user "%s"`, user)
	}
	c.wire.FinishSASL(signature)
	return nil
}

func (c *connection) beginSCRAM(conversation *scram.ServerConversation) (challenge string, err error) {
	offered := []string{scramPlain}
	if c.binding.IsSupported() {
		offered = []string{scramBound, scramPlain}
	}
	chosen, first, err := c.wire.BeginSASL(offered)
	if err != nil {
		return "", err
	}
	if binds := len(first) > 0 && first[0] == 'p'; !slices.Contains(offered, chosen) ||
		binds != (chosen == scramBound) {
		return "", pgerr.New(pgerr.ProtocolViolation, "client selected an invalid SASL authentication mechanism")
	}
	if challenge, err = conversation.Step(first); err != nil {
		return "", pgerr.New(pgerr.ProtocolViolation,
			"malformed SCRAM message, or a failure to agree on channel binding")
	}
	return challenge, nil
}
