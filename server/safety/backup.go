// Package safety is what an operator does to keep data safe: BACKUP TO, `freshet restore` and `freshet check`. Its
// tests hold the whole server to the promises of docs/durability.md.
package safety

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/disk"
)

// Register handles BACKUP TO.
func Register(registry *plug.Registry) { plug.HandleCommand(registry, backUp) }

func backUp(f *run.Frame, statement *syntax.Backup) (tag string, _ error) {
	switch {
	case !f.Catalog().IsSuperuser(f.Role()):
		return "", pgerr.New(pgerr.InsufficientPrivilege, "permission denied: only a superuser may run BACKUP")
	case statement.Directory == "":
		return "", pgerr.New(pgerr.InvalidParameterValue, "BACKUP needs the name of a folder")
	case f.Txn().Wrote():
		f.Notice(pgerr.New(pgerr.Warning,
			"the backup leaves out this transaction's changes, which are not yet committed"))
	}
	err := write.Error(f.Txn().Store().Backup(f.Context(), statement.Directory))
	if _, ofFile := errors.AsType[*fs.PathError](err); ofFile {
		return "", pgerr.New(pgerr.IOError, "could not write the backup: %v", err)
	}
	return "", err
}

// Restore makes a store out of a backup, in a folder that is missing or empty, and checks it as Check does.
func Restore(ctx context.Context, from, dir string, options storage.Options, out io.Writer) error {
	f := &findings{out: out}
	err := storage.Restore(ctx, from, dir, options, func(store *storage.Store) error {
		return errors.Join(f.checkStore(ctx, store), f.verdict(from))
	})
	if errors.Is(err, disk.ErrNotEmpty) {
		return fmt.Errorf("the folder %s is not empty: restore into a new one", dir)
	}
	if err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	_, err = fmt.Fprintf(out, "Restored %s into %s. Webhook and Kafka streams will start suspended.\n", f.extent(), dir)
	return err
}
