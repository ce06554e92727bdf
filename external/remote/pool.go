package remote

import (
	"io"
	"slices"
	"sync"
	"time"
)

const (
	maxIdle     = 32
	maxIdleTime = 30 * time.Second
)

// Pool keeps connections between scans, each under the settings with which it was opened. A scan
// has its connection to itself, and returns only one that is sound.
type Pool[Settings comparable, Conn io.Closer] struct {
	mu sync.Mutex
	// idle has the oldest first.
	idle   []*idleConn[Settings, Conn]
	closed bool
}

type idleConn[Settings comparable, Conn io.Closer] struct {
	settings Settings
	conn     Conn
	expiry   *time.Timer
}

// Take gives the most recently used connection with these settings, if there is one.
func (p *Pool[Settings, Conn]) Take(settings Settings) (conn Conn, found bool) {
	return p.remove(func(idle *idleConn[Settings, Conn]) bool { return idle.settings == settings })
}

// Put keeps a connection for a while, or closes it if there is no room.
func (p *Pool[Settings, Conn]) Put(settings Settings, conn Conn) {
	entry := &idleConn[Settings, Conn]{settings: settings, conn: conn}
	p.mu.Lock()
	kept := !p.closed && len(p.idle) < maxIdle
	if kept {
		p.idle = append(p.idle, entry)
		entry.expiry = time.AfterFunc(maxIdleTime, func() { p.discard(entry) })
	}
	p.mu.Unlock()
	if !kept {
		_ = conn.Close()
	}
}

// Close ends the idle connections, and any that are put later.
func (p *Pool[Settings, Conn]) Close() {
	p.mu.Lock()
	idle := slices.Clone(p.idle)
	p.closed = true
	p.mu.Unlock()
	for _, entry := range idle {
		p.discard(entry)
	}
}

func (p *Pool[Settings, Conn]) discard(entry *idleConn[Settings, Conn]) {
	if conn, found := p.remove(func(idle *idleConn[Settings, Conn]) bool { return idle == entry }); found {
		_ = conn.Close()
	}
}

func (p *Pool[Settings, Conn]) remove(wanted func(*idleConn[Settings, Conn]) bool) (conn Conn, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, idle := range slices.Backward(p.idle) {
		if wanted(idle) {
			idle.expiry.Stop()
			p.idle = slices.Delete(p.idle, i, i+1)
			return idle.conn, true
		}
	}
	return conn, false
}
