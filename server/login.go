package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/server/wire"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/session"
	"github.com/freshetdb/freshet/sql/types"
)

// logIn reads the client's opening and gives it a session. A request to cancel gets none.
func (c *connection) logIn() error {
	c.loginDeadline = time.Now().Add(c.server.config.LoginTimeout)
	c.setDeadline(c.loginDeadline)
	startup, err := c.wire.ReceiveStartup(c.encryption())
	if err != nil {
		return err
	}
	if key := startup.Cancel; key != nil {
		c.server.engine.Cancel(key.ProcessID, key.Secret)
		return nil
	}
	if err := c.openSession(startup); err != nil {
		c.server.countRefusal(err)
		return err
	}
	c.wire.SendLoggedIn(wire.Key{ProcessID: c.session.ProcessID(), Secret: c.session.CancelSecret()})
	return c.ready()
}

// encryption is nil for a server that has no certificate.
func (c *connection) encryption() wire.Encryption {
	if c.server.certificate == nil {
		return nil
	}
	return func(socket net.Conn) *tls.Conn {
		c.secured, c.binding = c.server.certificate.secure(socket, wire.ALPN)
		return c.secured
	}
}

func (c *connection) openSession(startup wire.Startup) error {
	// Clients do not encrypt on a Unix socket, which no network carries.
	if c.server.config.RequireTLS && !startup.Encrypted && !isUnix(c.socket.LocalAddr()) {
		return pgerr.New(pgerr.InvalidAuthorizationSpecification,
			"this server takes only encrypted connections (--require-tls)").
			WithHint("Connect with sslmode=require, or with verify-full.")
	}
	login, err := readLogin(startup.Parameters)
	if err != nil {
		return err
	}
	if err := c.authenticate(login.User); err != nil {
		return err
	}
	login.Socket = session.Socket{Client: c.socket.RemoteAddr(), Server: c.socket.LocalAddr()}
	if c.secured != nil {
		login.Socket.TLS = new(c.secured.ConnectionState())
	}
	c.setDeadline(time.Time{})
	c.session, err = c.server.engine.Connect(login, c)
	return err
}

// countRefusal passes over a client that hangs up, as psql does to ask its user for a password.
func (s *Server) countRefusal(err error) {
	if _, refused := errors.AsType[*pgerr.Error](err); refused {
		s.refusedLogins.Add(1)
	}
}

// readLogin sorts the startup parameters. Any that the protocol does not define is a setting, and
// wins over the same setting in "options".
func readLogin(parameters map[string]string) (login session.Login, err error) {
	login.User = parameters["user"]
	login.Database = cmp.Or(parameters["database"], login.User)
	if login.User == "" {
		return login, pgerr.New(pgerr.InvalidAuthorizationSpecification,
			"no PostgreSQL user name specified in startup packet")
	}
	if value, given := parameters["replication"]; given {
		if on, ok := types.ParseBool(value); on || !ok {
			return login, pgerr.Unsupported("a replication connection")
		}
	}
	if login.Settings, err = readOptions(parameters["options"]); err != nil {
		return login, err
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if !slices.Contains([]string{"user", "database", "options", "replication"}, name) {
			login.Settings = append(login.Settings, session.Assignment{Name: name, Value: parameters[name]})
		}
	}
	return login, nil
}

// readOptions reads the settings in "-c name=value --name=value".
func readOptions(options string) ([]session.Assignment, error) {
	var assignments []session.Assignment
	words := splitOptions(options)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "-c" && i+1 < len(words) {
			i++
			word += words[i]
		}
		flag, value, hasValue := strings.Cut(word, "=")
		if !hasValue || !strings.HasPrefix(flag, "-c") && !strings.HasPrefix(flag, "--") {
			return nil, pgerr.New(pgerr.SyntaxError, "invalid command-line argument for server process: %s", flag).
				WithHint("Write each option as -c name=value.")
		}
		assignments = append(assignments, session.Assignment{
			Name: strings.ReplaceAll(flag[2:], "-", "_"), Value: value,
		})
	}
	return assignments, nil
}

// splitOptions splits at white space. A backslash makes the next character part of the word.
func splitOptions(options string) []string {
	var words []string
	var word []byte
	for i := 0; i <= len(options); i++ {
		switch {
		case i == len(options) || options[i] <= ' ':
			if len(word) > 0 {
				words, word = append(words, string(word)), nil
			}
		case options[i] == '\\' && i+1 < len(options):
			i++
			fallthrough
		default:
			word = append(word, options[i])
		}
	}
	return words
}
