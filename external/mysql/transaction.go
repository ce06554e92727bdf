package mysql

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
)

// farewellTimeout bounds the end of a transaction, for which no statement waits.
const farewellTimeout = time.Second

// transactions are the remote ones that go with a local snapshot.
type transactions map[mysqldb.Login]*transaction

// Release implements [storage.Companion].
func (all transactions) Release() {
	for _, t := range all {
		t.end()
	}
}

func (e *Engine) transactionAt(snapshot *storage.Snapshot, login mysqldb.Login) *transaction {
	all := snapshot.Companion(options.Engine, func() storage.Companion { return transactions{} }).(transactions)
	if all[login] == nil {
		all[login] = &transaction{engine: e, login: login, layouts: map[mysqldb.Name]*layout{}}
	}
	return all[login]
}

// transaction is one snapshot of a server. MySQL can neither share a snapshot nor pause a query, so its scans take
// turns on one connection, and a scan that loses its turn first puts the rest of its rows aside.
type transaction struct {
	engine *Engine
	login  mysqldb.Login
	// conn is nil until the transaction has begun.
	conn    *mysqldb.Conn
	layouts map[mysqldb.Name]*layout
	// reader is the scan whose rows are on their way, if any is.
	reader *scan
}

// wait runs work on the connection on behalf of a statement, with the table's time-out.
func (t *transaction) wait(statement context.Context, watchdog *remote.Watchdog, work func() error) error {
	return watchdog.Wait(statement, func() error {
		if t.conn == nil {
			if err := t.begin(watchdog); err != nil {
				return err
			}
		}
		if t.conn.IsClosed() {
			return pgerr.New(pgerr.SerializationFailure,
				"the connection that held this transaction's snapshot has ended")
		}
		return guard(t.conn, watchdog, work)
	})
}

func guard(conn *mysqldb.Conn, watchdog *remote.Watchdog, work func() error) error {
	conn.Heard = watchdog.Heard
	defer func() { conn.Heard = nil }()
	return mysqldb.Translate(conn.Guard(watchdog.Context(), work))
}

// begin tries an idle connection first, which the server may have dropped since.
func (t *transaction) begin(watchdog *remote.Watchdog) error {
	if idle, found := t.engine.idle.Take(t.login); found && t.beginOn(idle, watchdog) == nil {
		return nil
	}
	conn, err := t.login.Connect(watchdog.Context(), t.engine.dialer)
	if err != nil {
		return err
	}
	return t.beginOn(conn, watchdog)
}

func (t *transaction) beginOn(conn *mysqldb.Conn, watchdog *remote.Watchdog) error {
	err := guard(conn, watchdog, func() error { return conn.Exec("START TRANSACTION WITH CONSISTENT SNAPSHOT") })
	if err != nil {
		_ = conn.Close()
		return err
	}
	t.conn = conn
	return nil
}

// takeTurn frees the connection.
func (t *transaction) takeTurn() error {
	if t.reader == nil {
		return nil
	}
	return t.reader.yield()
}

// end gives the connection back, unless a query still runs on it.
func (t *transaction) end() {
	conn := t.conn
	if conn == nil {
		return
	}
	if t.reader != nil || conn.IsClosed() {
		conn.Abort()
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	if err := conn.Guard(ctx, func() error { return conn.Exec("COMMIT") }); err != nil {
		_ = conn.Close()
		return
	}
	t.conn = nil
	t.engine.idle.Put(t.login, conn)
}
