package sql

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// tracked is long work, and whose it is.
type tracked struct {
	*plug.Progress
	// processID is zero for a worker.
	processID      uint32
	role, database catalog.OID
	started        time.Time
}

// progressBoard lists the long work that is under way, oldest first.
type progressBoard struct {
	mu   sync.Mutex
	work []*tracked
}

// Track implements [plug.Tracker].
func (s *Session) Track(progress *plug.Progress) (end func()) {
	board, entry := &s.engine.progress, &tracked{progress, s.processID, s.loginRole, s.database, s.engine.options.Now()}
	board.mu.Lock()
	defer board.mu.Unlock()
	board.work = append(board.work, entry)
	return func() {
		board.mu.Lock()
		defer board.mu.Unlock()
		board.work = slices.DeleteFunc(board.work, func(other *tracked) bool { return other == entry })
	}
}

func (b *progressBoard) list() []*tracked {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.work)
}

var progressViews = []plug.View{
	sessionView("pg_catalog", "pg_stat_progress_copy", (*Session).copyProgressRows, `pid int4, datid oid, datname name, relid oid,
		command text, type text, bytes_processed int8, bytes_total int8, tuples_processed int8, tuples_excluded int8, tuples_skipped int8`),
	sessionView("freshet", "progress", (*Session).progressRows, `pid int4, role_name name, database_name name, work text, schema_name name,
		object_name name, started timestamptz, rows_done int8, rows_total int8, bytes_done int8, bytes_total int8, fraction_done float8`),
}

func (s *Session) copyProgressRows() (rows []record) {
	for _, t := range s.engine.progress.list() {
		if t.Work != plug.CopyFrom && t.Work != plug.CopyTo {
			continue
		}
		row := record{"pid": types.Int(t.processID), "datid": types.Int(t.database), "datname": s.nameOf(t.database)}
		if rows = append(rows, row); !s.mayWatch(t.role) {
			continue
		}
		row["relid"], row["command"], row["type"] = types.Int(t.Relation), types.Of(string(t.Work)), types.Of("PIPE")
		if t.File {
			row["type"] = types.Of("FILE")
		}
		row["bytes_processed"], row["bytes_total"] = types.Of(t.Bytes.Load()), types.Of(t.BytesTotal.Load())
		row["tuples_processed"] = types.Of(t.Rows.Load())
		row["tuples_excluded"], row["tuples_skipped"] = types.Of(t.Excluded.Load()), types.Of(t.Skipped.Load())
	}
	return rows
}

func (s *Session) progressRows() (rows []record) {
	for _, t := range s.engine.progress.list() {
		// A data stream runs in its source's database, and loads a copy in another.
		database := cmp.Or(s.Catalog().DatabaseOf(s.Catalog().Get(t.Schema)), t.database)
		row := record{"pid": unlessZero(int64(t.processID)), "role_name": s.nameOf(t.role), "database_name": s.nameOf(database)}
		if rows = append(rows, row); !s.mayWatch(t.role) {
			continue
		}
		row["work"], row["schema_name"], row["started"] = types.Of(string(t.Work)), s.nameOf(t.Schema), timeValue(t.started)
		if t.Name != "" {
			row["object_name"] = types.Of(t.Name)
		}
		row["rows_done"], row["rows_total"] = types.Of(t.Rows.Load()), unlessZero(t.RowsTotal.Load())
		row["bytes_done"], row["bytes_total"] = unlessZero(t.Bytes.Load()), unlessZero(t.BytesTotal.Load())
		row["fraction_done"] = t.fraction()
	}
	return rows
}

// fraction prefers bytes, whose total is exact.
func (t *tracked) fraction() types.Value {
	done, total := t.Bytes.Load(), t.BytesTotal.Load()
	if total == 0 {
		done, total = t.Rows.Load(), t.RowsTotal.Load()
	}
	if total == 0 {
		return types.Null
	}
	return types.Of(min(float64(done)/float64(total), 1))
}

func unlessZero(n int64) types.Value {
	if n == 0 {
		return types.Null
	}
	return types.Of(n)
}
