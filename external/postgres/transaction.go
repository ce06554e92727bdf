package postgres

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage"
)

// transactions are the remote ones that go with a local snapshot.
type transactions map[login]*transaction

// Release implements [storage.Companion].
func (all transactions) Release() {
	for _, t := range all {
		t.end()
	}
}

func (e *Engine) transactionAt(snapshot *storage.Snapshot, as login) *transaction {
	all := snapshot.Companion(options.Engine, func() storage.Companion { return transactions{} }).(transactions)
	if all[as] == nil {
		all[as] = &transaction{engine: e, login: as, siblings: all}
	}
	return all[as]
}

// transaction is one snapshot of a server: a REPEATABLE READ transaction there, in which each scan is a portal.
//
// The portals take turns on the one connection. Each turn has a savepoint, so that a query that fails takes neither
// the snapshot nor the other portals with it.
type transaction struct {
	engine   *Engine
	login    login
	siblings transactions
	// conn is nil before the first use, and after the end.
	conn  *conn
	begun bool
	// layouts are found by the tables' remote names.
	layouts map[string]*layout

	// reader is the portal whose rows are on their way, if any is. latest had the latest turn.
	reader, latest *portal
	portals        int
}

const beginSQL = "BEGIN ISOLATION LEVEL REPEATABLE READ"

var setUpSQL = "; SET LOCAL " + strings.Join(remote.PinnedSettings, "; SET LOCAL ") + "; SAVEPOINT turn"

// wait is use on behalf of a statement, with the table's time-out.
func (t *transaction) wait(statement context.Context, watchdog *remote.Watchdog, work func() error) error {
	return watchdog.Wait(statement, func() error { return t.use(watchdog, work) })
}

// use runs work on the connection. Before the transaction begins, that may be an idle one that the server has since
// dropped, and work is then run again on another.
func (t *transaction) use(watchdog *remote.Watchdog, work func() error) (err error) {
	if t.begun && (t.conn == nil || t.conn.pg.IsClosed()) {
		return pgerr.New(pgerr.SerializationFailure, "the connection that held this transaction's snapshot has ended")
	}
	if t.conn != nil && !t.conn.pg.IsClosed() {
		return t.conn.guard(watchdog, work)
	}
	if idle, found := t.engine.idle.Take(t.login); found {
		t.conn = idle
		err := idle.guard(watchdog, func() error {
			_ = idle.await(func(pgproto3.BackendMessage) {}) // How the last transaction ended is not this one's affair.
			return work()
		})
		if !idle.pg.IsClosed() || t.begun || watchdog.Context().Err() != nil {
			return err
		}
	}
	t.conn, err = t.login.connect(watchdog.Context(), t.engine.dialer)
	if err != nil {
		return err
	}
	return t.conn.guard(watchdog, work)
}

// takeTurn frees the connection for a portal, or with nil for other work.
func (t *transaction) takeTurn(p *portal) error {
	for t.reader != nil {
		if err := t.reader.setAside(); err != nil {
			return err
		}
	}
	const failed = 'E'
	switch {
	case t.conn.pg.TxStatus() == failed:
		t.conn.queue(&pgproto3.Query{String: "ROLLBACK TO turn"})
	case t.begun && (p == nil || p != t.latest):
		t.conn.queue(&pgproto3.Query{String: "RELEASE turn; SAVEPOINT turn"})
	}
	t.latest = p
	return nil
}

// begin queues the start of the transaction.
func (t *transaction) begin() error {
	adoption, err := t.adoption()
	if err != nil {
		return err
	}
	t.conn.queue(&pgproto3.Query{String: beginSQL + adoption + setUpSQL})
	t.begun = true
	return nil
}

// adoption is the SQL that takes on the snapshot that another login has of the same database. It is empty if there is
// none, or if the server cannot share snapshots.
func (t *transaction) adoption() (string, error) {
	for _, sibling := range t.siblings {
		if !sibling.begun || sibling.login.address != t.login.address || sibling.login.database != t.login.database {
			continue
		}
		if _, err := t.conn.rows("SELECT pg_export_snapshot()"); err != nil {
			return "", nil
		}
		name, err := sibling.export(t.conn.watchdog)
		return "; SET TRANSACTION SNAPSHOT " + syntax.QuoteLiteral(name), err
	}
	return "", nil
}

func (t *transaction) export(watchdog *remote.Watchdog) (name string, err error) {
	err = t.use(watchdog, func() error {
		if err := t.takeTurn(nil); err != nil {
			return err
		}
		// No snapshot can be exported under a savepoint.
		rows, err := t.conn.rows("RELEASE turn; SELECT pg_export_snapshot(); SAVEPOINT turn")
		if len(rows) == 1 && len(rows[0]) == 1 {
			name = rows[0][0]
		}
		return err
	})
	return name, err
}

// end gives the connection back without waiting for the server, unless a query still runs on it.
func (t *transaction) end() {
	c, running := t.conn, t.reader != nil && t.reader.running()
	t.conn, t.reader = nil, nil
	if c == nil || c.pg.IsClosed() {
		return
	}
	if running {
		c.abort()
		return
	}
	if t.begun {
		c.queue(&pgproto3.Query{String: "COMMIT"})
	}
	_ = c.pg.Conn().SetDeadline(time.Now().Add(farewellTimeout))
	if err := c.flush(); err == nil {
		_ = c.pg.Conn().SetDeadline(time.Time{})
		t.engine.idle.Put(t.login, c)
	}
}
