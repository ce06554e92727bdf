package segment

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/types"
)

const (
	maxDictionaryBytes = 2 << 20
	// entryBytes is what a text takes in a dictionary beside its own length.
	entryBytes = 96
)

// dictionary numbers the texts of one field, for all of a table's segments, so that a query can do its work once for
// each code. It only grows, and stops when it turns out that the texts seldom repeat.
type dictionary struct {
	book  types.Codebook
	bytes atomic.Int64
	full  atomic.Bool

	mu    sync.Mutex
	codes map[string]int64
	// texts[0] stands for NULL.
	texts []string
}

// encode gives nil if a text is not in the dictionary and there is no room for it.
func (d *dictionary) encode(texts []string, nulls []bool, s *scratch) values {
	if !d.full.Load() { // a full one never changes again
		d.mu.Lock()
		defer d.mu.Unlock()
	}
	if d.codes == nil {
		d.codes, d.texts = map[string]int64{}, []string{""}
	}
	codes := s.integers[0][:len(texts)]
	for i, text := range texts {
		codes[i] = 0
		if nulls[i] {
			continue
		}
		codes[i] = d.codes[text]
		if codes[i] == 0 {
			codes[i] = d.add(text)
			if codes[i] == 0 {
				return nil
			}
		}
	}
	return &coded{&d.book, d.texts, packIntegers(codes, noNulls[:])}
}

var noNulls [types.BatchSize]bool

// add gives zero if there is no room.
func (d *dictionary) add(text string) int64 {
	size := int64(entryBytes + len(text))
	if d.full.Load() || d.bytes.Load()+size > maxDictionaryBytes {
		d.full.Store(true)
		return 0
	}
	text = strings.Clone(text)
	code := int64(len(d.texts))
	d.codes[text], d.texts = code, append(d.texts, text)
	d.bytes.Add(size)
	return code
}

// coded keeps texts as their numbers in a dictionary.
type coded struct {
	book  *types.Codebook
	texts []string
	codes packed
}

func (c *coded) bytes() int { return c.codes.bytes() }

func (c *coded) unpack(out *types.Vector, s *scratch) error {
	texts := types.Data[string](out)
	codes, narrowed := s.integers[0][:len(texts)], out.Codes[:len(texts)]
	c.codes.widen(codes)
	for i, code := range codes {
		texts[i], narrowed[i] = c.texts[code], int32(code)
	}
	out.Book = c.book
	return nil
}
