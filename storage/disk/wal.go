package disk

import "github.com/cockroachdb/pebble/v2/vfs"

// walCategory is how Pebble tells its filesystem that a file is a WAL.
const walCategory vfs.DiskWriteCategory = "pebble-wal"

// smallSyncBytes is the most that one sync may add to a WAL for padding to pay, as the padding is written twice.
const smallSyncBytes = 16 << 10

var walPadding [16 * smallSyncBytes]byte

// paddedWAL keeps zeros ahead of what has been written. A sync that lengthens a file has to write its inode or the
// filesystem's journal as well, which doubles the wait of a commit; one that overwrites zeros does not. Pebble takes
// zeros for the end of a WAL, as it does the old contents of one that it has recycled.
//
// Only Pebble's flusher uses it, so it needs no mutex.
type paddedWAL struct {
	vfs.File
	// written and synced are offsets in the records. size includes the padding.
	written, synced, size int64
}

func padWAL(file vfs.File) vfs.File {
	info, err := file.Stat()
	if err != nil {
		return file
	}
	return &paddedWAL{File: file, size: info.Size()}
}

func (w *paddedWAL) Write(p []byte) (int, error) {
	n, err := w.File.Write(p)
	w.written += int64(n)
	return n, err
}

// SyncData adds padding to a sync that lengthens the file in any case.
func (w *paddedWAL) SyncData() error {
	if w.written > w.size && w.written-w.synced <= smallSyncBytes {
		n, _ := w.WriteAt(walPadding[:], w.written) // a full disk is for the records to find
		w.size = w.written + int64(n)
	}
	w.synced = w.written
	return w.File.SyncData()
}
