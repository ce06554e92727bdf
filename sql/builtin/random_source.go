package builtin

import (
	"math/bits"
	"math/rand/v2"
)

// Random is a session's generator. It is Blackman and Vigna's xoroshiro128**, as PostgreSQL's is, so that a seed
// gives the same numbers in both. The zero value seeds itself.
type Random struct{ a, b uint64 }

// seed fills the state from the generator SplitMix64.
func (r *Random) seed(seed uint64) {
	next := func() uint64 {
		seed += 0x9e3779b97f4a7c15
		z := (seed ^ seed>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		return z ^ z>>31
	}
	r.a, r.b = next(), next()
}

func (r *Random) next() uint64 {
	if *r == (Random{}) {
		r.a, r.b = rand.Uint64(), rand.Uint64()
	}
	result, mixed := bits.RotateLeft64(r.a*5, 7)*9, r.a^r.b
	r.a, r.b = bits.RotateLeft64(r.a, 24)^mixed^mixed<<16, bits.RotateLeft64(mixed, 37)
	return result
}

// fraction is at least 0, and less than 1.
func (r *Random) fraction() float64 { return float64(r.next()>>12) / (1 << 52) }

// upTo is a number from zero to most.
func (r *Random) upTo(most uint64) uint64 {
	for most > 0 {
		if n := r.next() >> bits.LeadingZeros64(most); n <= most {
			return n
		}
	}
	return 0
}
