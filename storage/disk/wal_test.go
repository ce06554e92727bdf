package disk

import (
	"bytes"
	"io"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPaddingSeldomLengthensAWALAndKeepsItsRecords(t *testing.T) {
	for name, fs := range map[string]vfs.FS{"in memory": vfs.NewMem(), "on disk": vfs.Default} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, fs.MkdirAll(dir, 0o700))
			path := fs.PathJoin(dir, "wal")
			wal, err := guardedFS{FS: fs}.Create(path, walCategory)
			must(t, err)
			var want []byte
			sizes := map[int64]bool{}
			for i := range 100 {
				record := bytes.Repeat([]byte{byte(1 + i)}, len(walPadding)/40)
				want = append(want, record...)
				_, err := wal.Write(record)
				must(t, err)
				must(t, wal.SyncData())
				info, err := wal.Stat()
				must(t, err)
				sizes[info.Size()] = true
			}
			must(t, wal.Close())

			file, err := fs.Open(path)
			must(t, err)
			got, err := io.ReadAll(file)
			must(t, err)
			must(t, file.Close())
			if len(sizes) != 3 || !bytes.Equal(bytes.TrimRight(got, "\x00"), want) {
				t.Errorf("the file had %d sizes, or has lost records", len(sizes))
			}
		})
	}
}
