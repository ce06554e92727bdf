package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const (
	// The savepoint lets a reader give up its lock on a table, which would hold up DDL and all that queues behind it.
	beginSQL, savepointSQL, rewindSQL = "START TRANSACTION WITH CONSISTENT SNAPSHOT", "SAVEPOINT s", "ROLLBACK TO s"
	// lockPatience is the longest that MySQL's other clients are kept waiting for a lock that cannot be had.
	lockPatience = 250 * time.Millisecond
)

// snapshot is some transactions that all show one position. The server cannot share a snapshot, so each has its own.
type snapshot struct {
	at      position
	tables  []*source.Table
	readers []*session
	// free has the readers that are not in use.
	free chan *session

	// control is outside any transaction.
	control   *session
	controlMu sync.Mutex
}

func (s *server) Snapshot(ctx context.Context, tables []*source.Table, readers int) (source.Snapshot, error) {
	shot := &snapshot{control: s.newSession()}
	for range max(1, min(readers, len(tables))) {
		shot.readers = append(shot.readers, s.newSession())
	}
	if err := shot.open(ctx, tables); err != nil {
		shot.Close()
		return nil, err
	}
	shot.free = make(chan *session, len(shot.readers))
	for _, reader := range shot.readers {
		shot.free <- reader
	}
	return shot, nil
}

// open describes the tables before and after it finds the position, and so as of the position.
func (s *snapshot) open(ctx context.Context, tables []*source.Table) (err error) {
	for _, reader := range s.readers {
		if err := reader.use(ctx, func() error { return nil }); err != nil {
			return err
		}
	}
	if s.tables, err = s.describe(ctx, tables...); err != nil {
		return err
	}
	if s.control.IsMariaDB() {
		err = s.beginFreely(ctx)
	} else {
		err = s.beginLocked(ctx)
	}
	if err != nil {
		return err
	}
	return s.checkUnchanged(ctx, s.tables, tables...)
}

func (s *snapshot) describe(ctx context.Context, tables ...*source.Table) (now []*source.Table, err error) {
	var names []source.Name
	for _, table := range tables {
		names = append(names, table.Name)
	}
	s.controlMu.Lock()
	defer s.controlMu.Unlock()
	err = s.control.use(ctx, func() (err error) {
		now, err = s.control.describe(names)
		return err
	})
	return now, err
}

func (s *snapshot) checkUnchanged(ctx context.Context, before []*source.Table, tables ...*source.Table) error {
	now, err := s.describe(ctx, tables...)
	if err == nil && !sameShapes(before, now) {
		return source.ErrChanged
	}
	return err
}

// beginFreely takes no lock, since MariaDB tells each snapshot its place in the binlog. The readers try a few times to
// get the same one. On a server that is too busy for that, those that agree with the first do all the reading.
func (s *snapshot) beginFreely(ctx context.Context) error {
	const attempts = 8
	places := make([][2]string, len(s.readers))
	disagrees := func(place [2]string) bool { return place != places[0] }
	for attempt := 0; attempt == 0 || attempt < attempts && slices.ContainsFunc(places, disagrees); attempt++ {
		if err := s.each(ctx, func(_ int, r *session) error { return r.Exec(beginSQL) }); err != nil {
			return err
		}
		err := s.each(ctx, func(i int, r *session) error {
			status, err := r.pairs("SHOW SESSION STATUS LIKE 'binlog_snapshot_%'")
			places[i] = [2]string{status["binlog_snapshot_file"], status["binlog_snapshot_position"]}
			return err
		})
		if err != nil {
			return err
		}
	}
	for i, place := range slices.Backward(places) {
		if disagrees(place) {
			s.readers[i].close()
			s.readers = slices.Delete(s.readers, i, i+1)
		}
	}
	return s.control.use(ctx, func() error { return s.findGTIDs(places[0][0], places[0][1]) })
}

func (s *snapshot) findGTIDs(file, offset string) error {
	row, err := s.control.Row("SELECT concat('=', BINLOG_GTID_POS(?, ?))", file, offset)
	if err != nil {
		return err
	}
	gtids, found := strings.CutPrefix(row[0], "=")
	if !found {
		return source.ErrChanged // The file has just been purged.
	}
	s.at, err = gtidPosition(mariaDBFlavor, gtids)
	return err
}

func (s *snapshot) each(ctx context.Context, work func(int, *session) error) error {
	for i, reader := range s.readers {
		if err := reader.resume(ctx, func() error { return work(i, reader) }); err != nil {
			return err
		}
	}
	return nil
}

// beginLocked opens the snapshots while nobody can write to the tables, so any position of that moment is theirs.
func (s *snapshot) beginLocked(ctx context.Context) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	if err := s.each(ctx, func(_ int, r *session) error { return r.Exec(beginSQL) }); err != nil {
		return err
	}
	return s.control.resume(ctx, func() (err error) {
		s.at, err = s.control.head()
		return cmp.Or(err, s.control.Exec("UNLOCK TABLES"))
	})
}

// lock mostly asks for read locks, which let writers pass while they wait. Writers that overlap without end would
// starve those, so every third time it asks for write locks, which do not.
func (s *snapshot) lock(ctx context.Context) error {
	server, mode := s.control.server, " READ"
	if server.refusals%3 == 2 {
		mode = " WRITE"
	}
	var locks []string
	for _, table := range s.tables {
		if table.Unfit == nil {
			locks = append(locks, remoteName(table.Name).String()+mode)
		}
	}
	if locks == nil {
		return nil
	}
	patience := lockPatience + time.Duration(len(locks))*time.Millisecond
	ctx, cancel := context.WithTimeoutCause(ctx, patience, source.ErrBusy)
	defer cancel()
	sql := "LOCK TABLES " + strings.Join(locks, ", ")
	err := s.control.resume(ctx, func() error { return asChanged(s.control.Exec(sql)) })
	server.refusals++
	if !errors.Is(err, source.ErrBusy) {
		server.refusals = 0
	}
	return err
}

// asChanged knows the errors by which DDL since the snapshot shows.
func asChanged(err error) error {
	const noSuchDatabase, noSuchColumn, noSuchTable, rebuilt = 1049, 1054, 1146, 1412
	if slices.Contains([]uint16{noSuchDatabase, noSuchColumn, noSuchTable, rebuilt}, mysqldb.Refusal(err)) {
		return source.ErrChanged
	}
	return err
}

func (s *snapshot) Position() source.Position { return s.at }
func (s *snapshot) Tables() []*source.Table   { return s.tables }

func (s *snapshot) Close() {
	s.control.close()
	for _, reader := range s.readers {
		reader.close()
	}
}

func (s *snapshot) Read(ctx context.Context, table *source.Table, emit func([]source.Field) error) error {
	select {
	case reader := <-s.free:
		defer func() { s.free <- reader }()
		if err := reader.readTable(ctx, table, emit); err != nil {
			return err
		}
		// Some DDL, such as a column's rename, leaves a snapshot readable.
		return s.checkUnchanged(ctx, []*source.Table{table}, table)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// readTable keeps the snapshot for the next table, also after a failure.
func (s *session) readTable(ctx context.Context, table *source.Table, emit func([]source.Field) error) error {
	var names []string
	for _, column := range table.Columns {
		names = append(names, mysqldb.QuoteName(column.Name))
	}
	var refusal error
	err := s.resume(ctx, func() error {
		if err := s.Exec(savepointSQL); err != nil {
			return err
		}
		rows, err := s.Query("SELECT " + strings.Join(names, ", ") + " FROM " + remoteName(table.Name).String())
		if err == nil {
			refusal, err = s.emitRows(rows, newShape(table), emit)
		}
		return cmp.Or(asChanged(err), s.Exec(rewindSQL))
	})
	return cmp.Or(refusal, err)
}

// emitRows gives emit's error apart from the server's.
func (s *session) emitRows(rows *mysqldb.Rows, table *shape, emit func([]source.Field) error) (refusal, err error) {
	var row rowBuffer
	for {
		cells, err := rows.Next()
		if cells == nil {
			return nil, cmp.Or(err, rows.Close())
		}
		row.reset()
		for i, cell := range cells {
			row.add(&table.columns[i], cell)
		}
		s.emitting.Store(true)
		refusal := emit(row.fields)
		s.emitting.Store(false)
		if refusal != nil {
			if err := s.Kill(); err != nil {
				s.Abort()
			}
			_ = rows.Close() // The server says that the query was interrupted.
			return refusal, nil
		}
	}
}
