package segment

import (
	"math"
	"unsafe"
)

// packed is integers as their distances from the least, in as few bytes as the greatest needs.
type packed struct {
	least, greatest int64
	// offsets is nil if the integers are all alike.
	offsets interface {
		widen(least int64, out []int64)
		bytes() int
	}
}

// packIntegers ignores the integers at NULL positions. Those come back as arbitrary ones.
func packIntegers(numbers []int64, nulls []bool) packed {
	p := packed{least: math.MaxInt64, greatest: math.MinInt64}
	for i, n := range numbers {
		if !nulls[i] {
			p.least, p.greatest = min(p.least, n), max(p.greatest, n)
		}
	}
	switch reach := uint64(p.greatest - p.least); {
	case p.least >= p.greatest:
	case reach <= math.MaxUint8:
		p.offsets = narrow[uint8](numbers, p.least)
	case reach <= math.MaxUint16:
		p.offsets = narrow[uint16](numbers, p.least)
	case reach <= math.MaxUint32:
		p.offsets = narrow[uint32](numbers, p.least)
	default:
		p.offsets = narrow[uint64](numbers, p.least)
	}
	return p
}

func (p packed) bytes() int {
	if p.offsets == nil {
		return 0
	}
	return p.offsets.bytes()
}

func (p packed) widen(out []int64) {
	if p.offsets != nil {
		p.offsets.widen(p.least, out)
		return
	}
	for i := range out {
		out[i] = p.least
	}
}

type offsets[U uint8 | uint16 | uint32 | uint64] []U

func narrow[U uint8 | uint16 | uint32 | uint64](numbers []int64, least int64) offsets[U] {
	narrowed := make(offsets[U], len(numbers))
	for i, n := range numbers {
		narrowed[i] = U(n - least)
	}
	return narrowed
}

func (o offsets[U]) bytes() int { return len(o) * int(unsafe.Sizeof(U(0))) }

func (o offsets[U]) widen(least int64, out []int64) {
	out = out[:len(o)]
	for i, offset := range o {
		out[i] = least + int64(offset)
	}
}
