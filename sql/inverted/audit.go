package inverted

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/freshetdb/freshet/storage/kv"
)

// Audit compares an index with the rows of its table. It ends with Close.
type Audit struct {
	packed packedRows
	// next is the key of the first packed row that has not been met, or nil.
	next []byte
	// digests has, for each row of the segment in hand, the sum of its terms' hashes.
	digests []uint64
	seed    maphash.Seed

	hasLoose bool
	// matched counts the loose entries that rows have accounted for.
	matched int
	key     []byte
	stray   func(entry, rowKey []byte) error
}

// NewAudit calls stray for what the index has and should not: a loose entry, or with a nil entry a packed row.
func NewAudit(
	r kv.Reader, space kv.SpaceID, stop func() error, stray func(entry, rowKey []byte) error,
) (_ *Audit, err error) {
	a, s := &Audit{seed: maphash.MakeSeed(), stray: stray}, source{r, space, stop}
	a.packed.choose = a.digestSegment
	if a.hasLoose, err = s.hasLooseRows(); err == nil {
		err = a.packed.open(s)
	}
	if err == nil {
		a.next, err = a.packed.next()
	}
	return a, err
}

func (s source) hasLooseRows() (bool, error) {
	it := s.Scan(s.space, kv.PrefixSpan(loosePrefix), kv.Forward)
	defer it.Close()
	found := it.Next()
	return found, it.Err()
}

func (a *Audit) digestSegment(all bitmap) error {
	a.digests = make([]uint64, 64*len(all))
	prefix := postingsKey(nil, a.packed.number, "")
	return a.packed.each(kv.PrefixSpan(prefix), func(record *kv.Record) error {
		hash := maphash.Bytes(a.seed, record.Key[len(prefix):])
		return all.eachPosting(record.Value, func(row int) {
			a.digests[row] += hash
			all.set(row)
		})
	})
}

// Holds reports whether the index has just these terms for the table's next row.
func (a *Audit) Holds(rowKey []byte, terms []string) (holds bool, err error) {
	if err := a.passOver(rowKey); err != nil {
		return false, err
	}
	if !bytes.Equal(a.next, rowKey) {
		return a.holdsLoose(rowKey, terms)
	}
	digest := a.digests[a.packed.row]
	for _, term := range terms {
		digest -= maphash.String(a.seed, term)
	}
	a.next, err = a.packed.next()
	if digest != 0 || !a.hasLoose || err != nil {
		return digest == 0, err
	}
	alsoLoose, err := IsLoose(a.packed.Reader, a.packed.space, rowKey, terms)
	return !alsoLoose, err
}

// passOver reports the packed rows before a key, or with nil all that are left.
func (a *Audit) passOver(rowKey []byte) (err error) {
	for err == nil && a.next != nil && (rowKey == nil || bytes.Compare(a.next, rowKey) < 0) {
		if err = a.stray(nil, a.next); err == nil {
			a.next, err = a.packed.next()
		}
	}
	return err
}

func (a *Audit) holdsLoose(rowKey []byte, terms []string) (bool, error) {
	for _, term := range terms {
		a.key = LooseKey(a.key[:0], term, rowKey)
		if _, found, err := a.packed.Get(a.packed.space, a.key); !found || err != nil {
			return false, err
		}
	}
	a.matched += len(terms)
	return true, nil
}

// End follows the last row. If there are entries to spare, it finds them by asking for their rows' terms again.
func (a *Audit) End(termsOf func(rowKey []byte) ([]string, error)) error {
	entries, span := 0, kv.PrefixSpan(loosePrefix)
	if err := a.passOver(nil); err != nil {
		return err
	}
	if err := a.packed.each(span, func(*kv.Record) error { entries++; return nil }); entries == a.matched {
		return err
	}
	return a.packed.each(span, func(entry *kv.Record) error {
		rowKey, belongs := looseRow(entry.Key), false
		terms, err := termsOf(rowKey)
		if slices.ContainsFunc(terms, func(t string) bool { return bytes.Equal(LooseKey(nil, t, rowKey), entry.Key) }) {
			belongs, err = IsLoose(a.packed.Reader, a.packed.space, rowKey, terms)
		}
		if belongs || err != nil {
			return err
		}
		return a.stray(entry.Key, rowKey)
	})
}

// Close ends the audit.
func (a *Audit) Close() { a.packed.voids.Close() }
