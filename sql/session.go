package sql

import (
	"context"
	"math/rand/v2"
	"net"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// Session is one client's, or one background worker's, state. It is for one goroutine at a time,
// but for [Session.Terminate] and [Session.Terminated]. It implements plug.Session.
type Session struct {
	engine *Engine
	// client is nil in a worker.
	client                   Client
	processID, cancelSecret  uint32
	loginRole, loginDatabase catalog.OID
	// database is the current one, which USE changes.
	database catalog.OID

	settings  *settings.Values
	config    config
	variables variables
	// reported holds what the client was last told of each reported setting.
	reported        map[*settings.Setting]string
	reportedVersion uint64

	tx    transaction
	locks *lock.Owner
	draft *catalog.Draft
	path  cachedPath
	// locals is what features keep with the session.
	locals plug.Locals
	random rand.PCG

	statements map[string]*statement
	portals    map[string]*portal
	plans      planCache
	bulky      bulkyPlans
	splitter   syntax.Splitter
	// sparePortal is the last one closed, kept to save an allocation.
	sparePortal *portal
	// nesting counts the statements that run inside other statements.
	nesting int
	// parsing is the memory of the trees that the present message has been parsed into.
	parsing exec.Reservation
	kept    keptMemory

	activity activity
}

// Login is who connects, to what, and with which settings. The caller has authenticated the user.
type Login struct {
	User, Database string
	Settings       []Assignment
	Address        net.Addr
}

// Assignment is a setting's value at login.
type Assignment struct{ Name, Value string }

// Connect opens a client's session. The caller must Close it.
func (e *Engine) Connect(login Login, client Client) (*Session, error) {
	cat := e.Catalog()
	role := cat.RoleNamed(login.User)
	if role == nil {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" does not exist`, login.User)
	}
	if !role.Login {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" is not permitted to log in`, login.User)
	}
	database, err := connectable(cat, role.ID, login.Database)
	if err != nil {
		return nil, err
	}
	s := e.newSession(database.ID, role, client)
	s.activity.address = login.Address
	for _, stored := range cat.LoginSettings(database.ID, role.ID) {
		if err := s.initSetting(stored.Name, stored.Value); err != nil {
			e.options.Log.Warn().Err(err).Str("role", role.Name).Msg("ignoring a stored setting")
		}
	}
	for _, given := range login.Settings {
		if err := s.initSetting(given.Name, given.Value); err != nil {
			return nil, err
		}
	}
	s.applySettings()
	if err := s.enterDatabase(database, func() error { return e.admit(s, role, database) }); err != nil {
		return nil, err
	}
	return s, nil
}

// connectable finds a database that the role may enter.
func connectable(cat *catalog.Catalog, role catalog.OID, name string) (*catalog.Database, error) {
	database := cat.DatabaseNamed(name)
	switch {
	case database == nil:
		return nil, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name)
	case database.Closed:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `database "%s" is not currently accepting connections`, name)
	}
	return database, cat.Authorize(role, database, catalog.Connect)
}

func (e *Engine) newSession(database catalog.OID, role *catalog.Role, client Client) *Session {
	s := &Session{
		engine: e, client: client, loginRole: role.ID, loginDatabase: database, database: database,
		settings: settings.NewValues(), locks: e.store.Locks().NewOwner(),
		statements: map[string]*statement{}, portals: map[string]*portal{},
	}
	s.draft = catalog.NewDraft(e.store, s)
	s.random.Seed(rand.Uint64(), rand.Uint64())
	s.activity.init(e.options.Now(), database)
	s.config.roleIDs = map[string]catalog.OID{role.Name: role.ID}
	s.settings.Init(settings.SessionAuthorization, role.Name)
	s.settings.Init(settings.MaxConnections, strconv.Itoa(e.options.MaxConnections))
	s.settings.Init(settings.Lookup("ssl"), settings.FormatBool(e.options.TLS))
	s.applySettings()
	return s
}

// ProcessID identifies the session to its client and in pg_stat_activity.
func (s *Session) ProcessID() uint32 { return s.processID }

// CancelSecret is what [Engine.Cancel] must be given.
func (s *Session) CancelSecret() uint32 { return s.cancelSecret }

// Close rolls back, drops the session's temporary objects and releases its locks.
func (s *Session) Close() {
	defer s.engine.dismiss(s)
	defer s.bulky.release()
	defer s.kept.reservation.Release()
	defer s.locks.ReleaseAllSession()
	s.activity.stopTimers()
	s.rollback()
	s.closePortals(func(*portal) bool { return true })
	if len(s.draft.TemporarySchemas()) == 0 {
		return
	}
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := s.transact(ctx, storage.ReadCommitted, ddl.DropTemporary); err != nil {
		s.engine.options.Log.Warn().Err(err).Msg("cannot drop a session's temporary objects")
	}
}
