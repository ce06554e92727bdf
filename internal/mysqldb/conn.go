// Package mysqldb reads MySQL, MariaDB and TiDB: connections whose queries end with them, the description of a table,
// and what each of their types and values is in Freshet. External tables, the DataStream server and subscriptions all
// read through it, and so agree on every value.
package mysqldb

import (
	"cmp"
	"context"
	"crypto/x509"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

const killTimeout = 5 * time.Second

// Conn is one connection. Its calls wait for the server without limit, unless they are made in [Conn.Guard].
type Conn struct {
	// Version is the server's, as it gives it.
	Version string
	// Encrypted says that the connection has TLS.
	Encrypted bool
	// Heard, if set, is called whenever the server has sent something.
	Heard func()

	config  *mysql.Config
	session session
	socket  net.Conn
	id      uint64
	// reading says that a result is open.
	reading, closed bool
}

// session is the driver's connection. It is used without database/sql, which would copy each value once more.
type session interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.Validator
}

// Connect opens a connection, which must be closed.
func Connect(ctx context.Context, config *mysql.Config) (*Conn, error) {
	c, observed := &Conn{config: config}, config.Clone()
	observed.DialFunc = c.dial
	if observed.TLS != nil {
		observed.TLS.VerifyPeerCertificate = func([][]byte, [][]*x509.Certificate) error {
			c.Encrypted = true
			return nil
		}
	}
	connector, err := mysql.NewConnector(observed)
	if err != nil {
		return nil, err
	}
	opened, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c.session = opened.(session)
	if err := c.Guard(ctx, c.identify); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) dial(ctx context.Context, network, address string) (_ net.Conn, err error) {
	dial := c.config.DialFunc
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	c.socket, err = dial(ctx, network, address)
	return heardSocket{c.socket, c}, err
}

type heardSocket struct {
	net.Conn
	owner *Conn
}

func (s heardSocket) Read(buf []byte) (int, error) {
	n, err := s.Conn.Read(buf)
	if n > 0 && s.owner.Heard != nil {
		s.owner.Heard()
	}
	return n, err
}

func (c *Conn) identify() error {
	row, err := c.Row("SELECT CONNECTION_ID(), VERSION()")
	if err != nil {
		return err
	}
	c.Version = row[1]
	c.id, err = strconv.ParseUint(row[0], 10, 64)
	return err
}

// IsMariaDB tells MariaDB from MySQL and those that follow it.
func (c *Conn) IsMariaDB() bool { return strings.Contains(c.Version, "MariaDB") }

// Guard runs work that waits for the server. If ctx ends first, so do the connection and its query.
func (c *Conn) Guard(ctx context.Context, work func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	err := work()
	if interrupted := !stop(); interrupted {
		c.Abort()
		return context.Cause(ctx)
	}
	return err
}

// Exec runs statements that give no rows.
func (c *Conn) Exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := c.session.ExecContext(context.Background(), statement, nil); err != nil {
			return err
		}
	}
	return nil
}

// Kill stops the connection's query from another connection, and leaves its transaction open. The server notices
// that a client has gone only when it next writes to it, which may be hours later.
func (c *Conn) Kill() error {
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	other, err := Connect(ctx, c.config)
	if err != nil {
		return err
	}
	other.id = 0 // There is no call to kill a killer.
	err = other.Guard(ctx, func() error { return other.Exec(fmt.Sprint("KILL QUERY ", c.id)) })
	return cmp.Or(err, other.Close())
}

// Abort ends the connection together with its query.
func (c *Conn) Abort() {
	if !c.closed && c.id != 0 {
		_ = c.socket.Close()
		_ = c.Kill() // The query may have ended by itself.
	}
	_ = c.Close()
}

// IsClosed reports whether the connection has been closed, or has broken.
func (c *Conn) IsClosed() bool { return c.closed || !c.reading && !c.session.IsValid() }

// Close ends the connection.
func (c *Conn) Close() error {
	if c.closed {
		return nil
	}
	c.closed = true
	return c.session.Close()
}

// Refusal gives the number of the server's error, or zero if err is not one.
func Refusal(err error) uint16 {
	if refusal, refused := errors.AsType[*mysql.MySQLError](err); refused {
		return refusal.Number
	}
	return 0
}
