package follow

import (
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
)

const (
	// A batch with fewer changes than this, and no more than IdleBytes, is not worth sharing. It
	// would also cut the reads of a consumer that lags into pieces as small.
	minSharedChanges = 64
	maxCachedBytes   = 32 << 20
)

// logCache holds decoded stretches of logs, for the consumers that come to them next. It forgets
// the oldest first, so one that lags decodes for itself and holds back no other.
type logCache struct {
	mu     sync.Mutex
	logs   map[string]*decodedLog
	byAge  []*stretch
	memory memory.Account
}

// decodedLog is what is cached of one log, for the readers that decode it in one way.
type decodedLog struct {
	readers int
	// stretches are in the order of their starts.
	stretches []*stretch
}

// stretch has the wanted changes in [from, to). It never changes.
type stretch struct {
	log      *decodedLog
	from, to changelog.Offset
	Batch
}

// SharedReader is a Reader that decodes each stretch of a log once for all the tasks that follow
// it. Nothing in its batches may be changed, but for the Batch itself.
type SharedReader struct {
	*Reader
	// end is where the table may stop having the reader's columns.
	end   changelog.Offset
	cache *logCache
	name  string
	log   *decodedLog
	part  Batch
}

// NewSharedReader makes a reader of some kinds of change in [at, end). The caller must Close it.
func (t *Task) NewSharedReader(table *catalog.Relation, wanted []changelog.Op, at, end changelog.Offset) *SharedReader {
	r := &SharedReader{Reader: NewReader(table, at), end: end, cache: &t.scheduler.decoded}
	r.Want = func(op changelog.Op) bool { return slices.Contains(wanted, op) }
	r.name = fmt.Sprintf("%d %d", table.ID, wanted)
	for _, column := range table.Columns {
		// A type's address tells the versions of an enum apart.
		r.name += fmt.Sprintf(" %d %p %x %t", column.ID, column.Type, column.Missing, column.Missing == nil)
	}
	r.log = r.cache.join(r.name)
	return r
}

// Close lets the cache forget what only this reader wanted.
func (r *SharedReader) Close() { r.cache.leave(r.name) }

// Read is [Reader.Read].
func (r *SharedReader) Read(view *storage.View, until changelog.Offset) (*Batch, error) {
	until = Earlier(until, changelog.After(view.Position()))
	s, next, shared := r.cache.find(r.log, r.At)
	if s == nil && !shared || r.At.Compare(until) >= 0 {
		return r.Reader.Read(view, until)
	}
	if s == nil {
		var err error
		if s, err = r.decode(view, Earlier(next, r.end)); err != nil {
			return nil, err
		}
	}
	return r.cut(s, Earlier(until, s.to)), nil
}

// decode reads a whole batch from At on, and offers it to the cache.
func (r *SharedReader) decode(view *storage.View, until changelog.Offset) (*stretch, error) {
	from, limit := r.At, r.Limit
	defer func() { r.At, r.Limit = from, limit }()
	r.Limit = maxBatchChanges
	batch, err := r.Reader.Read(view, until)
	if err != nil {
		return nil, err
	}
	s := &stretch{log: r.log, from: from, to: r.At, Batch: *batch}
	if len(batch.Changes) >= minSharedChanges || batch.Bytes > IdleBytes {
		r.Reader.Free()
		r.cache.add(s)
	}
	return s, nil
}

// cut gives the changes of a stretch from At up to until or the Limit, and moves At past them.
func (r *SharedReader) cut(s *stretch, until changelog.Offset) *Batch {
	search := func(at changelog.Offset) int {
		return sort.Search(len(s.Changes), func(i int) bool { return s.Changes[i].Compare(at) >= 0 })
	}
	first, end := search(r.At), search(until)
	if end > first+r.Limit {
		end = first + r.Limit
		until = s.Changes[end].Offset
	}
	r.At, r.part = until, s.Batch
	r.part.Changes = s.Changes[first:end:end]
	return &r.part
}

// Free is [Reader.Free].
func (r *SharedReader) Free() {
	r.part = Batch{}
	r.Reader.Free()
}

func (c *logCache) join(name string) *decodedLog {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.logs[name] == nil {
		c.logs[name] = &decodedLog{}
	}
	c.logs[name].readers++
	return c.logs[name]
}

func (c *logCache) leave(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	log := c.logs[name]
	log.readers--
	if log.readers > 0 {
		return
	}
	delete(c.logs, name)
	for _, s := range log.stretches {
		c.memory.Shrink(s.Bytes)
	}
	c.byAge = slices.DeleteFunc(c.byAge, func(s *stretch) bool { return s.log == log })
}

// after is the index of the first stretch that starts after an offset.
func (l *decodedLog) after(at changelog.Offset) int {
	return sort.Search(len(l.stretches), func(i int) bool { return l.stretches[i].from.Compare(at) > 0 })
}

// find returns the stretch that has an offset, or nil. It also says where the next one starts, and
// whether the log has other readers.
func (c *logCache) find(log *decodedLog, at changelog.Offset) (found *stretch, next changelog.Offset, shared bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := log.after(at)
	if i > 0 && at.Compare(log.stretches[i-1].to) < 0 {
		found = log.stretches[i-1]
	}
	next = Endless
	if i < len(log.stretches) {
		next = log.stretches[i].from
	}
	return found, next, log.readers > 1
}

// add keeps a stretch, if there is room.
func (c *logCache) add(s *stretch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := s.log.after(s.from)
	if i > 0 && s.log.stretches[i-1].from == s.from {
		return
	}
	room := min(maxCachedBytes, memory.Streams.Limit()/8, (memory.Streams.Free()+int64(c.memory.Held()))/2)
	if int64(s.Bytes) > room {
		return
	}
	c.shrinkTo(int(room) - s.Bytes)
	granted := c.memory.GrowIfFree(s.Bytes)
	if !granted {
		return
	}
	s.log.stretches = slices.Insert(s.log.stretches, s.log.after(s.from), s)
	c.byAge = append(c.byAge, s)
}

func (c *logCache) shrinkTo(bytes int) {
	for len(c.byAge) > 0 && c.memory.Held() > bytes {
		oldest := c.byAge[0]
		c.byAge = slices.Delete(c.byAge, 0, 1)
		i := oldest.log.after(oldest.from)
		oldest.log.stretches = slices.Delete(oldest.log.stretches, i-1, i)
		c.memory.Shrink(oldest.Bytes)
	}
}

// evict is for [memory.Pool.AddCache].
func (c *logCache) evict(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shrinkTo(c.memory.Held() - int(bytes))
}
