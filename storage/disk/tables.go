package disk

import (
	"bufio"
	"cmp"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/kv"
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

// TableWriter writes ascending keys to a series of synced sstables.
type TableWriter struct {
	folder   *Folder
	floor    int64 // of free bytes, below which writing fails
	nextPath func() string
	open     *sstable.Writer
	unsized  int
	paths    []string // of all its files
	given    int      // how many of paths Cut has returned
}

// NewTableWriter returns a writer whose files nextPath names.
func (f *Folder) NewTableWriter(floor int64, nextPath func() string) *TableWriter {
	return &TableWriter{folder: f, floor: floor, nextPath: nextPath}
}

// Set adds a key.
func (w *TableWriter) Set(key, value []byte) error {
	if err := w.makeRoom(len(key) + len(value)); err != nil {
		return err
	}
	return w.open.Set(key, value)
}

// Delete adds the removal of a key.
func (w *TableWriter) Delete(key []byte) error {
	if err := w.makeRoom(len(key)); err != nil {
		return err
	}
	return w.open.Delete(key)
}

// makeRoom sees to it that a file is open and not yet full.
func (w *TableWriter) makeRoom(bytes int) error {
	w.unsized += bytes
	if w.open != nil && w.unsized < sizeEvery {
		return nil
	}
	f := w.folder
	w.unsized = 0
	if w.open != nil && w.open.Raw().EstimatedSize() < uint64(f.Unit) {
		return nil
	}
	if err := w.CloseFile(); err != nil {
		return err
	}
	path := w.nextPath()
	file, err := f.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return kv.Classify(err)
	}
	w.paths = append(w.paths, path)
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: writeBackBytes})
	file = &guardedFile{File: file, disk: f, floor: w.floor}
	options := f.pebble.MakeWriterOptions(0, f.DB.TableFormat())
	options.BlockSize, options.IndexBlockSize = tableBlockBytes, tableBlockBytes
	w.open = sstable.NewWriter(tableFile{file, bufio.NewWriterSize(file, tableBufferBytes)}, options)
	return nil
}

// CloseFile ends the open file, if any.
func (w *TableWriter) CloseFile() error {
	if w.open == nil {
		return nil
	}
	err := w.open.Close()
	w.open = nil
	return kv.Classify(err)
}

// Cut ends the open file, after which the keys may start over, and returns the files written since the last cut.
func (w *TableWriter) Cut() ([]string, error) {
	paths := w.paths[w.given:len(w.paths):len(w.paths)]
	w.given = len(w.paths)
	return paths, w.CloseFile()
}

// Discard removes those of its files that are still there. What it fails to remove is only wasted room.
func (w *TableWriter) Discard() {
	_ = w.CloseFile()
	for _, path := range w.paths {
		_ = w.folder.FS.Remove(path)
	}
}

// DiscardTables discards the files of some writers.
func DiscardTables(writers []*TableWriter) {
	for _, w := range writers {
		w.Discard()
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

// Paths lists all its files.
func (w *TableWriter) Paths() []string { return w.paths }
