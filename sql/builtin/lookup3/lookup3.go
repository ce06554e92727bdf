// Package lookup3 is Bob Jenkins's hash of that name, started and padded as PostgreSQL does on a little-endian
// machine. Applications store these hashes and take advisory locks by them, so the values can never change.
package lookup3

import (
	"encoding/binary"
	"math/bits"
)

const blockBytes = 12

// state is three words, which each step takes in rotation.
type state [3]uint32

// Sum hashes data. With a seed of zero, its low half is the 32-bit hash.
func Sum(data []byte, seed uint64) uint64 {
	const goldenRatio, offset = 0x9e3779b9, 3923095
	start := goldenRatio + offset + uint32(len(data))
	s := state{start, start, start}
	if seed != 0 {
		s[0] += uint32(seed >> 32)
		s[1] += uint32(seed)
		s.mix()
	}
	for ; len(data) >= blockBytes; data = data[blockBytes:] {
		s.add(data)
		s.mix()
	}
	// In the last block, the lowest byte of the third word stays empty.
	var rest [blockBytes]byte
	n := copy(rest[:8], data)
	copy(rest[9:], data[n:])
	s.add(rest[:])
	s.finish()
	return uint64(s[1])<<32 | uint64(s[2])
}

func (s *state) add(block []byte) {
	for i := range s {
		s[i] += binary.LittleEndian.Uint32(block[4*i:])
	}
}

func (s *state) mix() {
	for step, turn := range [...]int{4, 6, 8, 16, 19, 4} {
		word, next, previous := step%3, (step+1)%3, (step+2)%3
		s[word] = (s[word] - s[previous]) ^ bits.RotateLeft32(s[previous], turn)
		s[previous] += s[next]
	}
}

func (s *state) finish() {
	for step, turn := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		word, previous := (step+2)%3, (step+1)%3
		s[word] = (s[word] ^ s[previous]) - bits.RotateLeft32(s[previous], turn)
	}
}
