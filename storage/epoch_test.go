package storage

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

func storedStarts(t *testing.T, s *Store) int {
	starts, err := readStarts(s.folder.DB)
	must(t, err)
	return len(starts)
}

func TestCopiesShareTheEpochsOfSharedCommitsAlone(t *testing.T) {
	for name, rows := range map[string]int{"in a batch": 1, "ingested": 200} {
		t.Run(name, func(t *testing.T) {
			write := func(s *Store, prefix string) kv.Position {
				return mustCommit(t, s, func(txn *Txn) {
					txn.CreateCursor(prefix, testTable.Log, nil)
					for i := range rows {
						insert(t, txn, testTable, fmt.Sprint(prefix, i), string(make([]byte, 300)))
					}
				})
			}
			fs := crashfs.New()
			original := open(t, Options{FS: fs, SpillBytes: crashSpillBytes})
			shared := write(original, "shared")
			copied := open(t, Options{FS: fs.CrashClone(vfs.CrashCloneCfg{})})
			parted := write(original, "a")
			equal(t, write(copied, "b"), parted)
			equal(t, copied.Epoch(), original.Epoch())
			equal(t, copied.EpochAt(shared), original.EpochAt(shared))
			equal(t, copied.EpochAt(parted) == original.EpochAt(parted), false)
		})
	}
}

func TestOnlyTheEpochsThatACursorNeedsAreKept(t *testing.T) {
	opts, epochs := Options{FS: vfs.NewMem()}, map[kv.Position]Epoch{}
	s := open(t, opts)
	created := mustCommit(t, s, func(txn *Txn) { txn.CreateCursor("c", testTable.Log, nil) })
	epochs[created] = s.EpochAt(created)
	restartAndWrite := func(table kv.Table) kv.Position {
		must(t, s.Close())
		s = open(t, opts)
		return mustCommit(t, s, func(txn *Txn) { insert(t, txn, table, fmt.Sprint(s.Position()), "") })
	}
	unlogged := kv.Table{Space: 2}
	for range 3 {
		logged := restartAndWrite(testTable)
		epochs[logged] = s.EpochAt(logged)
		restartAndWrite(unlogged)
		restartAndWrite(unlogged)
	}
	for position, epoch := range epochs {
		equal(t, s.EpochAt(position), epoch)
	}
	equal(t, storedStarts(t, s), len(epochs)+1)

	must(t, s.AckCursor("c", changelog.After(s.Position()), nil))
	restartAndWrite(unlogged)
	equal(t, storedStarts(t, s), 1)
	equal(t, problemsIn(t, s), nil)
}

func TestFormatOneKeepsItsEpochAndRisesAtTheFirstWrite(t *testing.T) {
	opts := Options{FS: vfs.NewMem()}
	s := open(t, opts)
	old := mustCommit(t, s, func(txn *Txn) { txn.CreateCursor("c", testTable.Log, nil) })
	identity := s.Epoch()
	must(t, s.folder.DB.DeleteRange([]byte{format.TagEpoch}, []byte{format.TagEpoch + 1}, nil))
	must(t,
		s.folder.DB.Set(format.SystemKey(format.TagIdentity), format.AppendBytes([]byte{1}, identity[:]), pebble.Sync))
	reopen := func() (version byte) {
		must(t, s.Close())
		s = open(t, opts)
		value, _, err := format.Get(s.folder.DB, format.SystemKey(format.TagIdentity))
		must(t, err)
		return value[0]
	}
	must(t, opts.FS.Remove("data/FRESHET_STORE"))
	equal(t, reopen(), 1)
	equal(t, reopen(), 1)
	later := mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, "a", "") })
	equal(t, reopen(), 2)
	equal(t, s.EpochAt(old), identity)
	equal(t, s.EpochAt(later) == identity, false)
}
