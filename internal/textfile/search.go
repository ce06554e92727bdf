package textfile

import (
	"math/bits"
	"strings"
	"unicode/utf8"
)

// ValidButForEnd reports whether text is UTF-8 without a zero byte up to its last ASCII byte, such as a line end. What
// follows that may be a character cut short.
func ValidButForEnd(text string) bool {
	for text != "" && text[len(text)-1] >= utf8.RuneSelf {
		text = text[:len(text)-1]
	}
	return utf8.ValidString(text) && strings.IndexByte(text, 0) < 0
}

// IndexEither is the position of the first a or b in text, or else its length. It looks at eight bytes at a time, which
// suits fields: most are too short to repay a call of [strings.IndexByte].
func IndexEither(text string, a, b byte) (i int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for allA, allB := uint64(a)*ones, uint64(b)*ones; i+8 <= len(text); i += 8 {
		s := text[i : i+8]
		word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		// Taking one from each byte sets the high bit of those that are zero, and of none before the first such.
		x, y := word^allA, word^allB
		if found := ((x-ones)&^x | (y-ones)&^y) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != a && text[i] != b {
		i++
	}
	return i
}
