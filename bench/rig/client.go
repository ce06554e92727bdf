package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

// Client is a connection to Freshet or to PostgreSQL. All that it does ends with its context.
type Client struct {
	ctx  context.Context
	Conn *pgconn.PgConn
}

// Dial connects to a server.
func Dial(ctx context.Context, url string) (*Client, error) {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	return &Client{ctx, conn}, nil
}

// Hangup closes the connection.
func (c *Client) Hangup() { _ = c.Conn.Close(context.Background()) }

// Exec runs statements one by one.
func (c *Client) Exec(statements ...string) error {
	for _, sql := range statements {
		if _, err := c.Conn.Exec(c.ctx, sql).ReadAll(); err != nil {
			return fmt.Errorf("%.200s: %w", sql, err)
		}
	}
	return nil
}

// Rows runs a query and returns its values, as text. NULL is empty.
func (c *Client) Rows(query string) ([][]string, error) {
	result := c.Conn.ExecParams(c.ctx, query, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, fmt.Errorf("%.200s: %w", query, result.Err)
	}
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, value := range row {
			rows[i] = append(rows[i], string(value))
		}
	}
	return rows, nil
}

// Value runs a query and returns its first value.
func (c *Client) Value(query string) (string, error) {
	rows, err := c.Rows(query)
	if err != nil {
		return "", err
	}
	if len(rows) == 0 {
		return "", fmt.Errorf("%.200s: no rows", query)
	}
	return rows[0][0], nil
}

// Load inserts rows numbered n from 1, in commits that fit in memory.
func (c *Client) Load(table, values string, rows int) error {
	const perCommit = 250_000
	for first := 1; first <= rows; first += perCommit {
		last := min(first+perCommit-1, rows)
		if err := c.Exec(fmt.Sprintf("INSERT INTO %s SELECT %s FROM generate_series(%d, %d) n", table, values, first,
			last)); err != nil {
			return err
		}
		if last%(8*perCommit) == 0 {
			fmt.Fprintf(os.Stderr, "  loaded %d of %d rows\n", last, rows)
		}
	}
	return nil
}

// Copy sends a CSV file to a table.
func (c *Client) Copy(table, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = c.Conn.CopyFrom(c.ctx, file, "COPY "+table+" FROM STDIN (FORMAT csv)")
	return errors.Join(err, file.Close())
}

// Pgbench runs PostgreSQL's pgbench and returns its report.
func Pgbench(args ...string) (string, error) { return PgbenchContext(context.Background(), args...) }

// PgbenchContext is Pgbench that ends with a context.
func PgbenchContext(ctx context.Context, args ...string) (string, error) {
	program, err := peer.PostgresProgram("pgbench")
	if err != nil {
		return "", err
	}
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("pgbench: %w\n%s", err, output)
	}
	return string(output), nil
}
