// Package session keeps what belongs to a client: its identity, prepared statements, portals and
// cursors, and what other sessions may see of its activity. Its statements are run by a [run.Runner].
//
// Both protocols share one path. Text becomes a statement, a statement with its arguments becomes a
// portal, and a portal yields rows; a simple query merely does all three at once.
package session

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/tables"
	"github.com/freshetdb/freshet/sql/notify"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
)

// Session is one client's conversation with the database. It is for one goroutine at a time, but for
// [Session.Terminate] and [Session.Terminated].
type Session struct {
	directory               *Directory
	client                  Client
	processID, cancelSecret uint32
	loginDatabase           catalog.OID
	socket                  Socket
	// counts are those of the current database.
	counts *databaseCounts

	runner *run.Runner
	// frame is the runner's root, and tx its transaction.
	frame *run.Frame
	tx    *txn.Transaction

	statements map[string]*prepared
	portals    portals
	splitter   syntax.Splitter

	followed followedSettings
	activity activity
}

// Login is who connects, to what, and with which settings. The caller has authenticated the user.
type Login struct {
	User, Database string
	Settings       []Assignment
	Socket         Socket
}

// Assignment is a setting's value at login.
type Assignment struct{ Name, Value string }

// Connect opens a client's session. The caller must Close it.
func (d *Directory) Connect(login Login, client Client) (*Session, error) {
	cat := catalog.Latest(d.shared.Store)
	role := cat.RoleNamed(login.User)
	if role == nil {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" does not exist`, login.User)
	}
	if !role.Login {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification,
			`role "%s" is not permitted to log in`, login.User)
	}
	database, err := connectable(cat, role.ID, login.Database)
	if err != nil {
		return nil, err
	}
	s := d.newSession(database.ID, role, client)
	s.activity.address, s.socket = login.Socket.Client, login.Socket
	for _, stored := range cat.LoginSettings(database.ID, role.ID) {
		if err := s.runner.InitSetting(stored.Name, stored.Value); err != nil {
			d.shared.Log.Warn().Err(err).Str("role", role.Name).Msg("ignoring a stored setting")
		}
	}
	for _, given := range login.Settings {
		if err := s.runner.InitSetting(given.Name, given.Value); err != nil {
			return nil, err
		}
	}
	s.followSettings()
	if err := s.enterDatabase(database, func() error { return d.admit(s, role, database) }); err != nil {
		return nil, err
	}
	s.counts.sessions.Add(1)
	return s, nil
}

func (d *Directory) newSession(database catalog.OID, role *catalog.Role, client Client) *Session {
	s := &Session{directory: d, client: client, loginDatabase: database, statements: map[string]*prepared{}}
	s.runner = run.NewRunner(d.shared, database, role, runnerClient{client, s})
	s.frame, s.tx = s.runner.Root(), s.runner.Transaction()
	s.portals = portals{byName: map[string]*portal{}, kept: s.runner.Kept(), client: client, disk: d.shared.Store}
	s.activity.init(d.shared.Now(), database)
	s.counts = d.countsOf(database)
	s.tx.Join(transactionEnd{session: s})
	s.tx.Join(&s.portals)
	return s
}

// runnerClient is a session as its runner sees it.
type runnerClient struct {
	Client
	session *Session
}

func (c runnerClient) VacateDatabase(database catalog.OID, force bool) error {
	return c.session.vacate(database, force)
}

// transactionEnd carries out the ON COMMIT clauses of temporary tables, stops the transaction's clock, and
// counts it.
type transactionEnd struct {
	txn.Idle
	session *Session
}

func (e transactionEnd) Prepare() error { return tables.BeforeCommit(e.session.frame) }

func (e transactionEnd) Finish(committed bool) {
	s := e.session
	s.activity.transactionAlarm.stop()
	switch {
	case committed:
		s.counts.commits.Add(1)
	case s.tx.Txn() != nil:
		s.counts.rollbacks.Add(1)
	}
}

// ProcessID identifies the session to its client and in pg_stat_activity.
func (s *Session) ProcessID() uint32 { return s.processID }

// Env is the settings and names by which values are written for the client.
func (s *Session) Env() types.Env { return s.frame }

// Mailbox has the notifications that wait for the client.
func (s *Session) Mailbox() *notify.Mailbox { return s.runner.Mailbox() }

// CancelSecret is what [Directory.Cancel] must be given.
func (s *Session) CancelSecret() uint32 { return s.cancelSecret }

// Close rolls back, drops the session's temporary objects and releases its locks.
func (s *Session) Close() {
	defer s.directory.dismiss(s)
	defer s.runner.Close()
	s.activity.stopTimers()
	s.tx.Rollback()
	s.portals.closeAll()
	if len(s.tx.Draft().TemporarySchemas()) == 0 {
		return
	}
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := s.runner.Transact(ctx, storage.ReadCommitted, func(f *run.Frame) error { return tables.DropTemporary(f) })
	if err != nil {
		s.directory.shared.Log.Warn().Err(err).Msg("cannot drop a session's temporary objects")
	}
}

// describe enters a transaction and prepares a statement in it.
func (s *Session) describe(st *run.Statement) error {
	if st.Empty() {
		return nil
	}
	if err := s.enter(st); err != nil {
		return err
	}
	return s.frame.Prepare(st)
}

// enter makes the session ready for a statement: in a transaction, with the newest catalog. A failed
// block lets in only a statement that ends the failure.
func (s *Session) enter(st *run.Statement) error {
	if s.tx.Failed() {
		if err := s.frame.Parse(st); err != nil || st.EndsFailure() {
			return err
		}
		return txn.ErrFailed
	}
	s.runner.Begin()
	s.startTransactionClock()
	s.tx.Draft().Refresh()
	s.leaveDroppedDatabase()
	return nil
}

// commitImplicit commits a transaction that no BEGIN holds open.
func (s *Session) commitImplicit() error {
	if s.tx.IsBlock() || s.tx.Txn() == nil {
		return nil
	}
	return s.tx.Commit()
}

// settle is deferred by every way from a client into its session. It turns a panic into an error,
// and has an error take its effect on the transaction.
func (s *Session) settle(err *error) {
	if panicked := s.runner.Leave(recover(), s.activity.query); panicked != nil {
		*err = panicked
	}
	if *err != nil {
		*err = s.Fail(*err)
	}
}

// Fail aborts the transaction because of err, and returns the error to give the client.
func (s *Session) Fail(err error) error {
	s.activity.statementAlarm.stop()
	s.directory.errors.Add(1)
	s.tx.Abort()
	failure := pgerr.From(write.Error(err))
	if failure.Code == pgerr.DeadlockDetected {
		s.counts.deadlocks.Add(1)
	}
	event := s.directory.shared.Log.Debug()
	if failure.Code == pgerr.InternalError {
		event = s.directory.shared.Log.Error()
	}
	if event.Enabled() {
		event.Str("code", string(failure.Code)).Str("query", syntax.Mask(s.activity.query)).Msg(failure.Message)
	}
	return failure
}
