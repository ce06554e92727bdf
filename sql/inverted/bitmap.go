package inverted

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// bitmap is a set of one segment's rows, by their numbers.
type bitmap []uint64

func wordsFor(rows int) int { return (rows + 63) / 64 }

func newBitmap(rows int) bitmap { return make(bitmap, wordsFor(rows)) }

func (b bitmap) set(row int) { b[row/64] |= 1 << (row % 64) }

// isBitmap reports whether a term's record is a bitmap of b's size.
func (b bitmap) isBitmap(record []byte) bool {
	return len(record) == 1+8*len(b) && record[0] == bitmapForm
}

// addPostings adds the rows in a term's record.
func (b bitmap) addPostings(record []byte) error {
	if !b.isBitmap(record) {
		return b.eachGap(record, b.set)
	}
	for i := range b {
		b[i] |= binary.LittleEndian.Uint64(record[1+8*i:])
	}
	return nil
}

// eachPosting visits the rows in a term's record, all of which fit in b.
func (b bitmap) eachPosting(record []byte, visit func(row int)) error {
	if !b.isBitmap(record) {
		return b.eachGap(record, visit)
	}
	rows := make(bitmap, len(b))
	err := rows.addPostings(record)
	for row := rows.next(0); row >= 0; row = rows.next(row + 1) {
		visit(row)
	}
	return err
}

func (b bitmap) eachGap(record []byte, visit func(row int)) error {
	if len(record) == 0 || record[0] != gapsForm {
		return errMalformed
	}
	for after, at := uint64(0), 1; at < len(record); {
		gap, n := binary.Uvarint(record[at:])
		if after, at = after+gap, at+n; n <= 0 || (after-1)/64 >= uint64(len(b)) {
			return errMalformed
		}
		visit(int(after - 1))
	}
	return nil
}

func (b bitmap) add(other bitmap) {
	for i, word := range other {
		b[i] |= word
	}
}

func (b bitmap) keep(other bitmap) {
	for i, word := range other {
		b[i] &= word
	}
}

func (b bitmap) isEmpty() bool {
	return !slices.ContainsFunc(b, func(word uint64) bool { return word != 0 })
}

func (b bitmap) count() (n int) {
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

// next is the first row that is at least from, or -1.
func (b bitmap) next(from int) int {
	for i := from / 64; i < len(b); i++ {
		word := b[i]
		if i == from/64 {
			word &= ^uint64(0) << (from % 64)
		}
		if word != 0 {
			return 64*i + bits.TrailingZeros64(word)
		}
	}
	return -1
}

// tally counts, for each row, the bitmaps that have it. Its nth bitmap has the nth binary digit of every count.
type tally []bitmap

// add counts a bitmap, and overwrites it.
func (t tally) add(carry bitmap) {
	for _, digit := range t {
		for i := range carry {
			digit[i], carry[i] = digit[i]^carry[i], digit[i]&carry[i]
		}
	}
}

// addReaching adds to rows those whose count is at least need.
func (t tally) addReaching(rows bitmap, need int) {
	for i := range rows {
		reaches := ^uint64(0) // judging by the digits so far, from the lowest
		for n, digit := range t {
			if need>>n&1 == 1 {
				reaches &= digit[i]
			} else {
				reaches |= digit[i]
			}
		}
		rows[i] |= reaches
	}
}
