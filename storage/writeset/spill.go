package writeset

import (
	"cmp"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/kv"
)

// smallBufferBytes is too little to be worth a file, unless memory for it is refused.
const smallBufferBytes = 256 << 10

// spill holds the writes that have outgrown a transaction's memory. Each time that its buffer fills, every space gains
// a sorted section and every log a section of changes in the order made. Entries keep their numbers, so horizons and
// savepoints work as they do in the buffer. The commit merges the sections into files for Pebble to ingest.
type spill struct {
	file   *bulk.File
	spaces map[kv.SpaceID]*spilledSpace
	// In a log's sections, an entry's Value is a change and its RowID the change's statement. Those of a load are
	// instead the very sections of its rows.
	logs map[kv.LogID]*bulk.List
	// moves is nil until a row's change of key has spilled.
	moves *Moves
	// scanned has the spilled buffers that open scans still read.
	scanned []*buffer
	// err is a failure that had nobody to tell. It refuses the commit.
	err error
}

type spilledSpace struct {
	bulk.List
	// built has the sections as sstables, from the end of a load or the start of the commit, until they change.
	built []*disk.TableWriter
}

func (space *spilledSpace) discardBuilt() {
	disk.DiscardTables(space.built)
	space.built = nil
}

// makeRoom sees to it that the buffer may take a write of so many bytes.
func (s *Set) makeRoom(bytes int64) error {
	if s.buf.bytes < s.env.SpillBytes && s.buf.reserve(bytes) {
		return nil
	}
	if s.buf.count > 0 {
		if err := s.overflow(); err != nil {
			return err
		}
	}
	return s.buf.memory.Resize(int(bytes))
}

// overflow spills the buffer of a transaction that may have much more to write.
func (s *Set) overflow() error {
	err := s.spillBuffer()
	if err == nil {
		err = s.spill.compact()
	}
	s.env.Failed(err)
	return err
}

// Shed gives up memory that others would miss, since a transaction cannot do so while it waits for its client.
func (s *Set) Shed() {
	if s == nil {
		return
	}
	if s.buf.bytes > smallBufferBytes && s.buf.bytes > memory.Transactions.Free()/4 {
		_ = s.overflow() // the writes are as safe where they are
	}
	if s.spill != nil {
		s.spill.leaveFree(memory.Transactions.Limit() / 4)
	}
}

// leaveFree drops the sections' caches if the pool has less room than so many bytes.
func (sp *spill) leaveFree(bytes int64) {
	for _, space := range sp.spaces {
		if memory.Transactions.Free() < bytes {
			space.DropCaches()
		}
	}
}

// spillBuffer moves the buffer's writes to disk. The old buffer stays as it is, for the scans that have it open.
func (s *Set) spillBuffer() error {
	if s.Count() > maxWrites {
		return ErrTooLarge
	}
	if s.spill == nil {
		file, err := bulk.NewFile(s.env.Folder)
		if err != nil {
			return err
		}
		s.spill = &spill{file: file, spaces: map[kv.SpaceID]*spilledSpace{}, logs: map[kv.LogID]*bulk.List{}}
	}
	b := s.buf
	s.spill.leaveFree(memory.Transactions.Limit() / 16)
	err := s.spill.take(b, s.env.Folder)
	if _, refused := errors.AsType[*memory.Refusal](err); refused && b.scans == 0 {
		// Only now, or buffers that many are writing out at once would be on nobody's account.
		b.memory.Release()
		err = s.spill.take(b, s.env.Folder)
	}
	switch {
	case err != nil:
		_ = b.memory.Resize(int(b.bytes)) // or else the next write asks again
		return err
	case b.scans > 0:
		s.spill.scanned = append(s.spill.scanned, b)
	default:
		b.memory.Release()
	}
	s.buf = b.successor()
	return nil
}

// endScan lets go of a spilled buffer once its last scan has been closed.
func (s *Set) endScan(b *buffer) {
	if s.closed {
		return
	}
	b.scans--
	if b.scans == 0 && b != s.buf {
		b.memory.Release()
		s.spill.scanned = slices.DeleteFunc(s.spill.scanned, func(other *buffer) bool { return other == b })
	}
}

func (s *Set) dropSpill() {
	if s.files != nil {
		s.files.logTables.Discard()
	}
	if s.spill != nil {
		s.spill.remove()
		s.hasSpilled = true
	}
	s.spill, s.files = nil, nil
}

// take adds all of a buffer's writes, or none.
func (sp *spill) take(b *buffer, folder *disk.Folder) error {
	spaces, err := sp.writeSpaces(b)
	if err != nil {
		return err
	}
	logs, err := sp.writeLogs(b)
	if err != nil {
		return err
	}
	if err := sp.addMoves(b, folder); err != nil {
		return err
	}
	for id, s := range spaces {
		sp.addSection(id, s)
	}
	for log, s := range logs {
		sp.addChanges(log, s)
	}
	return nil
}

func (sp *spill) writeSpaces(b *buffer) (map[kv.SpaceID]*bulk.Section, error) {
	sections := map[kv.SpaceID]*bulk.Section{}
	for id, sb := range b.spaces {
		if sb.head[0] == 0 {
			continue
		}
		w := bulk.NewSectionWriter(sp.file, b.base, b.base+b.count)
		for s := sb.head[0]; s != 0; s = *b.link(sb, s, 0) {
			w.Add(b.entry(s))
		}
		if err := w.Finish(); err != nil {
			return nil, err
		}
		sections[id] = w.Section
	}
	return sections, nil
}

// writeLogs keeps the changes even of logs that are off, since one may be on by the time of the commit.
func (sp *spill) writeLogs(b *buffer) (map[kv.LogID]*bulk.Section, error) {
	writers, sections := map[kv.LogID]*bulk.SectionWriter{}, map[kv.LogID]*bulk.Section{}
	var change []byte
	for s := bulk.Seq(1); s <= b.count; s++ {
		w := b.at(s)
		if w.Log == 0 {
			continue
		}
		if writers[w.Log] == nil {
			writers[w.Log] = bulk.NewSectionWriter(sp.file, b.base, b.base+b.count)
		}
		change = w.AppendChange(change[:0])
		rec := kv.Record{Value: change, RowID: uint64(w.Statement)}
		writers[w.Log].Add(bulk.Entry{Record: rec, Seq: b.base + s})
	}
	for log, w := range writers {
		if err := w.Finish(); err != nil {
			return nil, err
		}
		sections[log] = w.Section
	}
	return sections, nil
}

func (sp *spill) addSection(id kv.SpaceID, s *bulk.Section) {
	if sp.spaces[id] == nil {
		sp.spaces[id] = &spilledSpace{}
	}
	sp.spaces[id].discardBuilt()
	sp.spaces[id].Add(s)
}

func (sp *spill) addChanges(log kv.LogID, s *bulk.Section) {
	if sp.logs[log] == nil {
		sp.logs[log] = &bulk.List{}
	}
	sp.logs[log].Add(s)
}

func (sp *spill) compact() (err error) {
	for _, space := range sp.spaces {
		if space.built == nil && err == nil {
			err = space.Compact()
		}
	}
	if sp.moves != nil && err == nil {
		err = sp.moves.list.Compact()
	}
	return err
}

// truncate undoes the writes after the first count.
func (sp *spill) truncate(count bulk.Seq) {
	for _, space := range sp.spaces {
		if n := len(space.Sections); n > 0 && space.Sections[n-1].UpTo > count {
			space.discardBuilt()
		}
		space.Truncate(count)
	}
	for _, changes := range sp.logs {
		if cut := changes.Truncate(count); cut != nil {
			sp.err = cmp.Or(sp.err, cut.Recount())
		}
	}
	if sp.moves != nil {
		sp.moves.list.Truncate(count)
	}
}

// remove deletes the files, but for those that a commit has taken over.
func (sp *spill) remove() {
	for _, space := range sp.spaces {
		space.discardBuilt()
	}
	for _, b := range sp.scanned {
		b.memory.Release()
	}
	if sp.moves != nil {
		sp.moves.Remove()
	}
	sp.file.Remove()
}

// space returns what has spilled of one, if anything. The spill may be nil.
func (sp *spill) space(id kv.SpaceID) *spilledSpace {
	if sp == nil {
		return nil
	}
	return sp.spaces[id]
}

func (sp *spill) changes(log kv.LogID) (count uint64) {
	if changes := sp.logs[log]; changes != nil {
		for _, s := range changes.Sections {
			count += s.Count
		}
	}
	return count
}
