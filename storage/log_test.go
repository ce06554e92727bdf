package storage

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

func cursorAt(t tester, s *Store, name string) changelog.Offset {
	t.Helper()
	c, found := s.Cursor(name)
	equal(t, found, true)
	return c.At
}

func TestCursorStartsWhereItWasCreated(t *testing.T) {
	inMemoryAndSpilled(t, testCursorStartsWhereItWasCreated)
}

func testCursorStartsWhereItWasCreated(t *testing.T, s *Store) {
	woken := make(chan struct{}, 2)
	defer s.Watch(func() { woken <- struct{}{} }, testTable.Log)()
	early := s.Begin(TxnOptions{})
	insert(t, early, testTable, "early", "0")
	mustCommit(t, s, func(txn *Txn) {
		insert(t, txn, testTable, "before", "1")
		txn.CreateCursor("c", testTable.Log, nil)
		txn.BeginStatement()
		insert(t, txn, testTable, "a", "2")
		insert(t, txn, testTable, "b", "3")
		txn.BeginStatement()
		must(t, txn.UpdateRow(testTable, get(t, txn, testTable.Space, "a"), []byte("c"), []byte("4")))
	})
	<-woken
	_, err := early.Commit()
	must(t, err)
	var got []string
	eachChange(t, s, cursorAt(t, s, "c"), func(c *changelog.Change) {
		got = append(got, fmt.Sprintf("%v %d %s>%s %s>%s %v %v", c.Offset, c.Op, c.OldKey, c.Key, c.Before, c.After,
			c.EndsStatement, c.EndsCommit))
	})
	equal(t, got, []string{
		"{1 1} 1 >a >2 false false", "{1 2} 1 >b >3 true false",
		"{1 3} 2 a>c 2>4 true true", "{2 0} 1 >early >0 true true",
	})
}

func TestReadingResumesInsideALargeCommit(t *testing.T) {
	const rows = 3000
	s := open(t, Options{})
	position := mustCommit(t, s, func(txn *Txn) {
		txn.CreateCursor("c", testTable.Log, nil)
		for i := range rows {
			insert(t, txn, testTable, fmt.Sprint(i), strings.Repeat("x", i%100))
		}
	})
	v := s.View()
	defer v.Release()
	for _, from := range []uint64{0, 1, 500, 1234, rows - 1, rows} {
		next := from
		eachChange(t, s, changelog.Offset{Position: position, Ordinal: from}, func(c *changelog.Change) {
			equal(t, fmt.Sprint(c.Ordinal, string(c.Key)), fmt.Sprintf("%d%d", next, next))
			next++
		})
		backlog, err := v.Backlog(testTable.Log, changelog.Offset{Position: position, Ordinal: from})
		must(t, err)
		equal(t, [2]uint64{next, backlog.Changes}, [2]uint64{rows, rows - from})
	}
}

// changeAtRandom makes one random change, to the table and to its model.
func changeAtRandom(t *rapid.T, txn *Txn, table *kv.Table, m model) {
	key, to, value := anyKey.Draw(t, "key"), anyKey.Draw(t, "new key"), rapid.StringMatching(`\d{1,3}`).Draw(t, "value")
	old := get(t, txn, table.Space, key)
	switch choice := rapid.IntRange(0, 20).Draw(t, "choice"); {
	case choice == 20:
		must(t, txn.Truncate(*table, uint64(len(m))))
		table.Space = txn.NewSpace()
		clear(m)
	case old == nil:
		insert(t, txn, *table, key, value)
		m[key] = value
	case choice < 5:
		must(t, txn.DeleteRow(*table, old))
		delete(m, key)
	default:
		if m[to] != "" {
			to = key
		}
		must(t, txn.UpdateRow(*table, old, []byte(to), []byte(value)))
		delete(m, key)
		m[to] = value
	}
}

func TestPastAndLogAgreeWithHistory(t *testing.T) {
	inMemoryAndSpilled(t, testPastAndLogAgreeWithHistory)
}

func testPastAndLogAgreeWithHistory(t *testing.T, s *Store) {
	defer func(bytes int) { pastWindowBytes = bytes }(pastWindowBytes)
	pastWindowBytes = 400
	mustCommit(t, s, tracking{testTable.Log: time.Hour}.install)
	rapid.Check(t, func(t *rapid.T) {
		table, now := kv.Table{Space: s.NewSpace(), Log: testTable.Log}, model{}
		history := map[changelog.Offset]model{}
		for range rapid.IntRange(1, 4).Draw(t, "commits") {
			mustCommit(t, s, func(txn *Txn) {
				for i := range rapid.Uint64Range(1, 12).Draw(t, "changes") {
					history[changelog.Offset{Position: s.Position() + 1, Ordinal: i}] = maps.Clone(now)
					changeAtRandom(t, txn, &table, now)
				}
			})
		}
		v := s.View()
		defer v.Release()
		span, dir := anySpan.Draw(t, "span"), anyDirection.Draw(t, "direction")
		for at, then := range history {
			past, err := v.Past(table, at)
			must(t, err)
			equal(t, drain(t, past.Scan(0, span, dir)), then.scan(span, dir))
			eachChange(t, s, at, then.apply)
			equal(t, then, now)
		}
	})
}

func TestAResumedScanIgnoresTheCommitsBetweenItsParts(t *testing.T) {
	inMemoryAndSpilled(t, func(t *testing.T, s *Store) {
		defer func(bytes int) { pastWindowBytes = bytes }(pastWindowBytes)
		mustCommit(t, s, tracking{testTable.Log: time.Hour}.install)
		rapid.Check(t, func(t *rapid.T) {
			pastWindowBytes = rapid.SampledFrom([]int{400, 1 << 20}).Draw(t, "window")
			table, now := kv.Table{Space: s.NewSpace(), Log: testTable.Log}, model{}
			change := func(times int) {
				mustCommit(t, s, func(txn *Txn) {
					for range times {
						changeAtRandom(t, txn, &table, now)
					}
				})
			}
			change(20)
			at, then, mark := changelog.After(s.Position()), maps.Clone(now), new(Bookmark)
			for range 8 {
				change(rapid.IntRange(0, 4).Draw(t, "changes"))
				span, v := kv.Span{Start: anySpan.Draw(t, "span").Start}, s.View()
				past, err := v.Past(table, at)
				must(t, err)
				rows, err := past.Resume(mark, span.Start)
				must(t, err)
				got := drain(t, rows)
				v.Release()
				equal(t, got, then.scan(span, kv.Forward))
			}
		})
	})
}

func coveredSince(t *testing.T, s *Store) kv.Position {
	t.Helper()
	must(t, s.Trim())
	v := s.View()
	defer v.Release()
	coverage, err := v.Coverage(testTable.Log)
	must(t, err)
	_, err = v.ReadLog(testTable.Log, changelog.Offset{Position: coverage.Since})
	wantError(t, err, changelog.ErrNotCovered)
	return coverage.Since
}

func TestTrimHonoursRetentionAndCursors(t *testing.T) {
	var clock testClock
	opts := Options{FS: vfs.NewMem(), Now: clock.now}
	s := open(t, opts)
	mustCommit(t, s, func(txn *Txn) {
		tracking{testTable.Log: time.Hour}.install(txn)
		txn.CreateCursor("c", testTable.Log, nil)
	})
	first := mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, "a", "1") })
	clock.advance(2 * time.Hour)
	truncated := mustCommit(t, s, func(txn *Txn) { must(t, txn.Truncate(testTable, 1)) })
	equal(t, coveredSince(t, s), 0)

	must(t, s.AckCursor("c", changelog.After(truncated), []byte("payload")))
	wantError(t, s.AckCursor("c", changelog.After(first), nil), changelog.ErrCursorPassed)
	must(t, s.Close())
	s = open(t, opts)
	equal(t, s.Cursors(), []changelog.Cursor{
		{Name: "c", Log: testTable.Log, At: changelog.After(truncated), Payload: []byte("payload")},
	})
	equal(t, coveredSince(t, s), first)
	eachChange(t, s, changelog.After(first), func(c *changelog.Change) {
		equal(t, c.Rows, 1)
		equal(t, contents(t, s, c.Space), []string{"a=1"})
	})

	clock.advance(2 * time.Hour)
	equal(t, coveredSince(t, s), truncated)
	equal(t, contents(t, s, testTable.Space), []string{})
}

func TestALogThatNothingNeedsIsDeleted(t *testing.T) {
	s := open(t, Options{})
	mustCommit(t, s, func(txn *Txn) {
		txn.CreateCursor("c", testTable.Log, nil)
		insert(t, txn, testTable, "a", strings.Repeat("x", changelog.ChunkBytes))
		insert(t, txn, testTable, "b", "")
		txn.RetireSpace(testTable.Space, testTable.Log)
	})
	mustCommit(t, s, func(txn *Txn) { txn.DropCursor("c") })
	must(t, format.Each(s.folder.DB, []byte{format.TagCursor}, nil, func(key, _ []byte) (bool, error) {
		if key[0] == format.TagEpoch {
			return true, nil
		}
		return false, fmt.Errorf("left %x", key)
	}))
	txn := s.Begin(TxnOptions{})
	txn.MoveCursor("c", changelog.After(9), nil)
	_, err := txn.Commit()
	wantError(t, err, changelog.ErrNoCursor)
}

func TestPositionAt(t *testing.T) {
	var clock testClock
	s := open(t, Options{Now: clock.now})
	start := clock.now()
	mustCommit(t, s, tracking{testTable.Log: time.Hour}.install)
	const commits = 10
	for range commits {
		clock.advance(time.Second)
		mustCommit(t, s, func(txn *Txn) { must(t, txn.Put(2, nil, nil)) })
		mustCommit(t, s, func(txn *Txn) { insert(t, txn, testTable, "a", "") })
	}
	v := s.View()
	defer v.Release()
	_, err := v.PositionAt(testTable.Log, start.Add(-time.Second))
	wantError(t, err, changelog.ErrNotCovered)
	for seconds := range commits + 1 {
		position, err := v.PositionAt(testTable.Log, start.Add(time.Duration(seconds)*time.Second))
		must(t, err)
		later := 0
		eachChange(t, s, changelog.After(position), func(*changelog.Change) { later++ })
		equal(t, later, commits-seconds)
	}
}
