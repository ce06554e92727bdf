package mysql

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const heartbeatPeriod = time.Second

// handler is given the binlog's events, one at a time.
type handler interface {
	// wantsRows reports whether a table's rows are worth decoding.
	wantsRows(table *replication.TableMapEvent) bool
	handle(event *replication.BinlogEvent) error
}

// errEnough ends a dump without an error.
var errEnough = errors.New("no more events are wanted")

type firstEvent struct{}

func (firstEvent) wantsRows(*replication.TableMapEvent) bool { return false }
func (firstEvent) handle(*replication.BinlogEvent) error     { return errEnough }

// dump reads the binlog from a position until ctx ends or something fails. known is a session on the same server.
func (s *server) dump(ctx context.Context, known *session, from position, to handler) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	config, err := s.dumpConfig(ctx, known)
	if err != nil {
		return err
	}
	config.SynchronousEventHandler = stopper{to, stop}
	config.RowsEventDecodeFunc = func(event *replication.RowsEvent, data []byte) error {
		at, err := event.DecodeHeader(data)
		if err != nil || !to.wantsRows(event.Table) {
			return err
		}
		if event.DecodeData(at, data) != nil {
			event.Rows = nil
		}
		return nil
	}
	syncer := replication.NewBinlogSyncer(config)
	var stream *replication.BinlogStreamer
	if from.kind == inFile {
		stream, err = syncer.StartSync(gomysql.Position{Name: from.file, Pos: from.offset})
	} else {
		stream, err = syncer.StartSyncGTID(from.gtids)
	}
	if err == nil {
		_, err = stream.GetEvent(ctx) // The events go to the handler, so this waits for the end.
	}
	stop(s.dumpFailure(err))
	syncer.Close()
	if errors.Is(context.Cause(ctx), errEnough) {
		return nil
	}
	return context.Cause(ctx)
}

// stopper keeps a handler's error from the library, which would wrap it.
type stopper struct {
	handler
	stop context.CancelCauseFunc
}

func (s stopper) HandleEvent(event *replication.BinlogEvent) error {
	err := s.handle(event)
	if err != nil {
		s.stop(err)
	}
	return err
}

func (s *server) dumpConfig(ctx context.Context, known *session) (replication.BinlogSyncerConfig, error) {
	login, err := s.login()
	config := replication.BinlogSyncerConfig{
		// The server hangs up on a replica when another comes with its id.
		ServerID: 1<<31 | rand.Uint32(), Localhost: "freshet", Flavor: mysqlFlavor,
		Host: login.Address, User: login.User, Password: login.Password,
		HeartbeatPeriod: heartbeatPeriod, ReadTimeout: maxSilence, DisableRetrySync: true, VerifyChecksum: true,
		TimestampStringLocation: time.UTC, RenderJSONAsMySQLText: true, DiscardGTIDSet: true, EventCacheCount: 1,
		Logger: slog.New(slog.DiscardHandler),
		Dialer: func(_ context.Context, _, address string) (net.Conn, error) {
			conn, err := s.Dialer.DialContext(ctx, "tcp", address)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
		Option: func(conn *client.Conn) error {
			_, err := conn.Execute("SET net_write_timeout = 31536000") // It is to wait for a slow subscriber.
			return err
		},
	}
	if known.IsMariaDB() {
		config.Flavor = mariaDBFlavor
	}
	if err == nil && known.Encrypted {
		config.TLSConfig, err = login.TLS()
	}
	return config, err
}

func (s *server) dumpFailure(err error) error {
	refusal, refused := errors.AsType[*gomysql.MyError](err)
	switch {
	case !refused:
		return pgerr.New(pgerr.ConnectionFailure, "could not read the source's binlog: %s", firstLine(err))
	case refusal.Code == gomysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
		return &source.Lost{Reason: "the source's binlog no longer has the changes that are due: " + refusal.Message}
	case refusal.Code == gomysql.ER_ACCESS_DENIED_ERROR || refusal.Code == gomysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
		return s.errPrivilege("REPLICATION SLAVE", "*")
	}
	return pgerr.New(pgerr.ConnectionFailure, "could not read the source's binlog: %s", refusal.Message)
}

// firstLine leaves out the bytes of an event, and the stack of a panic, which the library puts in its errors.
func firstLine(err error) string {
	if unread, ok := errors.AsType[*replication.EventError](err); ok {
		return unread.Err
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
