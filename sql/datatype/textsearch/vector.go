package textsearch

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// PostgreSQL's limits, which are kept so that values move both ways.
const (
	maxLexemeBytes = 2046
	maxVectorBytes = 1<<20 - 1
	maxPlace       = 1<<14 - 1
	maxPositions   = 256
)

// position is a word's place in its document, counted from 1, under a weight in the top two bits: 0 for D to 3 for A.
type position uint16

const weightLetters = "DCBA"

func positionAt(place, weight int) position { return position(weight<<14 | min(place, maxPlace)) }
func (p position) place() int               { return int(p & maxPlace) }
func (p position) weight() int              { return int(p >> 14) }

// weightOf is -1 for what is no weight's letter.
func weightOf(letter byte) int { return strings.IndexByte(weightLetters, letter&^0x20) }

// positions are some in order, two bytes each.
type positions string

func (list positions) len() int          { return len(list) / 2 }
func (list positions) at(i int) position { return position(list[2*i])<<8 | position(list[2*i+1]) }

func (list positions) all(yield func(position) bool) {
	for i := 0; i < list.len() && yield(list.at(i)); i++ {
	}
}

// vector is a packed tsvector: its lexemes in order, each as a varint of its length, its bytes, a varint of its
// number of positions, and those.
type vector string

// cut takes off the first lexeme.
func (v vector) cut() (lexeme string, list positions, rest vector) {
	size, rest := v.cutNumber()
	count, after := rest[size:].cutNumber()
	return string(rest[:size]), positions(after[:2*count]), after[2*count:]
}

// cutNumber reads a varint, of which none here has more than two bytes.
func (v vector) cutNumber() (int, vector) {
	if v[0] < 0x80 {
		return int(v[0]), v[1:]
	}
	return int(v[0]&0x7f) | int(v[1])<<7, v[2:]
}

func (v vector) all(yield func(string, positions) bool) {
	for v != "" {
		lexeme, list, rest := v.cut()
		if v = rest; !yield(lexeme, list) {
			return
		}
	}
}

// matching gives the lexemes that a query's operand stands for.
func (v vector) matching(operand *node) iter.Seq2[string, positions] {
	return func(yield func(string, positions) bool) {
		for lexeme, list := range v.all {
			if lexeme >= operand.lexeme && (!operand.names(lexeme) || !yield(lexeme, list)) {
				return
			}
		}
	}
}

// counts gives the number of lexemes, and that of words, where a lexeme without positions is one.
func (v vector) counts() (lexemes, words int) {
	for _, list := range v.all {
		lexemes, words = lexemes+1, words+max(1, list.len())
	}
	return lexemes, words
}

// occurrence is a lexeme at a position, or at zero if that is not known.
type occurrence struct {
	lexeme string
	at     position
}

// occurrences lists what keep lets through, at the positions that it gives.
func (v vector) occurrences(keep func(occurrence) (position, bool)) (kept []occurrence) {
	for lexeme, list := range v.all {
		for p := range cmp.Or(list, "\x00\x00").all {
			if at, wanted := keep(occurrence{lexeme, p}); wanted {
				kept = append(kept, occurrence{lexeme, at})
			}
		}
	}
	return kept
}

// packVector sorts occurrences, and keeps at most so many positions of a lexeme. Of two at one place the heavier stays.
func packVector(found []occurrence, most int) (string, error) {
	slices.SortFunc(found, func(a, b occurrence) int {
		return cmp.Or(strings.Compare(a.lexeme, b.lexeme), a.at.place()-b.at.place(), b.at.weight()-a.at.weight())
	})
	var packed, list []byte
	size := 0
	for i, o := range found {
		isNew := i == 0 || found[i-1].lexeme != o.lexeme || found[i-1].at.place() != o.at.place()
		if o.at.place() != 0 && isNew && len(list) < 2*most {
			list = binary.BigEndian.AppendUint16(list, uint16(o.at))
		}
		if i+1 == len(found) || found[i+1].lexeme != o.lexeme {
			packed = append(binary.AppendUvarint(packed, uint64(len(o.lexeme))), o.lexeme...)
			packed = append(binary.AppendUvarint(packed, uint64(len(list)/2)), list...)
			size, list = sizeWith(size, o.lexeme, len(list)/2), list[:0]
		}
	}
	if size > maxVectorBytes {
		return "", errVectorTooLong()
	}
	return string(packed), nil
}

func errVectorTooLong() error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "string is too long for tsvector (max %d bytes)", maxVectorBytes)
}

// sizeWith adds a lexeme to a size as PostgreSQL counts it, which is what its limit and its order go by.
func sizeWith(size int, lexeme string, positions int) int {
	if size += len(lexeme); positions > 0 {
		size += size%2 + 2 + 2*positions
	}
	return size
}

// Tally shows visit each lexeme of a tsvector, with how often it has one of some weights, or with none any.
func Tally(packed, weights string, visit func(lexeme string, count int)) {
	wanted := weightSetOf(weights)
	for lexeme, list := range vector(packed).all {
		count := 0
		for p := range list.all {
			if wanted.admits(p) {
				count++
			}
		}
		if list == "" && wanted == 0 {
			count = 1
		}
		if count > 0 {
			visit(lexeme, count)
		}
	}
}

// weightSet has a bit for each weight. The empty set admits all.
type weightSet uint8

func weightSetOf(letters string) (set weightSet) {
	for i := range len(letters) {
		if weight := weightOf(letters[i]); weight >= 0 {
			set |= 1 << weight
		}
	}
	return set
}

func (set weightSet) admits(p position) bool { return set == 0 || set&(1<<p.weight()) != 0 }
