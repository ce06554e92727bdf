package inverted

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/kv"
)

const (
	// A segment ends early once it takes maxPackBytes, or more than minPackBytes while memory is short.
	minPackBytes, maxPackBytes = 1 << 20, 64 << 20
	// termBytes is what a term takes in memory beside its text and its postings.
	termBytes = 112
	// Postings become a bitmap once one row in so many has the term, which is far quicker to read if not smaller.
	denseShare = 32
)

// Packer builds an index in an empty space. It ends with Close.
type Packer struct {
	put    func(key, value []byte) error
	head   []byte
	memory memory.Account

	// Of the segment in hand.
	segment, rows, bytes int
	terms                map[string]*postings
	directory            []byte

	key, value []byte
}

// postings are the rows that have one term, each as its distance from the one before.
type postings struct {
	gaps []byte
	// after is one more than the last row's number.
	after, count uint32
}

// NewPacker makes one that writes through put, which must copy its arguments.
func NewPacker(put func(key, value []byte) error) *Packer {
	return &Packer{put: put, terms: map[string]*postings{}, memory: memory.Transactions.Account()}
}

// Add takes the next row, in the order of their keys.
func (p *Packer) Add(rowKey []byte, terms *Terms) error {
	if len(terms.list) == 0 {
		return nil
	}
	p.rows++
	for _, term := range terms.list {
		p.post(term)
	}
	p.directory = append(binary.AppendUvarint(p.directory, uint64(len(rowKey))), rowKey...)
	if p.rows == segmentRows || !p.hasRoom() {
		return p.endSegment()
	}
	if p.rows%directoryRows == 0 {
		return p.endDirectory()
	}
	return nil
}

func (p *Packer) post(term string) {
	list := p.terms[term]
	if list == nil {
		list = new(postings)
		p.terms[strings.Clone(term)] = list
		p.bytes += termBytes + len(term)
	}
	if after := uint32(p.rows); list.after != after {
		held := cap(list.gaps)
		list.gaps = binary.AppendUvarint(list.gaps, uint64(after-list.after))
		list.after, list.count, p.bytes = after, list.count+1, p.bytes+cap(list.gaps)-held
	}
}

func (p *Packer) hasRoom() bool {
	return p.bytes <= max(minPackBytes, p.memory.Held()) ||
		p.bytes < maxPackBytes && p.memory.GrowIfFree(p.bytes+minPackBytes-p.memory.Held())
}

func (p *Packer) endDirectory() error {
	p.key = directoryKey(p.key[:0], p.segment, (p.rows-1)/directoryRows)
	err := p.put(p.key, p.directory)
	p.directory = p.directory[:0]
	return err
}

func (p *Packer) endSegment() error {
	if len(p.directory) > 0 {
		if err := p.endDirectory(); err != nil {
			return err
		}
	}
	for _, term := range slices.Sorted(maps.Keys(p.terms)) {
		p.key = postingsKey(p.key[:0], p.segment, term)
		if err := p.put(p.key, p.encode(p.terms[term])); err != nil {
			return err
		}
	}
	p.head = binary.AppendUvarint(p.head, uint64(p.rows))
	p.segment, p.rows, p.bytes, p.terms = p.segment+1, 0, 0, map[string]*postings{}
	p.memory.Release()
	return nil
}

func (p *Packer) encode(list *postings) []byte {
	p.value = append(append(p.value[:0], gapsForm), list.gaps...)
	if int(list.count)*denseShare < p.rows {
		return p.value
	}
	rows := newBitmap(p.rows)
	_ = rows.addPostings(p.value) // which are well formed
	p.value = append(p.value[:0], bitmapForm)
	for _, word := range rows {
		p.value = binary.LittleEndian.AppendUint64(p.value, word)
	}
	return p.value
}

// Finish follows the last row.
func (p *Packer) Finish() error {
	if p.rows > 0 {
		if err := p.endSegment(); err != nil {
			return err
		}
	}
	return p.put(headKey, p.head)
}

// Close gives back the packer's memory.
func (p *Packer) Close() { p.memory.Release() }

// IsLoose reports whether a row is, given its terms as [Terms.List] has them.
func IsLoose(r kv.Reader, space kv.SpaceID, rowKey []byte, terms []string) (bool, error) {
	if len(terms) == 0 {
		return true, nil
	}
	_, found, err := r.Get(space, LooseKey(nil, terms[0], rowKey))
	return found, err
}
