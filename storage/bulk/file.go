package bulk

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/disk"
)

// File is a scratch file of sections, and the account of what those keep off the disk. A load's lanes add to it
// at once. Room in it is never reused, so a reader of a section is not disturbed by what becomes of that.
type File struct {
	vfs.File
	end atomic.Int64

	mu     sync.Mutex
	memory memory.Account
	closed bool
}

// NewFile makes an empty file, which leaves the disk its reserve.
func NewFile(folder *disk.Folder) (*File, error) {
	file, err := folder.CreateTemp(folder.Reserve())
	if err != nil {
		return nil, err
	}
	return &File{File: file, memory: memory.Transactions.Account()}, nil
}

// charge counts memory that is needed, or with negative bytes gives some back.
func (f *File) charge(bytes int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil
	}
	return f.memory.Grow(bytes)
}

// afford counts memory that only saves time, if that leaves room for what others need.
func (f *File) afford(bytes int) bool {
	pool := memory.Transactions
	return pool.Free()-int64(bytes) >= pool.Limit()/8 && f.charge(bytes) == nil
}

// Held is the memory that its sections take.
func (f *File) Held() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.memory.Held()
}

// Remove deletes the file, and gives that memory back.
func (f *File) Remove() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.memory.Release()
	_ = f.Close() // the next start removes what stays
}
