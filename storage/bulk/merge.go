package bulk

import (
	"bytes"
	"cmp"

	"github.com/freshetdb/freshet/storage/kv"
)

// sectionReader passes once through a section. Unlike a cursor it decodes one entry at a time, so that a merge of
// hundreds of sections stays small.
type sectionReader struct {
	*Section
	nextBlock  int
	data, rest []byte
	entry      Entry
	ended      bool
	err        error
}

// advance moves to the next entry that has not been rolled back, and reports whether there is one.
func (r *sectionReader) advance() bool {
	for !r.ended {
		if len(r.rest) > 0 {
			r.rest = r.entry.decode(r.rest, r.after)
			if r.entry.Seq <= r.UpTo {
				return true
			}
		} else if r.nextBlock == len(r.blocks) {
			r.ended = true
		} else {
			r.data, r.err = r.readBlock(r.nextBlock, r.data)
			r.rest, r.nextBlock, r.ended = r.data, r.nextBlock+1, r.err != nil
		}
	}
	return false
}

// sectionMerger yields the entries that some sections have in a span, by key and then newest first. It is a
// tournament: each inner node of the tree keeps the reader that lost there, so a step replays one path to the root.
type sectionMerger struct {
	readers []sectionReader
	losers  []int // node n has the children 2n and 2n+1, and reader i is node len(readers)+i
	winner  int
	started bool
	end     []byte
	err     error
}

func newSectionMerger(sections []*Section, span kv.Span) *sectionMerger {
	m := &sectionMerger{end: span.End}
	for _, s := range sections {
		if !s.overlaps(span) {
			continue
		}
		r := sectionReader{Section: s, nextBlock: s.blockBefore(span.Start)}
		for more := r.advance(); more && bytes.Compare(r.entry.Key, span.Start) < 0; {
			more = r.advance()
		}
		m.readers, m.err = append(m.readers, r), cmp.Or(m.err, r.err)
	}
	m.losers = make([]int, len(m.readers))
	if len(m.readers) > 0 {
		m.winner = m.play(1)
	}
	return m
}

// play fills in the tree under a node, and returns the winner there.
func (m *sectionMerger) play(node int) int {
	if node >= len(m.readers) {
		return node - len(m.readers)
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	if m.precedes(loser, winner) {
		winner, loser = loser, winner
	}
	m.losers[node] = loser
	return winner
}

func (m *sectionMerger) precedes(i, j int) bool {
	a, b := &m.readers[i], &m.readers[j]
	if a.ended || b.ended {
		return b.ended
	}
	order := bytes.Compare(a.entry.Key, b.entry.Key)
	return order < 0 || order == 0 && a.entry.Seq > b.entry.Seq
}

// next returns an entry that is valid until the next call, or nil at the end.
func (m *sectionMerger) next() (*Entry, error) {
	if len(m.readers) == 0 {
		return nil, nil
	}
	if m.started {
		if r := &m.readers[m.winner]; !r.advance() {
			m.err = cmp.Or(m.err, r.err)
		}
		for node := (len(m.readers) + m.winner) / 2; node > 0; node /= 2 {
			if m.precedes(m.losers[node], m.winner) {
				m.winner, m.losers[node] = m.losers[node], m.winner
			}
		}
	}
	m.started = true
	r := &m.readers[m.winner]
	if m.err == nil && !r.ended && (m.end == nil || bytes.Compare(r.entry.Key, m.end) < 0) {
		return &r.entry, nil
	}
	return nil, m.err
}
