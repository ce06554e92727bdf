package pgcrypto

import (
	"bytes"
	"crypto"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// These are the hashes of Unix password files: MD5-crypt, and SHA-crypt, which follows its pattern.

const (
	md5Rounds                            = 1000
	leastRounds, usualRounds, mostRounds = 1000, 5000, 999_999_999
)

type scheme struct {
	id   string
	hash crypto.Hash
	// order is that in which the digest's bytes are written, three at a time.
	order []byte
}

var (
	md5Scheme    = scheme{"1", crypto.MD5, []byte{0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11}}
	sha256Scheme = scheme{"5", crypto.SHA256, append(rotations(10, 2), 31, 30)}
	sha512Scheme = scheme{"6", crypto.SHA512, append(rotations(21, 1), 63)}
	schemeIDs    = map[string]string{"sha256crypt": sha256Scheme.id, "sha512crypt": sha512Scheme.id}
)

// rotations take a byte from each third of the digest, and turn each group by some places more than the last.
func rotations(third, turn byte) (order []byte) {
	for i := range third {
		for place := range byte(3) {
			order = append(order, i+(place+i*turn)%3*third)
		}
	}
	return order
}

func (s scheme) encode(digest []byte) (text []byte) {
	const digits = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	for group := range slices.Chunk(s.order, 3) {
		word := 0
		for _, i := range group {
			word = word<<8 | int(digest[i])
		}
		for range len(group) + 1 {
			text, word = append(text, digits[word&63]), word>>6
		}
	}
	return text
}

func saltOf(setting string, most int) []byte {
	salt, _, _ := strings.Cut(setting, "$")
	return []byte(salt[:types.CharOffset(salt, most)])
}

// cycled repeats a digest up to a length.
func cycled(digest []byte, length int) []byte {
	return bytes.Repeat(digest, length/len(digest)+1)[:length]
}

// byBits has one part or the other for each bit of a length, from the lowest.
func byBits(length int, ifSet, ifClear []byte) (parts []byte) {
	for ; length > 0; length >>= 1 {
		parts = append(parts, [][]byte{ifClear, ifSet}[length&1]...)
	}
	return parts
}

// stretch hashes a digest again and again, with the password and the salt in changing places.
func (h hasher) stretch(state hash.Hash, digest, password, salt []byte, rounds int) (_ []byte, err error) {
	unless := func(skips bool, part []byte) []byte {
		if skips {
			return nil
		}
		return part
	}
	for i := 0; i < rounds && err == nil; i++ {
		ends := [2][]byte{digest, password}
		digest, err = sum(state, ends[i%2], unless(i%3 == 0, salt), unless(i%7 == 0, password), ends[1-i%2]), h.stop()
	}
	return digest, err
}

func (h hasher) md5Crypt(password []byte, setting string) (string, error) {
	state, salt := md5Scheme.hash.New(), saltOf(setting, 8)
	digest := sum(state, password, []byte("$1$"), salt, cycled(sum(state, password, salt, password), len(password)),
		byBits(len(password), []byte{0}, password[:min(1, len(password))]))
	digest, err := h.stretch(state, digest, password, salt, md5Rounds)
	return fmt.Sprintf("$1$%s$%s", salt, md5Scheme.encode(digest)), err
}

// shaCrypt bounds the password, since its work grows by the square of that.
func (h hasher) shaCrypt(s scheme, password []byte, setting string) (string, error) {
	const longestPassword = 4096
	if len(password) > longestPassword {
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "a password for SHA-crypt has at most %d bytes", longestPassword)
	}
	rounds, prefix := usualRounds, ""
	if rest, isGiven := strings.CutPrefix(setting, "rounds="); isGiven {
		digits, after, ended := strings.Cut(rest, "$")
		given, err := strconv.Atoi(digits)
		if err != nil || !ended {
			return "", pgerr.New(pgerr.SyntaxError, "could not parse salt options")
		}
		rounds, setting = min(max(given, leastRounds), mostRounds), after
		prefix = fmt.Sprintf("rounds=%d$", rounds)
	}
	state, salt := s.hash.New(), saltOf(setting, 16)
	alternate := sum(state, password, salt, password)
	digest := sum(state, password, salt, cycled(alternate, len(password)), byBits(len(password), alternate, password))
	forPassword := cycled(sum(state, slices.Repeat([][]byte{password}, len(password))...), len(password))
	forSalt := cycled(sum(state, bytes.Repeat(salt, 16+int(digest[0]))), len(salt))
	digest, err := h.stretch(state, digest, forPassword, forSalt, rounds)
	return fmt.Sprintf("$%s$%s%s$%s", s.id, prefix, salt, s.encode(digest)), err
}
