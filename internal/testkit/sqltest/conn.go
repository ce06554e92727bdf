// Package sqltest runs SQL in tests, against Freshet or PostgreSQL: single statements ([Conn]),
// scripts with their expected output ([RunScript]), and the examples of the manual ([Page]).
package sqltest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// patience bounds a statement, and a wait for background work. It is reached only by a failure.
const patience = 30 * time.Second * slowdown

// Conn is a connection whose failures fail the test. It gives rows as text: "|" between columns,
// ";" between rows, and NULL for a null.
type Conn struct {
	PG *pgconn.PgConn
	// Notices collects what the server sends besides results.
	Notices []*pgconn.Notice

	t testing.TB
}

// Connect opens a connection in UTC, which is closed when the test ends.
func Connect(t testing.TB, url string) *Conn {
	t.Helper()
	c := &Conn{t: t}
	config, err := pgconn.ParseConfig(url)
	Must(t, err)
	config.RuntimeParams["timezone"] = "UTC"
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { c.Notices = append(c.Notices, notice) }
	ctx, cancel := c.context()
	defer cancel()
	c.PG, err = pgconn.ConnectConfig(ctx, config)
	Must(t, err)
	t.Cleanup(func() { _ = c.PG.Close(context.Background()) })
	return c
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// context outlives the test's own, so that a cleanup can still run statements.
func (c *Conn) context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), patience)
}

// Try runs SQL and returns the rows of its last statement. Arguments are bound as text to $1, $2, ...
func (c *Conn) Try(sql string, args ...string) (string, error) {
	results, err := c.send(sql, args)
	if err != nil || len(results) == 0 {
		return "", err
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		lines = append(lines, strings.Join(cells(row), "|"))
	}
	return strings.Join(lines, ";"), nil
}

// Exec runs each statement on its own and returns the last one's rows.
func (c *Conn) Exec(statements ...string) (rows string) {
	c.t.Helper()
	for _, sql := range statements {
		var err error
		if rows, err = c.Try(sql); err != nil {
			c.t.Fatalf("%.500s\n%v", sql, err)
		}
	}
	return rows
}

// Expect requires these rows now.
func (c *Conn) Expect(sql, want string) {
	c.t.Helper()
	if got := c.Exec(sql); got != want {
		c.t.Errorf("%.500s\n got: %.2000s\nwant: %.2000s", sql, got, want)
	}
}

// Await requires these rows once background work has caught up.
func (c *Conn) Await(sql, want string) {
	c.t.Helper()
	if got := Poll(want, func() string { return c.Exec(sql) }); got != want {
		c.t.Fatalf("%.500s\n got: %.2000s\nwant: %.2000s", sql, got, want)
	}
}

// Fails requires an error with this SQLSTATE whose message, detail, hint or context has each phrase.
func (c *Conn) Fails(sql, code string, phrases ...string) {
	c.t.Helper()
	rows, err := c.Try(sql)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if !refused || refusal.Code != code {
		c.t.Errorf("%.500s\nwant SQLSTATE %s, got rows %.200q and error %v", sql, code, rows, err)
		return
	}
	text := strings.Join([]string{refusal.Message, refusal.Detail, refusal.Hint, refusal.Where}, " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			c.t.Errorf("%.500s\nno %q in %q", sql, phrase, text)
		}
	}
}

// Poll calls observe until it gives want or patience runs out, and returns what it gave last.
func Poll(want string, observe func() string) string {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if got := observe(); got == want || time.Now().After(deadline) {
			return got
		}
		time.Sleep(pause)
	}
}

// send uses the extended protocol unless args is nil. It returns the results before any error too.
func (c *Conn) send(sql string, args []string) ([]*pgconn.Result, error) {
	ctx, cancel := c.context()
	defer cancel()
	if args != nil {
		params := make([][]byte, len(args))
		for i, arg := range args {
			params[i] = []byte(arg)
		}
		result := readResult(c.PG.ExecParams(ctx, sql, params, nil, nil, nil))
		return []*pgconn.Result{result}, result.Err
	}
	var results []*pgconn.Result
	reader := c.PG.Exec(ctx, sql)
	for reader.NextResult() {
		results = append(results, readResult(reader.ResultReader()))
	}
	return results, reader.Close()
}

// readResult keeps the columns of an empty result, which pgconn's own Read drops.
func readResult(reader *pgconn.ResultReader) *pgconn.Result {
	fields := append([]pgconn.FieldDescription(nil), reader.FieldDescriptions()...)
	result := reader.Read()
	result.FieldDescriptions = fields
	return result
}

func cells(row [][]byte) []string {
	texts := make([]string, len(row))
	for i, value := range row {
		texts[i] = string(value)
		if value == nil {
			texts[i] = "NULL"
		}
	}
	return texts
}
