package decimal

import (
	"math"
	"math/big"
	"sync"
)

// keptBits is the precision of the ln 2 that is computed only once. It serves every scale that Ln picks.
const keptBits = 4096

var keptLn2 = sync.OnceValue(func() *big.Int { return lnRatio(big.NewInt(2), big.NewInt(1), keptBits) })

// lnAt is the natural logarithm of a positive d, off by at most a unit in the last place of a scale.
// apd's takes more than twenty times as long at the usual scales.
func (d Decimal) lnAt(scale int) Decimal {
	const guardBits = 48 // for the error of ln 2 times its factor, and for that of each term
	bits := uint(float64(scale)*math.Log2(10)) + guardBits
	above, below := d.big(), powerOfTen(int(d.Scale))
	twos := int(math.Round(log2(above) - log2(below)))
	if twos > 0 {
		below = new(big.Int).Lsh(below, uint(twos))
	} else {
		above = new(big.Int).Lsh(above, uint(-twos))
	}
	ln := lnRatio(above, below, bits)
	if twos != 0 {
		ln.Add(ln, new(big.Int).Mul(ln2(bits), big.NewInt(int64(twos))))
	}
	return FromBig(ln.Rsh(ln.Mul(ln, powerOfTen(scale)), bits), scale)
}

func log2(n *big.Int) float64 {
	dropped := max(n.BitLen()-64, 0)
	return math.Log2(float64(new(big.Int).Rsh(n, uint(dropped)).Uint64())) + float64(dropped)
}

func ln2(bits uint) *big.Int {
	if bits > keptBits {
		return lnRatio(big.NewInt(2), big.NewInt(1), bits)
	}
	return new(big.Int).Rsh(keptLn2(), keptBits-bits)
}

// lnRatio is ln(a/b) × 2^bits, for a ratio near 1. With z = (a-b)/(a+b), that is 2(z + z³/3 + z⁵/5 + …).
func lnRatio(a, b *big.Int, bits uint) *big.Int {
	var power, square, product, term, divisor, remainder, sum big.Int
	power.Sub(a, b).Abs(&power).Lsh(&power, bits).Quo(&power, term.Add(a, b))
	square.Mul(&power, &power).Rsh(&square, bits)
	for n := int64(1); power.Sign() > 0; n += 2 {
		term.QuoRem(&power, divisor.SetInt64(n), &remainder)
		sum.Add(&sum, &term)
		power.Rsh(product.Mul(&power, &square), bits)
	}
	if a.Cmp(b) < 0 {
		sum.Neg(&sum)
	}
	return sum.Lsh(&sum, 1)
}
