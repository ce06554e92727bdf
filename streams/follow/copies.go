package follow

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
)

// readsBetweenLoads is how many times a table that did not fit is read from storage before the next try.
const readsBetweenLoads = 32

var errNoRoom = errors.New("the table does not fit in the memory that streams share")

// copies is the lookup tables that are in memory. A table usually has one copy. A consumer that
// lags too far for it gets another if there is room, and never takes away one that is ahead of it.
// All have one account, and so together leave an eighth of the pool to the rest.
type copies struct {
	mu     sync.Mutex
	tables map[catalog.OID]*copiedTable
	memory memory.Account
	// residentBytes is the part of that which is for residences.
	residentBytes int
}

type copiedTable struct {
	// copies are in the order of their loads' offsets, latest first. The slice is never changed in place.
	copies []*tableCopy
	users  map[*Lookup]use
	// loadIn counts down the reads until a load is tried again.
	loadIn int
}

// use is what a lookup last read. Either may be nil.
type use struct {
	copy  *tableCopy
	index *index
}

// share is one thing's part of the account. Once closed it is for those still reading to let go of.
type share struct {
	bytes  int
	closed bool
}

func (cs *copies) charge(s *share, bytes int) error {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if s.closed {
		return errNoRoom
	}
	if err := cs.memory.Grow(bytes); err != nil {
		return errNoRoom
	}
	s.bytes += bytes
	return nil
}

func (cs *copies) close(s *share) {
	cs.memory.Shrink(s.bytes)
	*s = share{closed: true}
}

// hasRoom reports whether the account could grow by so much now.
func (cs *copies) hasRoom(bytes int) bool {
	var trial share
	if err := cs.charge(&trial, bytes); err != nil {
		return false
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.close(&trial)
	return true
}

// leaveRoom discards all copies if a task could never have so many bytes beside them.
func (cs *copies) leaveRoom(bytes int) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	limit := memory.Streams.Limit()
	if int64(bytes) > limit-limit/8 || int64(cs.memory.Held()+bytes) <= limit-limit/16 {
		return
	}
	for _, table := range cs.tables {
		cs.discard(table, func(*tableCopy) bool { return true })
		table.loadIn = readsBetweenLoads
	}
}

func (cs *copies) join(l *Lookup) *copiedTable {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	table := cs.tables[l.table.ID]
	if table == nil {
		table = &copiedTable{users: map[*Lookup]use{}}
		cs.tables[l.table.ID] = table
	}
	table.users[l] = use{}
	return table
}

func (cs *copies) leave(l *Lookup) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.switchUse(l, use{})
	delete(l.shared.users, l)
	if len(l.shared.users) == 0 {
		cs.discard(l.shared, func(*tableCopy) bool { return true })
		delete(cs.tables, l.table.ID)
	}
}

// use notes that a lookup reads a copy, which may be nil, and returns the index for its key, if any.
func (cs *copies) use(l *Lookup, c *tableCopy) *index {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	next := use{copy: c}
	switch {
	case c == nil || c.share.closed:
		next.copy = nil
	case l.shared.users[l].copy == c:
		return l.shared.users[l].index
	case l.key != nil:
		i := slices.IndexFunc(c.indexes, func(x *index) bool { return x.key.same(l.key) })
		if i < 0 {
			i, c.indexes = len(c.indexes), append(c.indexes, &index{key: l.key})
		}
		next.index = c.indexes[i]
	}
	cs.switchUse(l, next)
	return next.index
}

// switchUse lets go of what only this lookup was using.
func (cs *copies) switchUse(l *Lookup, next use) {
	last := l.shared.users[l]
	l.shared.users[l] = next
	if last.copy == nil {
		return
	}
	uses := slices.Collect(maps.Values(l.shared.users))
	switch {
	case !slices.ContainsFunc(uses, func(u use) bool { return u.copy == last.copy }):
		cs.discard(l.shared, func(c *tableCopy) bool { return c == last.copy })
	case last.index != nil && !slices.Contains(uses, last):
		cs.close(&last.index.share)
		last.copy.indexes = slices.DeleteFunc(last.copy.indexes, func(x *index) bool { return x == last.index })
	}
}

// discard gives up some copies, and reports whether there were any.
func (cs *copies) discard(table *copiedTable, unwanted func(*tableCopy) bool) bool {
	all := table.copies
	table.copies = slices.DeleteFunc(slices.Clone(all), unwanted)
	for _, c := range all {
		if !unwanted(c) {
			continue
		}
		cs.close(&c.share)
		cs.close(&c.shapesShare)
		for _, x := range c.indexes {
			cs.close(&x.share)
		}
	}
	for l, u := range table.users {
		if u.copy != nil && u.copy.share.closed {
			table.users[l] = use{}
		}
	}
	return len(table.copies) < len(all)
}

// find returns a copy that covers a moment, or nil if there is no room for one.
func (cs *copies) find(task *Task, table *copiedTable, view *storage.View, m moment) (*tableCopy, error) {
	for {
		seen := cs.list(table)
		for _, c := range seen {
			if c.loaded.space != m.space {
				continue
			}
			if reached := cs.reach(task, table, c, m); reached != nil {
				return reached, nil
			}
		}
		if cs.putsOffLoad(table, m) {
			return nil, nil
		}
		c := cs.begin(table, seen, m)
		if c == nil {
			continue
		}
		err := cs.load(task, table, c, func(visit rowVisitor) error { return m.eachRow(view, visit) })
		switch {
		case err == nil:
			return c, nil
		case !errors.Is(err, errNoRoom):
			return nil, err
		case !cs.discardBehind(table, m):
			task.Log.Warn().Uint32("table", uint32(m.table)).
				Msg("a lookup table does not fit in --memory, and is read from disk for each batch of changes")
			return nil, nil
		}
	}
}

func (cs *copies) list(table *copiedTable) []*tableCopy {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return table.copies
}

// reach returns a copy once it covers a moment, or its successor if that has made it too large, or else nil.
func (cs *copies) reach(task *Task, table *copiedTable, c *tableCopy, m moment) *tableCopy {
	task.lock(&c.mu)
	defer c.mu.Unlock()
	changes := c.history.Changes
	if !c.reach(task, m.at) {
		return nil
	}
	if c.history.Changes == changes || c.high != m.at || !c.outgrown(changelog.Backlog{}) {
		return c
	}
	defer cs.drop(table, c)
	c.whole = false
	if !cs.hasRoom(2 * c.loadedBytes) {
		return nil
	}
	next := cs.begin(table, cs.list(table), m)
	if next == nil {
		return nil
	}
	if err := cs.load(task, table, next, func(visit rowVisitor) error { return c.eachRow(m.at, visit) }); err != nil {
		return nil // a load from storage comes next
	}
	return next
}

func (cs *copies) drop(table *copiedTable, c *tableCopy) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.discard(table, func(other *tableCopy) bool { return other == c })
}

// follows reports whether a load at the moment may displace a copy.
func (m moment) follows(c *tableCopy) bool { return c.loaded.at.Compare(m.at) < 0 }

// putsOffLoad reports whether a load has failed too lately to try again.
func (cs *copies) putsOffLoad(table *copiedTable, m moment) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if table.loadIn == 0 || slices.ContainsFunc(table.copies, m.follows) {
		return false
	}
	table.loadIn--
	return true
}

// discardBehind makes room for a load that did not fit, if it can, and else puts loads off.
func (cs *copies) discardBehind(table *copiedTable, m moment) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	freed := cs.discard(table, m.follows)
	table.loadIn = readsBetweenLoads
	if freed {
		table.loadIn = 0
	}
	return freed
}

// begin adds an empty copy, locked. It gives nil if another has been added since the copies were seen.
func (cs *copies) begin(table *copiedTable, seen []*tableCopy, m moment) *tableCopy {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if slices.ContainsFunc(table.copies, func(c *tableCopy) bool { return !slices.Contains(seen, c) }) {
		return nil
	}
	c := &tableCopy{loaded: m, changes: map[uint64][]changelog.Offset{}, shapes: map[cell]types.Value{}}
	c.mu.Lock()
	table.copies = append([]*tableCopy{c}, table.copies...)
	slices.SortStableFunc(table.copies, func(a, b *tableCopy) int { return b.loaded.at.Compare(a.loaded.at) })
	return c
}

// load fills and unlocks a copy from begin.
func (cs *copies) load(task *Task, table *copiedTable, c *tableCopy, each func(rowVisitor) error) error {
	defer c.mu.Unlock()
	err := c.load(task, each)
	if err != nil {
		cs.drop(table, c)
		c.versions = versions{}
	}
	return err
}
