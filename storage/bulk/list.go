package bulk

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/storage/kv"
)

// Sections of one tier are merged once there are this many, or once a block of each takes this many bytes.
const maxTierSections, maxTierBytes = 32, 8 << 20

// List is an ordered map on disk that keeps every write. Its sections are merged in tiers, so however much it
// holds, a reader has few to look at.
type List struct {
	Sections []*Section // oldest first
	// FirstKey and LastKey bound every key that has been added.
	FirstKey, LastKey []byte
}

// Add takes a section that is newer than all the others.
func (l *List) Add(s *Section) {
	first := s.blocks[0].firstKey
	if len(l.Sections) == 0 || bytes.Compare(first, l.FirstKey) < 0 {
		l.FirstKey = first
	}
	if bytes.Compare(s.lastKey, l.LastKey) > 0 {
		l.LastKey = s.lastKey
	}
	l.Sections = append(l.Sections, s)
}

// Truncate undoes the writes after the first count, and returns the section that stays but has lost entries, if any.
func (l *List) Truncate(count Seq) (cut *Section) {
	kept := len(l.Sections)
	for kept > 0 && l.Sections[kept-1].after >= count {
		kept--
	}
	l.replaceFrom(kept)
	if kept > 0 && l.Sections[kept-1].UpTo > count {
		cut = l.Sections[kept-1]
		cut.UpTo = count
	}
	return cut
}

func (l *List) replaceFrom(first int, with ...*Section) {
	for _, s := range l.Sections[first:] {
		s.release()
	}
	l.Sections = slices.Replace(l.Sections, first, len(l.Sections), with...)
}

// Find returns the newest entry of key up to the horizon, which is valid until the next call.
func (l *List) Find(key []byte, horizon Seq) (*Entry, error) {
	if bytes.Compare(key, l.LastKey) > 0 {
		return nil, nil
	}
	hash := hashKey(key)
	for _, s := range slices.Backward(l.Sections) {
		if e, err := s.find(key, hash, horizon); e != nil || err != nil {
			return e, err
		}
	}
	return nil, nil
}

// DropCaches gives back the memory that only saves time. Lookups earn it again.
func (l *List) DropCaches() {
	for _, s := range l.Sections {
		s.dropCaches()
	}
}

// Compact merges the newest tier for as long as that is full. A failure leaves what the list holds as it was.
func (l *List) Compact() error {
	for {
		first, full := l.newestTier()
		if !full {
			return nil
		}
		merged, err := mergeSections(l.Sections[first:])
		if err != nil {
			return err
		}
		l.replaceFrom(first, merged...)
	}
}

func (l *List) newestTier() (first int, full bool) {
	last, blockBytes := len(l.Sections)-1, 0
	for first = last + 1; first > 0 && l.Sections[first-1].tier <= l.Sections[last].tier; first-- {
		blockBytes += l.Sections[first-1].largestBlock
	}
	count := len(l.Sections) - first
	return first, count >= maxTierSections || count > 1 && blockBytes >= maxTierBytes
}

// mergeSections returns one section, or none if all the entries have been rolled back.
func mergeSections(sections []*Section) ([]*Section, error) {
	oldest, newest := sections[0], sections[len(sections)-1]
	w := NewSectionWriter(oldest.file, oldest.after, newest.UpTo)
	w.tier = newest.tier + 1
	merger := newSectionMerger(sections, kv.Span{})
	for w.err == nil {
		e, err := merger.next()
		if e == nil {
			w.err = err
			break
		}
		w.Add(*e)
	}
	if w.Count == 0 {
		return nil, w.err
	}
	return []*Section{w.Section}, w.Finish()
}
