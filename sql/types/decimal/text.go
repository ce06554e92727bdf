package decimal

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Parse reads every form that PostgreSQL does: exponents, underscores between digits, integers in
// base 2, 8 or 16, NaN and the infinities.
func Parse(text string) (Decimal, error) {
	if d, ok := parsePlain(text); ok {
		return d, nil
	}
	number := strings.ToLower(strings.Trim(text, " \t\n\r\v\f"))
	switch number {
	case "nan":
		return NaN, nil
	case "inf", "+inf", "infinity", "+infinity":
		return Inf(1), nil
	case "-inf", "-infinity":
		return Inf(-1), nil
	}
	digits, base, ok := SplitInteger(number)
	scale := 0
	if !ok {
		if digits, scale, ok = splitFraction(number); !ok {
			return Decimal{}, pgerr.New(pgerr.InvalidTextRepresentation,
				"invalid input syntax for type numeric: \"%s\"", text)
		}
		base = 10
	}
	significant := len(strings.TrimLeft(digits, "+-0"))
	if significant == 0 {
		scale = max(scale, 0)
	}
	if scale > maxScale || significant-scale > maxWholeDigits {
		return Decimal{}, errOverflow()
	}
	coefficient, _ := new(big.Int).SetString(digits, base)
	return FromBig(coefficient, scale).Checked()
}

// parsePlain reads the usual case: a sign, a point and up to eighteen digits.
func parsePlain(text string) (d Decimal, ok bool) {
	body, negative := strings.CutPrefix(text, "-")
	if len(body) >= len(powersOfTen) {
		return d, false
	}
	point := false
	for i := range len(body) {
		switch c := body[i]; {
		case c >= '0' && c <= '9':
			d.Coefficient, ok = d.Coefficient*10+int64(c-'0'), true
		case c == '.' && !point:
			point, d.Scale = true, int32(len(body)-i-1)
		default:
			return d, false
		}
	}
	if negative {
		d.Coefficient = -d.Coefficient
	}
	return d, ok
}

// SplitInteger checks an integer literal and returns its sign and digits, without any base prefix
// or underscores.
func SplitInteger(text string) (digits string, base int, ok bool) {
	sign, body := cutSign(strings.ToLower(text))
	base = 10
	if len(body) > 2 && body[0] == '0' {
		if i := strings.IndexByte("box", body[1]); i >= 0 {
			base, body = [...]int{2, 8, 16}[i], strings.TrimPrefix(body[2:], "_")
		}
	}
	digits, ok = bareDigits(body, base)
	return sign + digits, base, ok && digits != ""
}

// splitFraction checks a lower-case literal that has a point or an exponent.
func splitFraction(text string) (digits string, scale int, ok bool) {
	sign, body := cutSign(text)
	mantissa, exponent, hasExponent := strings.Cut(body, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	whole, wholeOK := bareDigits(whole, 10)
	fraction, fractionOK := bareDigits(fraction, 10)
	ok = wholeOK && fractionOK && len(whole)+len(fraction) > 0
	scale = len(fraction)
	if hasExponent {
		exponentSign, exponent := cutSign(exponent)
		exponent, exponentOK := bareDigits(exponent, 10)
		// An exponent out of range is clamped here, and overflows the format later.
		power, err := strconv.ParseInt(exponentSign+exponent, 10, 32)
		ok = ok && exponentOK && !errors.Is(err, strconv.ErrSyntax)
		scale -= int(power)
	}
	return sign + whole + fraction, scale, ok
}

func cutSign(text string) (sign, rest string) {
	if text != "" && (text[0] == '+' || text[0] == '-') {
		return text[:1], text[1:]
	}
	return "", text
}

// bareDigits removes the underscores, each of which must stand between two digits.
func bareDigits(text string, base int) (string, bool) {
	digits := strings.ReplaceAll(text, "_", "")
	misplaced := strings.HasPrefix(text, "_") || strings.HasSuffix(text, "_") || strings.Contains(text, "__")
	return digits, !misplaced && strings.Trim(digits, "0123456789abcdef"[:base]) == ""
}

// appendDigits appends the digits of the coefficient, without a sign.
func (d Decimal) appendDigits(buf []byte) []byte {
	if d.Big != nil {
		return append(buf, new(big.Int).Abs(d.Big).Text(10)...)
	}
	return strconv.AppendUint(buf, absolute(d.Coefficient), 10)
}

// Append appends d's text, with all Scale decimal places and no exponent.
func (d Decimal) Append(buf []byte) []byte {
	if d.Sign() < 0 {
		buf = append(buf, '-')
	}
	switch {
	case d.IsNaN():
		return append(buf, "NaN"...)
	case d.IsInf():
		return append(buf, "Infinity"...)
	case d.Scale == 0:
		return d.appendDigits(buf)
	}
	var scratch [20]byte
	digits := d.appendDigits(scratch[:0])
	whole := len(digits) - int(d.Scale)
	if whole > 0 {
		return append(append(append(buf, digits[:whole]...), '.'), digits[whole:]...)
	}
	buf = append(buf, "0."...)
	for range -whole {
		buf = append(buf, '0')
	}
	return append(buf, digits...)
}

func (d Decimal) String() string { return string(d.Append(nil)) }

// FromFloat converts a double precision value, keeping the fifteen digits that it is sure of.
func FromFloat(f float64) Decimal { return FromFloatDigits(f, 15) }

// FromFloatDigits converts f, rounded to a number of significant digits.
func FromFloatDigits(f float64, digits int) Decimal {
	d, _ := Parse(strconv.FormatFloat(f, 'g', digits, 64)) // every float's text is a valid numeric
	return d
}

// Float64 is the nearest float, which is infinite or zero when d is out of range.
func (d Decimal) Float64() float64 {
	// Both operands are exact here, so the one division rounds correctly.
	if d.Big == nil && absolute(d.Coefficient) < 1<<53 && d.Scale <= 22 {
		return float64(d.Coefficient) / math.Pow10(int(d.Scale))
	}
	f, _ := strconv.ParseFloat(d.String(), 64)
	return f
}
