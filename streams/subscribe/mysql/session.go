package mysql

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// maxSilence is how long the server may keep a session waiting without a word.
const maxSilence = time.Minute

// session is an ordinary connection, which is opened when it is first used, and again after it has broken.
type session struct {
	server *server
	*mysqldb.Conn
	// emitting says that it is the subscription that keeps the session waiting.
	emitting atomic.Bool
}

func (s *server) newSession() *session { return &session{server: s} }

// use runs work that needs nothing of the session's past, and may be repeated: the server may have dropped the
// connection while it was idle.
func (s *session) use(ctx context.Context, work func() error) error {
	if s.Conn != nil && !s.IsClosed() {
		if err := s.resume(ctx, work); err == nil || !s.IsClosed() || ctx.Err() != nil {
			return err
		}
	}
	s.close()
	login, err := s.server.login()
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, maxSilence)
	defer cancel()
	if s.Conn, err = login.Connect(patience, s.server.Dialer); err != nil {
		return err
	}
	return s.resume(ctx, work)
}

// resume runs work that waits for the server on the present connection, and gives its error a SQLSTATE.
func (s *session) resume(ctx context.Context, work func() error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() {
		if !s.emitting.Load() {
			cancel(pgerr.New(pgerr.ConnectionFailure, "the source was silent for %s", maxSilence))
		}
	})
	defer silence.Stop()
	s.Heard = func() { silence.Reset(maxSilence) }
	defer func() { s.Heard = nil }()
	return translate(s.Guard(ctx, work))
}

func (s *session) close() {
	if s.Conn != nil {
		_ = s.Close() // Nothing was written.
	}
}

// translate leaves alone the errors that mean something to the subscription.
func translate(err error) error {
	const noAccessToDatabase, noAccessToTable, noPrivilege = 1044, 1142, 1227
	_, lost := errors.AsType[*source.Lost](err)
	if err == nil || lost || errors.Is(err, source.ErrChanged) || errors.Is(err, source.ErrBusy) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	failure := pgerr.From(mysqldb.Translate(err))
	switch number := mysqldb.Refusal(err); {
	case number == noAccessToDatabase || number == noAccessToTable || number == noPrivilege:
		failure.Code = pgerr.InsufficientPrivilege
	case number == 0 && failure.Code == pgerr.FDWError:
		failure.Code = pgerr.ConnectionFailure
	}
	return failure
}

// variables reads some of the server's global settings. One that it lacks is empty.
func (s *session) variables(names ...string) (map[string]string, error) {
	return s.pairs("SHOW GLOBAL VARIABLES WHERE variable_name IN ('" + strings.Join(names, "', '") + "')")
}

func (s *session) pairs(sql string) (map[string]string, error) {
	rows, err := s.Texts(sql)
	values := map[string]string{}
	for _, row := range rows {
		values[strings.ToLower(row[0])] = row[len(row)-1]
	}
	return values, err
}

// logStatus is what the server says of its binlog.
type logStatus struct {
	file, offset string
	// only and ignored list databases. gtids is MySQL's.
	only, ignored, gtids string
}

func (s *session) logStatus() (logStatus, error) {
	// MySQL has had the second spelling since 8.2, and dropped the first in 8.4.
	const syntaxError = 1064
	rows, err := s.Texts("SHOW MASTER STATUS")
	if mysqldb.Refusal(err) == syntaxError {
		rows, err = s.Texts("SHOW BINARY LOG STATUS")
	}
	switch {
	case err != nil:
		return logStatus{}, err
	case len(rows) == 0 || len(rows[0]) < 4:
		return logStatus{}, errNoBinlog()
	}
	row := append(rows[0], "")
	return logStatus{row[0], row[1], row[2], row[3], row[4]}, nil
}

// head is the end of the binlog.
func (s *session) head() (position, error) {
	if s.IsMariaDB() {
		row, err := s.Row("SELECT @@global.gtid_binlog_pos")
		if err != nil {
			return position{}, err
		}
		return gtidPosition(mariaDBFlavor, row[0])
	}
	mode, err := s.Row("SELECT @@global.gtid_mode")
	if err != nil {
		return position{}, err
	}
	status, err := s.logStatus()
	switch {
	case err != nil:
		return position{}, err
	case mode[0] == "ON":
		return gtidPosition(mysqlFlavor, status.gtids)
	}
	return filePosition(status.file, status.offset)
}
