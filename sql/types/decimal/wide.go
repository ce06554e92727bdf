package decimal

import (
	"math"
	"math/big"
	"math/bits"
)

// A quotient has sixteen digits or more, so its dividend seldom fits in an int64. It nearly always
// fits in two words, which is many times quicker than math/big.

// divideWide is (a × 10^places) / b at a scale, if two words hold that dividend.
func (mode rounding) divideWide(a, b int64, places, scale int) (_ Decimal, ok bool) {
	const most = len(powersOfTen) - 1
	if places < 0 {
		if b, ok = shiftedSmall(b, -places); !ok {
			return Decimal{}, false
		}
		places = 0
	}
	if places > most {
		if a, ok = shiftedSmall(a, places-most); !ok {
			return Decimal{}, false
		}
		places = most
	}
	divisor := absolute(b)
	high, low := bits.Mul64(absolute(a), uint64(powersOfTen[places]))
	low, remainder := bits.Div64(high%divisor, low, divisor)
	high /= divisor
	if mode == halfAwayFromZero && remainder >= divisor-remainder {
		var carry uint64
		low, carry = bits.Add64(low, 1, 0)
		high += carry
	}
	return fromWide(high, low, (a < 0) != (b < 0), scale), bits.UintSize == 64
}

func fromWide(high, low uint64, negative bool, scale int) Decimal {
	if high == 0 && low <= math.MaxInt64 {
		if negative {
			low = -low
		}
		return New(int64(low), scale)
	}
	// The number and its words take one allocation.
	wide := &struct {
		big.Int
		words [2]big.Word
	}{words: [...]big.Word{big.Word(low), big.Word(high)}}
	wide.SetBits(wide.words[:])
	if negative {
		wide.Neg(&wide.Int)
	}
	return FromBig(&wide.Int, scale)
}

// DivFloor is the Floor of Div, which is how people put numbers and times into buckets. It skips
// the fraction where rounding that could not reach a whole number.
func (d Decimal) DivFloor(e Decimal) (Decimal, error) {
	if a, b, _, ok := alignSmall(d, e); ok && b > 0 && b <= powersOfTen[min(quotientScale(d, e), len(powersOfTen)-1)] {
		quotient := a / b
		if a%b < 0 {
			quotient--
		}
		return FromInt(quotient), nil
	}
	quotient, err := d.Div(e)
	return quotient.Floor(), err
}
