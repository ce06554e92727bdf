// Package statement measures the path of one statement through the engine, with no socket and no
// disk, so that a change of a microsecond or an allocation shows:
//
//	go test -run '^$' -bench . ./bench/statement
package statement

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/sql"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/session"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams"
	"github.com/freshetdb/freshet/streams/follow"
)

const accounts = 10_000

// schema is pgbench's.
var schema = fmt.Sprintf(`
	CREATE TABLE branches (bid int PRIMARY KEY, bbalance int, filler char(88));
	CREATE TABLE tellers (tid int PRIMARY KEY, bid int, tbalance int, filler char(84));
	CREATE TABLE accounts (aid int PRIMARY KEY, bid int, abalance int, filler char(84));
	CREATE TABLE history (tid int, bid int, aid int, delta int, mtime timestamp, filler char(22));
	INSERT INTO branches VALUES (1, 0);
	INSERT INTO tellers SELECT n, 1, 0 FROM generate_series(1, 10) n;
	INSERT INTO accounts SELECT n, 1, 0, '' FROM generate_series(1, %d) n`, accounts)

// client counts the rows that it is sent.
type client struct {
	session.Client
	b       *testing.B
	session *session.Session
	rows    int
}

func (*client) Columns([]*plan.Column, session.Formats) {}
func (*client) Complete(string, int64)                  {}
func (*client) SettingChanged(string, string)           {}

func (c *client) Rows(batch types.Batch, _ session.Formats) error {
	c.rows += len(batch.Rows)
	return nil
}

func connect(b *testing.B) *client {
	store, err := storage.Open("data", storage.Options{FS: vfs.NewMem()})
	sqltest.Must(b, err)
	b.Cleanup(func() { sqltest.Must(b, store.Close()) })
	registry := plug.NewRegistry()
	consumers := streams.Register(registry, streams.Config{Clock: follow.SystemClock{}, MaxLogAge: time.Hour})
	engine, err := sql.Open(store, registry, sql.Options{Now: time.Now, MaxConnections: 10})
	sqltest.Must(b, err)
	consumers.Start(engine)
	b.Cleanup(consumers.Close)

	c := &client{b: b}
	c.session, err = engine.Connect(session.Login{User: "postgres", Database: "postgres"}, c)
	sqltest.Must(b, err)
	b.Cleanup(c.session.Close)
	c.query(schema)
	b.ReportAllocs()
	return c
}

// check is quicker than sqltest.Must, whose call of Helper would be measured too.
func (c *client) check(err error) {
	if err != nil {
		c.b.Fatal(err)
	}
}

func (c *client) query(text string) {
	c.check(c.session.Query(text))
	c.session.Ready()
}

// prepare returns a function that runs a statement as a driver does, with numbers for its parameters.
func (c *client) prepare(text string) func(args ...int) {
	c.check(c.session.Parse(text, text, nil))
	var buffers [4][]byte
	return func(args ...int) {
		for i, arg := range args {
			buffers[i] = strconv.AppendInt(buffers[i][:0], int64(arg), 10)
		}
		c.check(c.session.BindPortal("", text, session.Arguments{Values: buffers[:len(args)]}, nil))
		_, err := c.session.Execute("", 0)
		c.check(err)
		c.check(c.session.Sync())
		c.session.Ready()
	}
}

func (c *client) expectRows(want int) {
	if c.rows != want {
		c.b.Fatalf("%d rows were sent, not %d", c.rows, want)
	}
}

func BenchmarkPointSelectPrepared(b *testing.B) {
	c := connect(b)
	balance := c.prepare("SELECT abalance FROM accounts WHERE aid = $1")
	for i := 0; b.Loop(); i++ {
		balance(i%accounts + 1)
	}
	c.expectRows(b.N)
}

func BenchmarkPointSelectSimple(b *testing.B) {
	c := connect(b)
	texts := make([]string, accounts)
	for i := range texts {
		texts[i] = fmt.Sprintf("SELECT abalance FROM accounts WHERE aid = %d", i+1)
	}
	for i := 0; b.Loop(); i++ {
		c.query(texts[i%accounts])
	}
	c.expectRows(b.N)
}

func BenchmarkTPCB(b *testing.B) {
	c := connect(b)
	begin, commit := c.prepare("BEGIN"), c.prepare("COMMIT")
	account := c.prepare("UPDATE accounts SET abalance = abalance + $1 WHERE aid = $2")
	balance := c.prepare("SELECT abalance FROM accounts WHERE aid = $1")
	teller := c.prepare("UPDATE tellers SET tbalance = tbalance + $1 WHERE tid = $2")
	branch := c.prepare("UPDATE branches SET bbalance = bbalance + $1 WHERE bid = $2")
	history := c.prepare("INSERT INTO history VALUES ($1, $2, $3, $4, CURRENT_TIMESTAMP)")
	for i := 0; b.Loop(); i++ {
		aid, tid, delta := i%accounts+1, i%10+1, i%101-50
		begin()
		account(delta, aid)
		balance(aid)
		teller(delta, tid)
		branch(delta, 1)
		history(tid, 1, aid, delta)
		commit()
	}
	c.expectRows(b.N)
}

// The stream's work, which goes on in the background, is measured too.
func BenchmarkInsertUnderStream(b *testing.B) {
	c := connect(b)
	c.query("CREATE STREAM large ON history WHERE delta > 40 WITH OPTIONS (DESTINATION = 'table://large')")
	history := c.prepare("INSERT INTO history VALUES (1, 1, $1, $2)")
	for i := 0; b.Loop(); i++ {
		history(i%accounts+1, i%101-50)
	}
	c.query("SELECT FROM history")
	c.expectRows(b.N)
}
