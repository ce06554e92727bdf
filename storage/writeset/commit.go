package writeset

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/kv"
)

// ingesting bounds the commits that write sstables at once, since each needs some megabytes for that.
var ingesting = make(chan struct{}, 4)

// Files are the writes of a set that has spilled, as sstables that Pebble can take in whole.
type Files struct {
	Rows []string
	Logs map[kv.LogID]*LogFiles
	// logTables writes the files of Logs.
	logTables *disk.TableWriter
}

// LogFiles hold a commit's changes to one log, but for the last chunk.
type LogFiles struct {
	changelog.Chunker
	Paths []string
}

// Refusal is why the writes may not commit, if a load has failed.
func (s *Set) Refusal() error {
	if s == nil {
		return nil
	}
	return s.status.refusal
}

// Prepare does the long part of a commit, outside the committer: a set that has spilled writes its Files.
func (s *Set) Prepare(mayBeOn func(kv.LogID) bool) error {
	if s == nil || s.spill == nil {
		return nil
	}
	if s.buf.base == 0 { // all that was spilled has been rolled back
		s.dropSpill()
		return nil
	}
	if err := cmp.Or(s.spill.err, s.spillBuffer()); err != nil {
		return err
	}
	ingesting <- struct{}{}
	defer func() { <-ingesting }()
	folder := s.env.Folder
	s.files = &Files{
		logTables: folder.NewTableWriter(folder.Reserve(), folder.TempPath), Logs: map[kv.LogID]*LogFiles{},
	}
	for _, id := range slices.Sorted(maps.Keys(s.spill.spaces)) {
		if err := s.writeRows(id); err != nil {
			return err
		}
	}
	return s.WriteLogs(mayBeOn)
}

// Files is nil unless Prepare has written some. The buffer is then empty.
func (s *Set) Files() *Files {
	if s == nil {
		return nil
	}
	return s.files
}

func (s *Set) plan(space kv.SpaceID) bulk.Plan {
	return bulk.Plan{
		Folder: s.env.Folder, Space: space, Writer: s.writer, Private: s.Space(space).Private,
		LoadedAfter: bulk.AllWrites,
	}
}

func (s *Set) writeRows(id kv.SpaceID) error {
	space := s.spill.spaces[id]
	if space.built == nil {
		built, err := s.plan(id).Build(context.Background(), space.Sections)
		if err != nil {
			return err
		}
		space.built = built.Tables
	}
	for _, tables := range space.built {
		s.files.Rows = append(s.files.Rows, tables.Paths()...)
	}
	return nil
}

// WriteLogs adds to the Files the changes to those logs that may be on, unless they are there already.
func (s *Set) WriteLogs(mayBeOn func(kv.LogID) bool) error {
	for log := range s.spill.logs {
		if s.files.Logs[log] != nil || s.spill.changes(log) == 0 || !mayBeOn(log) {
			continue
		}
		if err := s.writeLog(log); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) writeLog(log kv.LogID) (err error) {
	files, tables := &LogFiles{}, s.files.logTables
	flush := func(first uint64, chunk []byte) { err = tables.Set(changelog.BodyKey(log, s.writer, first), chunk) }
	add := func(change []byte, statement uint32) error {
		files.Add(change, statement, flush)
		return err
	}
	for _, section := range s.spill.logs[log].Sections {
		if err := eachChange(section, add); err != nil {
			return err
		}
	}
	if files.Paths, err = tables.Cut(); err == nil {
		s.files.Logs[log] = files
	}
	return err
}

// eachChange visits the changes of one of a log's sections, in the order made.
func eachChange(section *bulk.Section, visit func(change []byte, statement uint32) error) error {
	origin := section.Origin
	if origin == nil {
		return section.Each(func(e *bulk.Entry) error { return visit(e.Value, uint32(e.RowID)) })
	}
	change := changelog.Change{
		Op: changelog.OpInsert, Statement: origin.Statement, Space: origin.Table.Space, Schema: origin.Table.Schema,
	}
	var encoded []byte
	return section.EachAsMade(func(e *bulk.Entry) error {
		change.RowID, change.Key, change.After = e.RowID, e.Key, e.Value
		encoded = changelog.AppendChange(encoded[:0], &change)
		return visit(encoded, change.Statement)
	})
}

// TakeMoves hands over the changes of key that have spilled, if any.
func (s *Set) TakeMoves() *Moves {
	moves := s.spill.moves
	s.spill.moves = nil
	return moves
}

// ChangesRows reports whether any write is more than metadata or a truncation.
func (s *Set) ChangesRows() bool { return s != nil && s.status.changesRows }

// BatchBytes estimates what the buffered writes take in a Pebble batch.
func (s *Set) BatchBytes() int64 {
	const perKey = 24
	if s == nil {
		return 0
	}
	return s.buf.bytes - int64(s.buf.count)*(Overhead-perKey)
}

// Buffered yields the writes that are in memory, in the order made.
func (s *Set) Buffered(yield func(*Write) bool) {
	for n := bulk.Seq(1); n <= s.buf.count; n++ {
		if !yield(s.buf.at(n)) {
			return
		}
	}
}

// Between yields the writes after one number and up to another, of a set that has not spilled.
func (s *Set) Between(after, upTo bulk.Seq) iter.Seq[*Write] {
	return func(yield func(*Write) bool) {
		for n := after + 1; n <= upTo && yield(s.buf.at(n)); n++ {
		}
	}
}

// HasSpilled reports whether some of the writes are on disk.
func (s *Set) HasSpilled() bool { return s.buf.base > 0 }

// Final yields the last buffered write of each key. Those of a space come in key order, which Pebble takes fastest.
func (s *Set) Final(yield func(*Write) bool) {
	for _, sb := range s.buf.spaces {
		for n := sb.head[0]; n != 0; n = s.buf.after(sb, n, bulk.AllWrites) {
			if !yield(s.buf.at(n)) {
				return
			}
		}
	}
}

// EachBound visits the least and the greatest key that a prepared set writes in each space.
func (s *Set) EachBound(visit func(space kv.SpaceID, first, last []byte)) {
	if s.files != nil {
		for id, space := range s.spill.spaces {
			visit(id, space.FirstKey, space.LastKey)
		}
	}
	for id, sb := range s.buf.spaces {
		if sb.head[0] != 0 {
			visit(id, s.buf.at(sb.head[0]).Key(), s.buf.at(sb.tail[0]).Key())
		}
	}
}
