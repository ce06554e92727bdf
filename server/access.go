package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/internal/password"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// passwordsInForce reports whether every login takes a password. Until then the server is a local
// one: it listens on loopback alone, and trusts the roles that have no password.
func passwordsInForce(cat *catalog.Catalog) bool {
	return cat.Role(catalog.BootstrapRole).Verifier != ""
}

// trusted reports whether a user may log in without a password. Where the client is still counts,
// since the password of a server that is open to the network can be removed.
func trusted(cat *catalog.Catalog, user string, from net.Addr) bool {
	role, isLocal := cat.RoleNamed(user), isUnix(from) || isLoopback(from.String())
	return !passwordsInForce(cat) && isLocal && (role == nil || role.Verifier == "")
}

func isLoopback(hostPort string) bool {
	address, err := netip.ParseAddrPort(hostPort)
	return err == nil && address.Addr().Unmap().IsLoopback()
}

// verifierOf is a role's verifier, or a decoy if role is nil or has no password that holds now.
func (s *Server) verifierOf(user string, role *catalog.Role) password.Verifier {
	if role != nil && (role.ValidUntil == nil || calendar.FromTime(s.config.Clock.Now()) < *role.ValidUntil) {
		if verifier, ok := password.Parse(role.Verifier); ok {
			return verifier
		}
	}
	epoch := s.engine.Store().Epoch()
	return password.Decoy(epoch[:], user)
}

// readPassword puts the content of --password-file in Password.
func (c *Config) readPassword() (err error) {
	switch {
	case c.PasswordFile == "":
	case c.Password != "":
		return errors.New("both FRESHET_PASSWORD and FRESHET_PASSWORD_FILE are set: keep one")
	default:
		if c.Password, err = outbound.Resolve("file:" + c.PasswordFile); err != nil {
			return fmt.Errorf("FRESHET_PASSWORD_FILE must name a file that holds the password: %w", err)
		}
	}
	return nil
}

// setPassword gives the first superuser the configured password. It writes nothing if that is so
// already, which lets a server start on a full disk.
func (s *Server) setPassword() error {
	role := s.engine.Catalog().Role(catalog.BootstrapRole)
	if s.config.Password == "" || s.verifierOf(role.Name, role).Matches(s.config.Password) {
		return nil
	}
	verifier, err := password.New(s.config.Password)
	if err != nil {
		return err
	}
	statement := "ALTER ROLE " + syntax.QuoteName(role.Name) + " PASSWORD " + syntax.QuoteLiteral(verifier.String())
	if role.ValidUntil != nil {
		statement += " VALID UNTIL 'infinity'"
	}
	err = s.engine.AsSuperuser(context.Background(), catalog.RelationalAI, func(f *run.Frame) error {
		_, err := f.Exec(statement)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot set the password of %s: %w", role.Name, err)
	}
	return nil
}
