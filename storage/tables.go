package storage

import (
	"bufio"
	"cmp"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// tableBlockBytes is four times Pebble's own, since much of the cost of writing an sstable comes with each block.
	tableBlockBytes  = 16 << 10
	tableBufferBytes = 256 << 10
	// writeBackBytes is how much the kernel may keep before it is told to start writing, so that the sync is short.
	writeBackBytes = 1 << 20
	// sizeEvery is how many bytes of keys and values are added between looks at a file's size.
	sizeEvery = 64 << 10
)

// tableWriter writes ascending keys to a series of synced sstables.
type tableWriter struct {
	store    *Store
	floor    int64 // of free bytes, below which writing fails
	nextPath func() string
	open     *sstable.Writer
	unsized  int
	paths    []string // of all its files
	given    int      // how many of paths cut has returned
}

func (s *Store) newTableWriter(floor int64, nextPath func() string) *tableWriter {
	return &tableWriter{store: s, floor: floor, nextPath: nextPath}
}

func (w *tableWriter) set(key, value []byte) error {
	if err := w.makeRoom(len(key) + len(value)); err != nil {
		return err
	}
	return w.open.Set(key, value)
}

func (w *tableWriter) delete(key []byte) error {
	if err := w.makeRoom(len(key)); err != nil {
		return err
	}
	return w.open.Delete(key)
}

// makeRoom sees to it that a file is open and not yet full.
func (w *tableWriter) makeRoom(bytes int) error {
	if w.unsized += bytes; w.open != nil && w.unsized < sizeEvery {
		return nil
	}
	s := w.store
	if w.unsized = 0; w.open != nil && w.open.Raw().EstimatedSize() < uint64(s.disk.unit) {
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
	file = &guardedFile{File: vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: writeBackBytes}), disk: s.disk, floor: w.floor}
	options := s.pebbleOpts.MakeWriterOptions(0, s.db.TableFormat())
	options.BlockSize, options.IndexBlockSize = tableBlockBytes, tableBlockBytes
	w.open = sstable.NewWriter(tableFile{file, bufio.NewWriterSize(file, tableBufferBytes)}, options)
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

func discardTables(writers []*tableWriter) {
	for _, w := range writers {
		w.discard()
	}
}

// tableFile is a file as Pebble's sstable writer takes it. Pebble's own has a buffer of one page.
type tableFile struct {
	file   vfs.File
	buffer *bufio.Writer
}

func (f tableFile) Write(p []byte) error {
	_, err := f.buffer.Write(p)
	return err
}

func (f tableFile) Finish() error { return cmp.Or(f.buffer.Flush(), f.file.Sync(), f.file.Close()) }
func (f tableFile) Abort()        { _ = f.file.Close() }
