package mysqldb

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Login is all that sets one connection apart from another. It names no database, since queries do.
type Login struct {
	Address, User, Password string
	// SSLMode is one of libpq's.
	SSLMode string
	// RootFile, unless it is empty, has the certificates to trust in place of the system's.
	RootFile string
}

// pinnedSettings make a session give every row, with its values as Freshet reads them, whatever its defaults. It waits
// for a slow reader. At a join_cache_level of 8, MariaDB hashes a join that no index serves. Its cache of subqueries
// would take texts that are equal in their collation for the same.
var pinnedSettings = []string{
	`SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615,
		sql_auto_is_null = 0, sql_quote_show_create = 1, max_sort_length = 1024, net_write_timeout = 31536000
		/*M! , join_cache_level = 8, optimizer_switch = 'subquery_cache=off' */`,
	"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
}

// MaxSortedBytes is the longest string that a session is sure to sort by all of its bytes.
const MaxSortedBytes = 1020

// Connect opens a session in UTC and utf8mb4. Its errors have SQLSTATEs.
func (l Login) Connect(ctx context.Context, dialer outbound.Dialer) (*Conn, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd = "tcp", l.Address, l.User, l.Password
	config.DialFunc, config.Logger = dialer.DialContext, &mysql.NopLogger{}
	config.AllowFallbackToPlaintext = l.SSLMode != "require" && !l.verifies()
	var c *Conn
	var err error
	if config.TLS, err = l.TLS(); err == nil {
		c, err = Connect(ctx, config)
	}
	if codes[Refusal(err)] == pgerr.InvalidAuthorizationSpecification {
		return nil, Translate(err)
	} else if err != nil {
		return nil, pgerr.New(pgerr.SQLClientUnableToEstablishSQLConnection, "could not connect: %v", err)
	}
	if err := c.Guard(ctx, func() error { return c.Exec(pinnedSettings...) }); err != nil {
		_ = c.Close()
		return nil, Translate(err)
	}
	return c, nil
}

func (l Login) verifies() bool { return strings.HasPrefix(l.SSLMode, "verify") }

// TLS is nil if it is not to be used. With the system's roots verify-ca checks the host's name too, or any publicly
// signed certificate would pass.
func (l Login) TLS() (*tls.Config, error) {
	if l.SSLMode == "disable" {
		return nil, nil
	}
	host, _, _ := net.SplitHostPort(l.Address)
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: host, InsecureSkipVerify: !l.verifies()}
	if l.RootFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(l.RootFile)
	if err != nil {
		return nil, err
	}
	return config, TrustRoots(config, pem, l.SSLMode == "verify-full")
}

// TrustRoots has a server's certificate verified against those in a PEM text, and perhaps its name too.
func TrustRoots(config *tls.Config, pem []byte, checksName bool) error {
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return errors.New("the file of root certificates holds no PEM certificate")
	}
	if checksName {
		return nil
	}
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
	return nil
}

// codes has the SQLSTATEs of the server's errors that a client may act on.
var codes = map[uint16]pgerr.Code{
	1045: pgerr.InvalidAuthorizationSpecification, // a wrong user or password
	1130: pgerr.InvalidAuthorizationSpecification, // a host that may not connect
	1698: pgerr.InvalidAuthorizationSpecification, // a user that needs no password, from elsewhere
	1049: pgerr.UndefinedTable,                    // no such database
	1146: pgerr.UndefinedTable,
	1412: pgerr.SerializationFailure, // a table that was rebuilt after the snapshot
	1690: pgerr.NumericValueOutOfRange,
}

// Translate gives an error of a connection, which may be nil, its SQLSTATE.
func Translate(err error) error {
	if _, has := errors.AsType[*pgerr.Error](err); has || err == nil {
		return err
	}
	refusal, refused := errors.AsType[*mysql.MySQLError](err)
	switch {
	case !refused:
		return pgerr.New(pgerr.FDWError, "the connection failed: %v", err)
	case codes[refusal.Number] != "":
		return pgerr.New(codes[refusal.Number], "%s", refusal.Message)
	}
	return pgerr.New(pgerr.FDWError, "%s (error %d)", refusal.Message, refusal.Number)
}
