package write

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/commit"
	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/storage/writeset"
)

var storageErrors = []struct {
	err           error
	code          pgerr.Code
	message, hint string
}{
	{err: storage.ErrConcurrentUpdate, code: pgerr.SerializationFailure},
	{err: storage.ErrConcurrentDelete, code: pgerr.SerializationFailure},
	{err: commit.ErrSerialization, code: pgerr.SerializationFailure, hint: "The transaction might succeed if retried."},
	{err: writeset.ErrTooLarge, code: pgerr.ProgramLimitExceeded, hint: "Split the work into several transactions."},
	{err: bulk.ErrDuplicate, code: pgerr.UniqueViolation},
	{err: changelog.ErrNotCovered, code: pgerr.ObjectNotInPrerequisiteState},
	{err: kv.ErrCorrupt, code: pgerr.DataCorrupted},
	{err: kv.ErrDiskFull, code: pgerr.DiskFull, hint: "Free some room: DROP or TRUNCATE a table, " +
		"or drop or skip the backlog of a stream in freshet.streams."},
	{err: disk.ErrNotEmpty, code: pgerr.DuplicateFile},
	{err: kv.ErrClosed, code: pgerr.AdminShutdown, message: "the server is shutting down"},
	{err: lock.ErrDeadlock, code: pgerr.DeadlockDetected},
	{err: lock.ErrNotAvailable, code: pgerr.LockNotAvailable, message: "could not obtain lock"},
	{err: lock.ErrTimeout, code: pgerr.LockNotAvailable, message: "canceling statement due to lock timeout"},
}

// Error gives an error of the store or the lock manager its SQLSTATE. Others, and nil, pass through.
func Error(err error) error {
	if err == nil {
		return nil
	}
	for _, known := range storageErrors {
		if errors.Is(err, known.err) {
			return &pgerr.Error{Code: known.code, Message: cmp.Or(known.message, err.Error()), Hint: known.hint}
		}
	}
	return fileError(err)
}

// fileError keeps the failure of a disk from being taken for a bug.
func fileError(err error) error {
	_, worded := errors.AsType[*pgerr.Error](err)
	_, ofFile := errors.AsType[*fs.PathError](err)
	_, ofLink := errors.AsType[*os.LinkError](err)
	switch {
	case worded || !ofFile && !ofLink:
		return err
	case errors.Is(err, syscall.ENOSPC):
		return pgerr.New(pgerr.DiskFull, "%v", err)
	}
	return pgerr.New(pgerr.IOError, "%v", err)
}

// about fills in the fields that name the table.
func about(err *pgerr.Error, env Env, table *catalog.Relation) *pgerr.Error {
	if schema := env.Catalog().Schema(table.Parent); schema != nil {
		err.Schema = schema.Name
	}
	err.Table = table.Name
	return err
}

// mayRead reports whether an error may show a table's values at some positions.
func mayRead(env Env, table *catalog.Relation, positions ...int) bool {
	cat := env.Catalog()
	return !cat.Restricted(env.Role(), table) &&
		cat.AuthorizeColumns(env.Role(), table, catalog.Select, positions...) == nil
}

// DescribeFailing is the DETAIL of an error about row i of a batch. It has only what the role may read.
func (w *Writer) DescribeFailing(rows *types.Batch, i int) string {
	w, rows = w.asNamed(rows)
	var names []string
	var shown []*types.Vector
	for position, column := range w.table.Columns {
		if mayRead(w.env, w.table, position) {
			names, shown = append(names, column.Name), append(shown, rows.Columns[position])
		}
	}
	switch {
	case shown == nil:
		return ""
	case len(shown) < len(w.table.Columns):
		return "Failing row contains (" + strings.Join(names, ", ") + ") = " + describeRow(w.env, shown, i) + "."
	}
	return "Failing row contains " + describeRow(w.env, shown, i) + "."
}

// mayReadKey is mayRead for keys over a table, which may be a partition of the one named. An expression takes
// SELECT on the whole of that.
func mayReadKey(env Env, named, table *catalog.Relation, keys []catalog.IndexKey) bool {
	var positions []int
	for _, key := range keys {
		if key.Expr != nil {
			return env.Catalog().SeesAll(env.Role(), named)
		}
		positions = append(positions, named.Position(named.Column(table.Columns[table.Position(key.Column)].Name).ID))
	}
	return mayRead(env, named, positions...)
}

func describeValue(env types.Env, t *types.Type, value types.Value) string {
	if value.IsNull() {
		return "null"
	}
	return t.Text(env, value)
}

// describeRow gives "(1, abc, null)", with long values cut short.
func describeRow(env types.Env, columns []*types.Vector, i int) string {
	const maxValueBytes = 64
	texts := make([]string, len(columns))
	for n, column := range columns {
		text := describeValue(env, column.Type, column.Get(i))
		if end := maxValueBytes; len(text) > end {
			for end > 0 && !utf8.RuneStart(text[end]) {
				end--
			}
			text = text[:end] + "..."
		}
		texts[n] = text
	}
	return "(" + strings.Join(texts, ", ") + ")"
}
