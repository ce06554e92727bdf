package storage

import (
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// tableWriter writes ascending keys to a series of synced sstables.
type tableWriter struct {
	store    *Store
	floor    int64 // of free bytes, below which writing fails
	nextPath func() string
	open     *sstable.Writer
	paths    []string // of all its files
	given    int      // how many of paths cut has returned
}

func (s *Store) newTableWriter(floor int64, nextPath func() string) *tableWriter {
	return &tableWriter{store: s, floor: floor, nextPath: nextPath}
}

func (w *tableWriter) set(key, value []byte) error {
	if err := w.makeRoom(); err != nil {
		return err
	}
	return w.open.Set(key, value)
}

func (w *tableWriter) delete(key []byte) error {
	if err := w.makeRoom(); err != nil {
		return err
	}
	return w.open.Delete(key)
}

// makeRoom sees to it that a file is open and not yet full.
func (w *tableWriter) makeRoom() error {
	s := w.store
	if w.open != nil && w.open.Raw().EstimatedSize() < uint64(s.disk.unit) {
		return nil
	}
	if err := w.closeFile(); err != nil {
		return err
	}
	path := w.nextPath()
	file, err := s.opts.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return classify(err)
	}
	w.paths = append(w.paths, path)
	writable := objstorageprovider.NewFileWritable(&guardedFile{File: file, disk: s.disk, floor: w.floor})
	w.open = sstable.NewWriter(writable, s.pebbleOpts.MakeWriterOptions(0, s.db.TableFormat()))
	return nil
}

func (w *tableWriter) closeFile() error {
	if w.open == nil {
		return nil
	}
	err := w.open.Close()
	w.open = nil
	return classify(err)
}

// cut ends the open file, after which the keys may start over, and returns the files written since the last cut.
func (w *tableWriter) cut() ([]string, error) {
	paths := w.paths[w.given:len(w.paths):len(w.paths)]
	w.given = len(w.paths)
	return paths, w.closeFile()
}

// discard removes those of its files that are still there. What it fails to remove is only wasted room.
func (w *tableWriter) discard() {
	_ = w.closeFile()
	for _, path := range w.paths {
		_ = w.store.opts.FS.Remove(path)
	}
}
