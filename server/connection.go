package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"time"

	"github.com/xdg-go/scram"

	"github.com/freshetdb/freshet/server/wire"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/session"
)

// connection carries messages between one socket and its session.
type connection struct {
	server *Server
	// socket lies beneath any encryption, and is only for deadlines and addresses.
	socket  net.Conn
	wire    *wire.Conn
	session *session.Session
	// secured is set for an encrypted connection, and binding then identifies its certificate.
	secured       *tls.Conn
	binding       scram.ChannelBinding
	loginDeadline time.Time

	// skipping is true from an error in the extended protocol until the next Sync.
	skipping bool
	fields   []wire.Field
	resting  resting
}

var (
	errGoodbye  = errors.New("the client has said goodbye")
	errShutdown = pgerr.New(pgerr.AdminShutdown, "terminating connection due to administrator command")
)

// serve runs one connection to its end.
func (s *Server) serve(socket net.Conn) {
	c := &connection{server: s, socket: socket, wire: wire.NewConn(socket, int(s.config.MaxMessageBytes))}
	defer c.close()
	stopWatching := context.AfterFunc(s.closing, func() { _ = socket.Close() })
	err := c.logIn()
	stopWatching()
	if c.session != nil {
		defer context.AfterFunc(s.closing, func() { c.session.Terminate(errShutdown) })()
		c.watchMailbox()
		for err == nil {
			err = c.serveMessage()
		}
	}
	c.sendFatal(err)
}

// close also contains a panic that the session could not, at the cost of this connection.
func (c *connection) close() {
	if cause := recover(); cause != nil {
		c.logPanic(cause)
		c.sendFatal(pgerr.New(pgerr.InternalError, "internal error: %v", cause))
	}
	if c.session != nil {
		c.closeSession()
	}
	c.wire.Close()
}

// closeSession contains a second panic, which the state that the first has left makes likely.
func (c *connection) closeSession() {
	defer func() {
		if cause := recover(); cause != nil {
			c.logPanic(cause)
		}
	}()
	c.session.Close()
}

func (c *connection) logPanic(cause any) {
	c.server.config.Log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).
		Msg("a connection has failed")
}

// sendFatal tells the client why its connection ends, if that is not the socket's own failure.
func (c *connection) sendFatal(err error) {
	if c.session != nil && c.session.Terminated() != nil {
		err = c.session.Terminated()
	}
	if reason, ok := errors.AsType[*pgerr.Error](err); ok {
		c.server.config.Log.Info().Stringer("client", c.socket.RemoteAddr()).Str("code", string(reason.Code)).
			Str("reason", reason.Message).Msg("closing a connection")
		_ = c.socket.SetWriteDeadline(time.Now().Add(partingTime))
		c.wire.SendError("FATAL", reason)
		_ = c.wire.Flush()
	}
}

// setDeadline fails only on a closed socket, which the next read or write will report.
func (c *connection) setDeadline(deadline time.Time) { _ = c.socket.SetDeadline(deadline) }

// serveMessage handles one message. An error ends the connection.
func (c *connection) serveMessage() error {
	message, err := c.wire.Receive(c.server.closing)
	_, isGoodbye := message.(*wire.Terminate)
	c.reclaim(err != nil || isGoodbye)
	if err != nil {
		return err
	}
	switch message.(type) {
	case *wire.Terminate:
		return errGoodbye
	case *wire.Sync:
		c.skipping = false
		return c.endCycle(c.session.Sync())
	}
	if c.skipping {
		return nil
	}
	switch message := message.(type) {
	case *wire.Query:
		return c.endCycle(c.session.Query(message.String))
	case *wire.FunctionCall:
		return c.endCycle(c.session.Fail(pgerr.Unsupported("the fast-path function call")))
	case *wire.Flush:
		return c.wire.Flush()
	case *wire.Refused:
		switch message.Message.(type) {
		case *wire.Query, *wire.FunctionCall:
			return c.endCycle(c.session.Fail(message.Err))
		case *wire.CopyData: // of a COPY that has already failed
			return nil
		}
	}
	if err := c.serveExtended(message); err != nil {
		c.skipping = true
		if err := c.sendError(err); err != nil {
			return err
		}
		return c.wire.Flush()
	}
	return c.wire.FlushIfFull()
}

// endCycle reports the outcome of a simple query or a Sync, and that the server is ready again.
func (c *connection) endCycle(outcome error) error {
	if outcome != nil {
		if err := c.sendError(outcome); err != nil {
			return err
		}
	}
	return c.ready()
}

func (c *connection) ready() error {
	status := c.session.Ready()
	listens := status == session.Idle && len(c.session.Mailbox().Topics()) > 0
	if status == session.Idle {
		c.queueNotifications()
	}
	c.wire.SendReady(byte(status))
	err := c.wire.Flush()
	c.wire.Rest()
	if err == nil && listens {
		c.lend()
	}
	return err
}

// sendError reports a statement's failure, unless that has ended the session.
func (c *connection) sendError(failure error) error {
	if reason := c.session.Terminated(); reason != nil {
		return reason
	}
	c.wire.SendError("ERROR", pgerr.From(failure))
	return nil
}

// serveExtended handles a message of the extended protocol. It ignores the rest of a failed COPY.
func (c *connection) serveExtended(message wire.Message) (err error) {
	switch message := message.(type) {
	case *wire.Refused:
		return c.session.Fail(message.Err)
	case *wire.Parse:
		if err = c.session.Parse(message.Name, message.Query, message.ParameterOIDs); err == nil {
			c.wire.Send(wire.ParseComplete)
		}
	case *wire.Bind:
		arguments := session.Arguments{Values: message.Parameters, Formats: message.ParameterFormatCodes}
		err = c.session.BindPortal(message.DestinationPortal, message.PreparedStatement, arguments,
			message.ResultFormatCodes)
		if err == nil {
			c.wire.Send(wire.BindComplete)
		}
	case *wire.Describe:
		return c.describe(message)
	case *wire.Execute:
		var suspended bool
		if suspended, err = c.session.Execute(message.Portal, int64(int32(message.MaxRows))); suspended {
			c.wire.Send(wire.PortalSuspended)
		}
	case *wire.Close:
		if message.ObjectType == 'S' {
			c.session.CloseStatement(message.Name)
		} else {
			c.session.ClosePortal(message.Name)
		}
		c.wire.Send(wire.CloseComplete)
	}
	return err
}

func (c *connection) describe(message *wire.Describe) error {
	describe := c.session.DescribePortal
	if message.ObjectType == 'S' {
		describe = c.session.DescribeStatement
	}
	description, err := describe(message.Name)
	if err != nil {
		return err
	}
	if message.ObjectType == 'S' {
		oids := make([]uint32, len(description.Params))
		for i, param := range description.Params {
			oids[i] = uint32(param.OID)
		}
		c.wire.SendParameterTypes(oids)
	}
	if description.Columns == nil {
		c.wire.Send(wire.NoData)
	} else {
		c.Columns(description.Columns, description.Formats)
	}
	return nil
}
