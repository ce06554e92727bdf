// Package sql runs SQL: text in, rows out. An [Engine] is the database, and a [Session] is one
// client's conversation with it.
//
// A query passes through syntax, bind, optimize and exec, and the session caches the result under
// the text's shape, so that the next one like it skips to the last step. The session itself carries
// out the statements that are about the session: transactions, settings, cursors and the like.
// Every other statement goes to the handler that a feature has put in the [plug.Registry].
//
// Both protocols share one path. Text becomes a statement, a statement with its arguments becomes
// a portal, and a portal yields rows; a simple query merely does all three at once.
package sql

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/system"
	"github.com/freshetdb/freshet/storage"
)

// Options configure an engine.
type Options struct {
	Log zerolog.Logger
	// Now is the clock that SQL reads.
	Now            func() time.Time
	MaxConnections int
	// TLS is what the setting ssl reports.
	TLS bool
	// ColumnCacheBytes is the budget of the column cache.
	ColumnCacheBytes int64
}

// Engine is an open database. It is safe for concurrent use, and implements [plug.Engine].
type Engine struct {
	store    *storage.Store
	registry *plug.Registry
	segments *segment.Cache
	options  Options
	started  time.Time
	counters counters
	progress progressBoard

	mu sync.Mutex
	// sessions holds the clients' sessions by process id. Workers are not among them.
	sessions      map[uint32]*Session
	lastProcessID uint32
}

// Open loads the catalog, or makes that of a new store. The registry must not change afterwards.
// Close every session and worker before the store.
func Open(store *storage.Store, registry *plug.Registry, options Options) (*Engine, error) {
	ddl.Register(registry)
	registerSessionFunctions(registry)
	registerSessionViews(registry)
	system.Register(registry)
	views := make([]catalog.SystemView, len(registry.Views))
	for i, view := range registry.Views {
		views[i] = catalog.SystemView{Schema: view.Schema, Name: view.Name, ID: view.ID, Columns: view.Columns, Private: view.Private, Query: view.Query}
	}
	if err := catalog.Open(context.Background(), store, views); err != nil {
		return nil, err
	}
	return &Engine{
		store: store, registry: registry, segments: segment.NewCache(store, options.ColumnCacheBytes),
		options: options, started: options.Now(), sessions: map[uint32]*Session{},
	}, nil
}

// ColumnCacheBytes is the memory that the column cache holds.
func (e *Engine) ColumnCacheBytes() int64 { return e.segments.Bytes() }

// Store implements [plug.Engine].
func (e *Engine) Store() *storage.Store { return e.store }

// Catalog implements [plug.Engine].
func (e *Engine) Catalog() *catalog.Catalog { return catalog.Latest(e.store) }

// Cancel fails the statement that a session is running, if the secret is that session's.
func (e *Engine) Cancel(processID, secret uint32) {
	if s := e.session(processID); s != nil && subtle.ConstantTimeEq(int32(s.cancelSecret), int32(secret)) == 1 {
		s.cancelStatement(errCancelled)
	}
}

func (e *Engine) session(processID uint32) *Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sessions[processID]
}

// clientSessions lists the clients' sessions by process id.
func (e *Engine) clientSessions() []*Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Values(e.sessions), func(a, b *Session) int { return int(a.processID) - int(b.processID) })
}

// admit gives a client's session its process id, within the limits on connections.
func (e *Engine) admit(s *Session, role *catalog.Role, database *catalog.Database) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.sessions) >= e.options.MaxConnections {
		return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already").
			WithHint("The server's --max-connections is %d.", e.options.MaxConnections)
	}
	if !role.Superuser && e.reached(role.ConnectionLimit, func(other *Session) bool { return other.loginRole == role.ID }) {
		return pgerr.New(pgerr.TooManyConnections, `too many connections for role "%s"`, role.Name)
	}
	if !role.Superuser && e.reached(database.ConnectionLimit, func(other *Session) bool { return other.loginDatabase == database.ID }) {
		return pgerr.New(pgerr.TooManyConnections, `too many connections for database "%s"`, database.Name)
	}
	for s.processID == 0 || e.sessions[s.processID] != nil {
		e.lastProcessID = e.lastProcessID%math.MaxInt32 + 1
		s.processID = e.lastProcessID
	}
	var secret [4]byte
	_, _ = rand.Read(secret[:]) // never fails
	s.cancelSecret, s.locks.ID = binary.BigEndian.Uint32(secret[:]), int64(s.processID)
	e.sessions[s.processID] = s
	return nil
}

// reached reports whether as many sessions match as the limit allows. The caller holds e.mu.
func (e *Engine) reached(limit *int32, matches func(*Session) bool) bool {
	if limit == nil {
		return false
	}
	count := int32(0)
	for _, s := range e.sessions {
		if matches(s) {
			count++
		}
	}
	return count >= *limit
}

func (e *Engine) dismiss(s *Session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.sessions, s.processID)
}
