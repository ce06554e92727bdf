package follow

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

const (
	minBlockBytes, maxBlockBytes = 1 << 10, 256 << 10
	// placeBytes is a version's entry in a list that grows by a quarter, and changeBytes a change's in the map.
	placeBytes, changeBytes = 10, 96
	// A copy is made anew once its history is a quarter of what was loaded, and at least this.
	minHistoryChanges, minHistoryBytes = 256, 1 << 20
)

// tableCopy holds every version that a table's rows had over a stretch of its log, so consumers at
// different offsets share it, and each sees the table as it stood at its own. The rows keep their
// stored form, which is small, has no pointers, and serves any choice of columns.
//
// A version is a row as it stood at one offset. It is the row at another offset too, exactly if
// the row did not change between the two.
type tableCopy struct {
	// loaded is the moment at which the copy began. It grows from there in both directions.
	loaded moment
	// share and indexes are guarded by the mutex of the copies.
	share   share
	indexes []*index

	// mu guards the rest, and is held throughout the load.
	mu sync.Mutex
	// whole says that the copy has been loaded, and has not failed to grow since.
	whole     bool
	low, high changelog.Offset
	versions  versions
	// changes has the offsets, in order, of each row's changes in [low, high).
	changes                 map[uint64][]changelog.Offset
	history                 changelog.Backlog
	loadedRows, loadedBytes int
	// shapes has decoded geometries, which take far longer to prepare than to test.
	shapes      map[cell]types.Value
	shapeBytes  int
	shapesShare share
}

type cell struct {
	version int32
	column  catalog.ColumnID
}

// versions only grows, so a copy of the struct may be read while the original is added to.
type versions struct {
	blocks [][]byte
	places []place
	// filled is how much of the last block is in use.
	filled int
}

type place struct{ block, start uint32 }

type version struct {
	rowID uint64
	// at is zero for the offset of the load.
	at     changelog.Offset
	stored []byte
}

func (vs *versions) get(n int32) (v version) {
	rest := vs.blocks[vs.places[n].block][vs.places[n].start:]
	next := func() uint64 {
		number, width := binary.Uvarint(rest)
		rest = rest[width:]
		return number
	}
	v.rowID = next()
	v.at.Position = kv.Position(next())
	v.at.Ordinal = next()
	length := next()
	v.stored = rest[:length]
	return v
}

// add appends a version, once pay has agreed to the memory.
func (vs *versions) add(v version, pay func(bytes int) error) error {
	var buffer [4 * binary.MaxVarintLen64]byte
	header := buffer[:0]
	for _, number := range [...]uint64{v.rowID, uint64(v.at.Position), v.at.Ordinal, uint64(len(v.stored))} {
		header = binary.AppendUvarint(header, number)
	}
	size, last := len(header)+len(v.stored), len(vs.blocks)-1
	if last < 0 || vs.filled+size > len(vs.blocks[last]) {
		blockBytes := min(minBlockBytes<<min(len(vs.blocks), 8), maxBlockBytes)
		blockBytes = max(blockBytes/size, 1) * size // rows tend to be alike, so this leaves little over
		if err := pay(blockBytes + blockBytes/size*placeBytes); err != nil {
			return err
		}
		vs.blocks, vs.filled = append(vs.blocks, make([]byte, blockBytes)), 0
		last++
	}
	room := vs.blocks[last][vs.filled:]
	copy(room, header)
	copy(room[len(header):], v.stored)
	vs.places = append(vs.places, place{uint32(last), uint32(vs.filled)})
	vs.filled += size
	return nil
}

// stands reports whether a version is its row at an offset that the copy covers.
func (c *tableCopy) stands(n int32, at changelog.Offset) bool {
	if len(c.changes) == 0 {
		return true
	}
	v := c.versions.get(n)
	if v.at == (changelog.Offset{}) {
		v.at = c.loaded.at
	}
	changesBefore := func(offset changelog.Offset) int {
		count, _ := slices.BinarySearchFunc(c.changes[v.rowID], offset, changelog.Offset.Compare)
		return count
	}
	return changesBefore(v.at) == changesBefore(at)
}

// load fills a new copy with the rows that each gives.
func (c *tableCopy) load(task *Task, each func(rowVisitor) error) error {
	pay := c.payer(task)
	err := each(func(rowID uint64, stored []byte) error {
		c.loadedRows++
		c.loadedBytes += len(stored)
		return c.versions.add(version{rowID: rowID, stored: stored}, pay)
	})
	c.whole, c.low, c.high = err == nil, c.loaded.at, c.loaded.at
	return err
}

// payer charges for the copy's growth, and lets other tasks compute meanwhile.
func (c *tableCopy) payer(task *Task) func(bytes int) error {
	return func(bytes int) error {
		if err := task.yield(); err != nil && !c.whole {
			return err // a load is given up, but others rely on a copy that is whole
		}
		return task.scheduler.copies.charge(&c.share, bytes)
	}
}

// eachRow shows the rows at an offset. The caller holds the mutex.
func (c *tableCopy) eachRow(at changelog.Offset, visit rowVisitor) error {
	for n := range int32(len(c.versions.places)) {
		if !c.stands(n, at) {
			continue
		}
		v := c.versions.get(n)
		if err := visit(v.rowID, v.stored); err != nil {
			return err
		}
	}
	return nil
}

// outgrown reports whether the history, and some more, is too much for what was loaded.
func (c *tableCopy) outgrown(more changelog.Backlog) bool {
	return c.history.Changes+more.Changes > uint64(max(c.loadedRows/4, minHistoryChanges)) ||
		c.history.Bytes+more.Bytes > uint64(max(c.loadedBytes/4, minHistoryBytes))
}

// reach makes the copy cover an offset, and reports whether it does.
func (c *tableCopy) reach(task *Task, at changelog.Offset) bool {
	if !c.whole || c.low.Compare(at) <= 0 && at.Compare(c.high) <= 0 {
		return c.whole
	}
	view := task.Engine.Store().View() // the caller's may be older than the copy
	defer view.Release()
	from, until := moment{c.loaded.table, c.loaded.space, c.high}, at
	if at.Compare(c.low) < 0 {
		from.at, until = at, c.low
	}
	gap, later, err := measure(view, from, until)
	if err != nil {
		return false // the log has been trimmed, or else a load will report the error
	}
	if gap.Changes > 0 {
		needed := int(gap.Bytes + gap.Changes*(changeBytes+placeBytes))
		if !c.worthGrowing(gap, later, until == c.low) || !task.scheduler.copies.hasRoom(needed) {
			return false
		}
		c.history.Changes += gap.Changes
		c.history.Bytes += gap.Bytes
		if err := c.takeIn(task, view, from, until); err != nil {
			c.whole = false
			return false
		}
	}
	c.low, c.high = Earlier(c.low, at), Later(c.high, at)
	return true
}

// worthGrowing declines a gap ahead if a load, which reads the later changes too, would be less
// work. It declines one behind if that would make the copy a burden to the consumers ahead.
func (c *tableCopy) worthGrowing(gap changelog.Backlog, later uint64, back bool) bool {
	if back {
		return !c.outgrown(changelog.Backlog{Changes: 2 * gap.Changes, Bytes: 2 * gap.Bytes})
	}
	return gap.Changes <= uint64(c.loadedRows/2+minHistoryChanges)+later
}

// measure sizes the log from a moment up to an offset. Unless that is empty, it also counts the later changes.
func measure(view *storage.View, from moment, until changelog.Offset) (gap changelog.Backlog, later uint64, _ error) {
	first, err := firstChange(view, from.table, from.at)
	if err != nil || first.Compare(until) >= 0 {
		return gap, 0, err
	}
	all, err := view.Backlog(LogOf(from.table), from.at)
	if err != nil {
		return gap, 0, err
	}
	beyond, err := view.Backlog(LogOf(from.table), until)
	gap.Changes, gap.Bytes = all.Changes-beyond.Changes, all.Bytes-min(all.Bytes, beyond.Bytes)
	return gap, beyond.Changes, err
}

// firstChange gives the offset and space of a log's first change from an offset on. If the view has
// none, it gives the end of the view and no space.
func firstChange(view *storage.View, table catalog.OID, at changelog.Offset) (changelog.Change, error) {
	log, err := view.ReadLog(LogOf(table), at)
	if err != nil {
		return changelog.Change{}, err
	}
	defer log.Close()
	if log.Next() {
		return changelog.Change{Offset: log.Change().Offset, Space: log.Change().Space}, nil
	}
	return changelog.Change{Offset: changelog.After(view.Position())}, log.Err()
}

// takeIn adds the changes of a gap that adjoins the copy, with the version on the far side of each.
// After a failure the copy is still right at the offsets that it covered.
func (c *tableCopy) takeIn(task *Task, view *storage.View, from moment, until changelog.Offset) error {
	back, pay := until == c.low, c.payer(task)
	return from.eachChange(view, until, func(change *changelog.Change) error {
		if err := pay(changeBytes); err != nil {
			return err
		}
		offsets := c.changes[change.RowID]
		i, _ := slices.BinarySearchFunc(offsets, change.Offset, changelog.Offset.Compare)
		c.changes[change.RowID] = slices.Insert(offsets, i, change.Offset)
		switch {
		case back && change.Op != changelog.OpInsert:
			return c.versions.add(version{change.RowID, change.Offset, change.Before}, pay)
		case !back && change.Op != changelog.OpDelete:
			return c.versions.add(version{change.RowID, change.Next(), change.After}, pay)
		}
		return nil
	})
}
