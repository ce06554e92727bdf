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

// mayRead reports whether an error may show the table's values.
func mayRead(env Env, table *catalog.Relation) bool {
	return env.Catalog().Allowed(env.Role(), table, catalog.Select)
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
