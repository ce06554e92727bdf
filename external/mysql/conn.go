// Package mysql is what it takes to read MySQL, MariaDB and their kin rightly: a connection whose query ends with it,
// how their types bear on a filter, and their dialect of filters.
package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	driver "github.com/go-sql-driver/mysql"
)

const killTimeout = 5 * time.Second

// Conn is a connection for one read.
type Conn struct {
	*sql.Conn
	db *sql.DB
	id uint64
}

// Connect opens a connection, which must be closed.
func Connect(ctx context.Context, config *driver.Config) (*Conn, error) {
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	c := &Conn{db: sql.OpenDB(connector)}
	c.Conn, err = c.db.Conn(ctx)
	if err != nil {
		_ = c.db.Close()
		return nil, err
	}
	if err := c.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&c.id); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Kill stops the connection's query from another connection. The server notices that a client has gone only when it
// next writes to it, which may be hours later.
func (c *Conn) Kill() {
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	// If this connection is still sound, it has no query, and the pool uses it again.
	_ = c.Conn.Close()
	_, _ = c.db.ExecContext(ctx, fmt.Sprint("KILL QUERY ", c.id)) // The query may have ended by itself.
}

// Close ends the connection. The context of any query on it must have ended first.
func (c *Conn) Close() {
	_ = c.Conn.Close()
	_ = c.db.Close()
}
