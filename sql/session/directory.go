package session

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"maps"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
)

// Directory has the sessions of one database server. It is safe for concurrent use.
type Directory struct {
	shared         *run.Shared
	maxConnections int
	started        time.Time

	statements, errors atomic.Uint64

	mu sync.Mutex
	// sessions and workers are by process id.
	sessions      map[uint32]*Session
	workers       map[uint32]*worker
	lastProcessID uint32
	databases     map[catalog.OID]*databaseCounts
}

// NewDirectory makes an empty directory, and registers the statements, functions and views that are
// about its sessions.
func NewDirectory(shared *run.Shared, registry *plug.Registry, maxConnections int) *Directory {
	d := &Directory{
		shared: shared, maxConnections: maxConnections, started: shared.Now(),
		sessions: map[uint32]*Session{}, workers: map[uint32]*worker{}, databases: map[catalog.OID]*databaseCounts{},
	}
	d.defineKinds(registry.Features)
	registry.AddFunctions(d.functions()...)
	registry.AddFunctions(d.endFunctions("inet_client", func(s Socket) net.Addr { return s.Client })...)
	registry.AddFunctions(d.endFunctions("inet_server", func(s Socket) net.Addr { return s.Server })...)
	registry.Views = append(registry.Views, d.views()...)
	return d
}

// Counts are a server's figures: the clients that it has now, and what they have done since it started.
type Counts struct {
	Sessions                   int
	Statements, Errors, Panics uint64
}

// Counts reads the figures.
func (d *Directory) Counts() Counts {
	d.mu.Lock()
	defer d.mu.Unlock()
	return Counts{len(d.sessions), d.statements.Load(), d.errors.Load(), d.shared.Panics.Load()}
}

// Cancel fails the statement that a session is running, if the secret is that session's.
func (d *Directory) Cancel(processID, secret uint32) {
	if s := d.session(processID); s != nil && subtle.ConstantTimeEq(int32(s.cancelSecret), int32(secret)) == 1 {
		s.cancelStatement(errCancelled)
	}
}

func (d *Directory) session(processID uint32) *Session {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.sessions[processID]
}

// list lists the clients' sessions by process id.
func (d *Directory) list() []*Session {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.SortedFunc(maps.Values(d.sessions), func(a, b *Session) int {
		return int(a.processID) - int(b.processID)
	})
}

// backend is a session or a background worker.
type backend interface {
	identity() (processID uint32, role catalog.OID)
	snapshot() report
	cancelStatement(reason *pgerr.Error)
	Terminate(reason *pgerr.Error)
}

func (s *Session) identity() (processID uint32, role catalog.OID) {
	return s.processID, s.runner.LoginRole()
}

func (s *Session) snapshot() report { return s.activity.snapshot() }

// backend finds one by its process id, or gives nil.
func (d *Directory) backend(processID uint32) backend {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.sessions[processID]; s != nil {
		return s
	}
	if w := d.workers[processID]; w != nil {
		return w
	}
	return nil
}

// backends lists the sessions and then the workers, by process id.
func (d *Directory) backends() (all []backend) {
	for _, s := range d.list() {
		all = append(all, s)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, processID := range slices.Sorted(maps.Keys(d.workers)) {
		all = append(all, d.workers[processID])
	}
	return all
}

// reservedConnections is how many of the connections only a superuser may take, so that an operator
// can always get in: a tenth of them, from one to three.
func (d *Directory) reservedConnections() int { return min(3, (d.maxConnections+8)/10) }

// admit gives a client's session its process id, within the limits on connections.
func (d *Directory) admit(s *Session, role *catalog.Role, database *catalog.Database) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.checkRoom(role, database); err != nil {
		return err
	}
	s.processID = d.newProcessID()
	var secret [4]byte
	_, _ = rand.Read(secret[:]) // never fails
	s.cancelSecret, s.tx.Locks().ID = binary.BigEndian.Uint32(secret[:]), int64(s.processID)
	d.sessions[s.processID] = s
	return nil
}

// newProcessID finds one that is free. The caller holds d.mu.
func (d *Directory) newProcessID() uint32 {
	for {
		d.lastProcessID = d.lastProcessID%math.MaxInt32 + 1
		if d.sessions[d.lastProcessID] == nil && d.workers[d.lastProcessID] == nil {
			return d.lastProcessID
		}
	}
}

func (d *Directory) checkRoom(role *catalog.Role, database *catalog.Database) error {
	switch free := d.maxConnections - len(d.sessions); {
	case free <= 0:
		return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already").
			WithHint("The server's --max-connections is %d.", d.maxConnections)
	case role.Superuser:
		return nil
	case free <= d.reservedConnections():
		return pgerr.New(pgerr.TooManyConnections,
			"remaining connection slots are reserved for roles with the SUPERUSER attribute").
			WithHint("The server's --max-connections is %d.", d.maxConnections)
	case d.reached(role.ConnectionLimit, func(s *Session) bool { return s.runner.LoginRole() == role.ID }):
		return pgerr.New(pgerr.TooManyConnections, `too many connections for role "%s"`, role.Name)
	case d.reached(database.ConnectionLimit, func(s *Session) bool { return s.loginDatabase == database.ID }):
		return pgerr.New(pgerr.TooManyConnections, `too many connections for database "%s"`, database.Name)
	}
	return nil
}

// reached reports whether as many sessions match as the limit allows. The caller holds d.mu.
func (d *Directory) reached(limit *int32, matches func(*Session) bool) bool {
	if limit == nil {
		return false
	}
	count := int32(0)
	for _, s := range d.sessions {
		if matches(s) {
			count++
		}
	}
	return count >= *limit
}

func (d *Directory) dismiss(s *Session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.sessions, s.processID)
}
