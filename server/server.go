// Package server puts Freshet on the network: it opens the store, wires the features into the SQL
// engine, and speaks PostgreSQL's protocol to each client on a goroutine of its own. A second port
// serves the health check, the metrics and the status page over HTTP.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/version"
	"github.com/freshetdb/freshet/sql"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/pipeline"
)

// shutdownTimeout is how long [Run] waits for a clean stop.
const shutdownTimeout = 9 * time.Second

// Server is a running Freshet.
type Server struct {
	config   Config
	engine   *sql.Engine
	pipeline *pipeline.Pipeline
	// listeners take SQL clients. The first is the TCP one.
	listeners []net.Listener
	httpAddr  string
	// certificate is nil without TLS.
	certificate *certificate
	throttle    *throttle

	ready atomic.Bool
	// closing ends when Close begins.
	closing       context.Context
	beginClosing  context.CancelFunc
	connections   sync.WaitGroup
	sockets       atomic.Int64
	refusedLogins atomic.Uint64
	// requests is read-locked by each HTTP request that reads the store.
	requests sync.RWMutex

	// stops undo what Start did, and run last first.
	stops     []func() error
	closeOnce sync.Once
	closeErr  error
}

// Run serves until ctx ends. It tells the operator on banner how to connect.
// Unlike [Start], it takes the process for its own, and bounds its memory and its stacks.
func Run(ctx context.Context, config Config, banner io.Writer) error {
	config.fillDefaults()
	if err := config.check(); err != nil {
		return err
	}
	defer config.limitProcess()()
	s, err := Start(config)
	if err != nil {
		return err
	}
	s.printBanner(banner)
	<-ctx.Done()
	config.Log.Info().Msg("shutting down")
	closed := make(chan error, 1)
	go func() { closed <- s.Close() }()
	select {
	case err = <-closed:
	case <-time.After(shutdownTimeout):
		// Every acknowledged commit is on disk, so leaving now loses nothing.
		config.Log.Warn().Msg("some work did not stop in time, and is abandoned")
	}
	return err
}

// Start opens the data folder and begins to serve. Its errors are single lines for an operator.
func Start(config Config) (*Server, error) {
	config.fillDefaults()
	s := &Server{config: config, throttle: newThrottle(config.Clock)}
	s.closing, s.beginClosing = context.WithCancel(context.Background())
	// The ports come last: where the server may listen depends on the stored password.
	for _, step := range []func() error{
		s.config.readPassword, s.loadCertificate, s.openEngine, s.setPassword, s.listenSQL, s.listenUnix, s.startHTTP,
	} {
		if err := step(); err != nil {
			_ = s.Close() // the first error is the one to tell
			return nil, err
		}
	}
	s.startAccepting()
	s.connections.Go(s.watchOldLog)
	config.Log.Info().Str("version", version.Release).Str("data", config.Data).Str("listen", s.Addr()).
		Str("http", cmp.Or(s.httpAddr, httpOff)).Bool("passwords", passwordsInForce(s.engine.Catalog())).
		Bool("tls", s.certificate != nil).
		Int64("memory_bytes", int64(config.Memory)).Msg("ready")
	return s, nil
}

// Addr is the HOST:PORT at which clients connect.
func (s *Server) Addr() string { return s.listeners[0].Addr().String() }

// HTTPAddr is the HOST:PORT of the HTTP port, or empty if that is off.
func (s *Server) HTTPAddr() string { return s.httpAddr }

// Store holds the server's data.
func (s *Server) Store() *storage.Store { return s.engine.Store() }

// Close finishes the commits in flight, rolls back the rest and closes the data folder.
func (s *Server) Close() error {
	s.closeOnce.Do(func() {
		s.ready.Store(false)
		s.beginClosing()
		for _, stop := range slices.Backward(s.stops) {
			if err := stop(); !errors.Is(err, net.ErrClosed) {
				s.closeErr = errors.Join(s.closeErr, err)
			}
		}
	})
	return s.closeErr
}

func (s *Server) onClose(stop func() error) { s.stops = append(s.stops, stop) }

func (s *Server) printBanner(out io.Writer) {
	address := reachable(s.Addr())
	host, port, _ := net.SplitHostPort(address)
	_, _ = fmt.Fprintf(out,
		"Freshet %s is ready. Connect with\n\n  psql -h %s -p %s -U postgres\n  jdbc:postgresql://%s/postgres?user=postgres\n\n",
		version.Release, host, port, address)
}
