package decimal

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// AppendKey appends bytes that sort as d does and ignore its scale: the class, then the magnitude,
// the significant digits in pairs, and a zero. After the class, a negative number's are inverted.
func (d Decimal) AppendKey(buf []byte) []byte {
	buf = append(buf, byte(d.class()))
	if !d.IsFinite() || d.IsZero() {
		return buf
	}
	var scratch [20]byte
	start, digits := len(buf), d.appendDigits(scratch[:0])
	buf = appendMagnitudeKey(buf, len(digits)-int(d.Scale))
	digits = append(bytes.TrimRight(digits, "0"), '0')
	for i := 0; i+1 < len(digits); i += 2 {
		buf = append(buf, 1+10*(digits[i]-'0')+digits[i+1]-'0')
	}
	buf = append(buf, 0)
	if d.Sign() < 0 {
		for i := start; i < len(buf); i++ {
			buf[i] = ^buf[i]
		}
	}
	return buf
}

// AppendIdentity is a cheaper AppendKey, whose bytes are equal for equal values but have no order.
func (d Decimal) AppendIdentity(buf []byte) []byte {
	if d.Big != nil {
		if d.IsFinite() {
			d = d.TrimScale()
		}
		if d.Big != nil {
			return d.AppendKey(buf)
		}
	}
	for d.Scale > 0 && d.Coefficient%10 == 0 {
		d.Coefficient, d.Scale = d.Coefficient/10, d.Scale-1
	}
	// No class is zero.
	return binary.LittleEndian.AppendUint64(append(buf, 0, byte(d.Scale), byte(d.Scale>>8)), uint64(d.Coefficient))
}

// appendMagnitudeKey spends one byte on the usual magnitudes, and five on the rest.
func appendMagnitudeKey(buf []byte, magnitude int) []byte {
	biased := max(0, min(magnitude+0x80, 0xff))
	buf = append(buf, byte(biased))
	if biased == 0 || biased == 0xff {
		return binary.BigEndian.AppendUint32(buf, uint32(magnitude))
	}
	return buf
}

// The stored form is a varint of scale<<2 | kind, then the coefficient's size in big-endian bytes.
// A special value has its class in place of the scale.
const (
	storedPositive = iota
	storedNegative
	storedSpecial
)

// AppendStored appends d's exact form on disk, which does not record its own length.
func (d Decimal) AppendStored(buf []byte) []byte {
	kind := uint64(storedPositive)
	switch {
	case !d.IsFinite():
		return append(buf, byte(d.class())<<2|storedSpecial)
	case d.Sign() < 0:
		kind = storedNegative
	}
	buf = binary.AppendUvarint(buf, uint64(d.Scale)<<2|kind)
	if d.Big != nil {
		return append(buf, d.Big.Bytes()...)
	}
	size := absolute(d.Coefficient)
	for shift := (bits.Len64(size) - 1) &^ 7; shift >= 0; shift -= 8 {
		buf = append(buf, byte(size>>shift))
	}
	return buf
}

// LoadStored reads what AppendStored wrote.
func LoadStored(data string) (Decimal, error) {
	header, n := binary.Uvarint([]byte(data[:min(len(data), 3)]))
	kind, scale := header&3, int(header>>2)
	switch {
	case n <= 0 || kind > storedSpecial:
		return Decimal{}, pgerr.New(pgerr.DataCorrupted, "stored value of type numeric is malformed")
	case kind == storedSpecial && class(scale) == classNaN:
		return NaN, nil
	case kind == storedSpecial:
		return Inf(scale - int(classZero)), nil
	}
	d := Decimal{Scale: int32(scale)}
	data = data[n:]
	if len(data) < 8 {
		for i := range len(data) {
			d.Coefficient = d.Coefficient<<8 | int64(data[i])
		}
	} else {
		d = FromBig(new(big.Int).SetBytes([]byte(data)), scale)
	}
	if kind == storedNegative {
		return d.Neg(), nil
	}
	return d, nil
}

// The protocol's binary form is four 16-bit words (the count of base-10000 digits, the first one's
// weight, a sign and the scale), and then those digits.
var wireSigns = map[class]uint16{
	classNegative: 0x4000, classNaN: 0xc000, classPositiveInfinity: 0xd000, classNegativeInfinity: 0xf000,
}

// AppendWire appends the protocol's binary form.
func (d Decimal) AppendWire(buf []byte) []byte {
	var digits []byte
	weight := 0
	if d.IsFinite() && !d.IsZero() {
		top := d.Magnitude() - 1
		weight = top >> 2
		digits = d.appendDigits(append(make([]byte, 0, 32), "000"[top&3:]...))
		digits = append(bytes.TrimRight(digits, "0"), "000"...)
	}
	count := len(digits) / groupDigits
	for _, word := range [...]uint16{uint16(count), uint16(weight), wireSigns[d.class()], uint16(d.Scale)} {
		buf = binary.BigEndian.AppendUint16(buf, word)
	}
	for i := range count {
		var group uint16
		for _, digit := range digits[i*groupDigits:][:groupDigits] {
			group = group*10 + uint16(digit-'0')
		}
		buf = binary.BigEndian.AppendUint16(buf, group)
	}
	return buf
}

// ParseWire reads the protocol's binary form.
func ParseWire(data []byte) (Decimal, error) {
	word := func(i int) uint16 { return binary.BigEndian.Uint16(data[2*i:]) }
	if len(data) < 8 || len(data) != 8+2*int(word(0)) {
		return Decimal{}, errWire("length")
	}
	count, weight, sign, scale := int(word(0)), int(int16(word(1))), word(2), int(word(3))
	for _, special := range [...]Decimal{NaN, positiveInfinity, negativeInfinity} {
		if sign == wireSigns[special.class()] {
			return special, nil
		}
	}
	switch {
	case sign != 0 && sign != wireSigns[classNegative]:
		return Decimal{}, errWire("sign")
	case scale > maxScale:
		return Decimal{}, errWire("scale")
	}
	for i := range count {
		if word(4+i) >= groupBase {
			return Decimal{}, errWire("digit")
		}
	}
	d := fromGroups(data[8:], (count-1-weight)*groupDigits).Trunc(scale)
	if sign != 0 {
		return d.Neg(), nil
	}
	return d, nil
}

const groupBase = 10000

// fromGroups reads base-10000 digits, of which the last scale decimal ones follow the point.
func fromGroups(groups []byte, scale int) Decimal {
	if len(groups)/2*groupDigits < len(powersOfTen) {
		var n int64
		for i := 0; i < len(groups); i += 2 {
			n = n*groupBase + int64(binary.BigEndian.Uint16(groups[i:]))
		}
		if n, ok := shiftedSmall(n, max(-scale, 0)); ok {
			return Decimal{Coefficient: n, Scale: int32(max(scale, 0))}
		}
	}
	coefficient, base, group := new(big.Int), big.NewInt(groupBase), new(big.Int)
	for i := 0; i < len(groups); i += 2 {
		coefficient.Add(coefficient.Mul(coefficient, base), group.SetInt64(int64(binary.BigEndian.Uint16(groups[i:]))))
	}
	return FromBig(coefficient, scale)
}

func errWire(part string) error {
	return pgerr.New(pgerr.InvalidBinaryRepresentation, "invalid %s in external \"numeric\" value", part)
}
