package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage/format"
)

// Pebble replays whichever WALs it finds, so it would not miss one that a log cleaner has taken for a text log. So
// each WAL, such as 000012.log, has a witness: an empty file, WAL-000012. The witness is made after the WAL's first
// records are durable and before any commit in it is acknowledged. So no crash leaves a witness without its WAL, nor
// an acknowledged commit without a witness. Whether the WAL is still needed is for Pebble's manifest to say.
const witnessPrefix, walSuffix = "WAL-", ".log"

var witnessName = regexp.MustCompile(`^` + witnessPrefix + `(\d+)$`)

func witnessOf(fs vfs.FS, wal string) string {
	return witnessPrefix + strings.TrimSuffix(fs.PathBase(wal), walSuffix)
}

// witnessedWAL makes its witness at its first sync. Only Pebble's flusher uses it, so it needs no mutex.
type witnessedWAL struct {
	vfs.File
	fs        vfs.FS
	path      string
	witnessed bool
}

func (w *witnessedWAL) SyncData() error {
	err := w.File.SyncData()
	if err == nil && !w.witnessed {
		err = WriteFile(w.fs, w.fs.PathDir(w.path), witnessOf(w.fs, w.path), nil)
		w.witnessed = err == nil
	}
	return err
}

// dismissWitness follows Pebble's deletion or reuse of a WAL. A witness that stays is needless, and the next start
// deletes it.
func dismissWitness(fs vfs.FS, wal string) {
	_ = fs.Remove(fs.PathJoin(fs.PathDir(wal), witnessOf(fs, wal)))
}

// requireWALs fails if commits have been lost with a WAL. It returns the paths of the witnesses whose WALs are gone
// and not needed.
func requireWALs(fs vfs.FS, dir string) (needless []string, err error) {
	gone, err := goneWALs(fs, dir)
	if len(gone) == 0 || err != nil {
		return nil, err
	}
	firstNeeded, err := firstUnflushedWAL(fs, dir)
	if err != nil {
		return nil, err
	}
	var lost []string
	for _, digits := range gone {
		if number, _ := strconv.ParseUint(digits, 10, 64); number >= firstNeeded {
			lost = append(lost, digits+walSuffix)
		} else {
			needless = append(needless, fs.PathJoin(dir, witnessPrefix+digits))
		}
	}
	if len(lost) > 0 {
		return nil, errLostWAL(strings.Join(lost, " and "))
	}
	return needless, nil
}

func errLostWAL(names string) error {
	return fmt.Errorf("its latest commits were in %s, which something has deleted or emptied: "+
		"put that back, or restore a backup, and keep log cleaners away from the folder", names)
}

// requireUnwitnessedWAL does what can be done for format 1, which has no witnesses. Each start makes a WAL, and then an
// OPTIONS file with the next number. That WAL is needed until a flush, such as a clean stop's.
func requireUnwitnessedWAL(fs vfs.FS, dir string, found *pebble.DBDesc) error {
	var options uint64
	if _, err := fmt.Sscanf(fs.PathBase(found.OptionsFilename), "OPTIONS-%d", &options); err != nil {
		return nil // no start has got that far
	}
	firstNeeded, err := firstUnflushedWAL(fs, dir)
	if err != nil || firstNeeded > options {
		return err
	}
	names, err := fs.List(dir)
	if err != nil || slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, walSuffix) }) {
		return err
	}
	return errLostWAL(fmt.Sprintf("%06d%s", options-1, walSuffix))
}

// goneWALs lists the numbers, as written, of the WALs that have a witness and no records.
func goneWALs(fs vfs.FS, dir string) (gone []string, err error) {
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	for _, name := range names {
		match := witnessName.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		kept, err := startsWithRecord(fs, fs.PathJoin(dir, match[1]+walSuffix))
		if err != nil {
			return nil, err
		}
		if !kept {
			gone = append(gone, match[1])
		}
	}
	return gone, nil
}

// startsWithRecord is false of a WAL that is missing or was cut to nothing. Writes after such a cut leave zeros first.
func startsWithRecord(fs vfs.FS, path string) (bool, error) {
	const headerBytes = 11
	file, err := fs.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	header, err := io.ReadAll(io.LimitReader(file, headerBytes))
	return len(header) == headerBytes && len(bytes.Trim(header, "\x00")) > 0, errors.Join(err, file.Close())
}

// firstUnflushedWAL reads from Pebble's manifest the number below which WALs are wholly in sstables.
func firstUnflushedWAL(fs vfs.FS, dir string) (number uint64, err error) {
	found, err := pebble.Peek(dir, fs)
	if err != nil {
		return 0, err
	}
	manifest, err := fs.Open(found.ManifestFilename)
	if err != nil {
		return 0, err
	}
	defer manifest.Close()
	edits := record.NewReader(manifest, 0)
	for {
		var edit []byte
		next, err := edits.Next()
		if err == nil {
			edit, err = io.ReadAll(next)
		}
		if errors.Is(err, io.EOF) || record.IsInvalidRecord(err) { // the end, as Pebble takes it
			return number, nil
		}
		if err != nil {
			return 0, err
		}
		number = max(number, logNumberOf(edit))
	}
}

// logNumberOf is zero for an edit of the manifest that sets none. Pebble keeps its decoder to itself, but the number
// is the first field of an edit, or follows the comparer's name.
func logNumberOf(edit []byte) uint64 {
	const comparerTag, logNumberTag = 1, 2
	d := format.Decoder{Rest: edit}
	tag := d.Uvarint()
	if tag == comparerTag {
		d.Bytes()
		tag = d.Uvarint()
	}
	if tag != logNumberTag {
		return 0
	}
	return d.Uvarint()
}
