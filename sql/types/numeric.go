package types

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

const maxNumericPrecision = 1000

func init() {
	Define(Numeric, Codec[decimal.Decimal]{
		Parse:        func(_ Env, text string) (decimal.Decimal, error) { return decimal.Parse(text) },
		AppendText:   func(_ Env, buf []byte, d decimal.Decimal) []byte { return d.Append(buf) },
		ParseBinary:  func(_ Env, data []byte) (decimal.Decimal, error) { return decimal.ParseWire(data) },
		AppendBinary: func(_ Env, buf []byte, d decimal.Decimal) []byte { return d.AppendWire(buf) },
		AppendStored: func(buf []byte, d decimal.Decimal) []byte { return d.AppendStored(buf) },
		LoadStored:   decimal.LoadStored,
		Compare:      decimal.Decimal.Cmp,
		AppendKey:    func(buf []byte, d decimal.Decimal) []byte { return d.AppendKey(buf) },
		ParseMod:     parseNumericMod,
		Fit:          fitNumeric,
		Format: func(mod Mod) string {
			precision, scale := mod.PrecisionAndScale()
			return fmt.Sprintf("numeric(%d,%d)", precision, scale)
		},
	})
}

func parseNumericMod(args []int) (Mod, error) {
	precision, scale := args[0], 0
	if len(args) > 1 {
		scale = args[1]
	}
	switch {
	case len(args) > 2:
		return NoMod, pgerr.New(pgerr.InvalidParameterValue, "invalid NUMERIC type modifier")
	case precision < 1 || precision > maxNumericPrecision:
		return NoMod, pgerr.New(pgerr.InvalidParameterValue, "NUMERIC precision %d must be between 1 and %d",
			precision, maxNumericPrecision)
	case scale < -maxNumericPrecision || scale > maxNumericPrecision:
		return NoMod, pgerr.New(pgerr.InvalidParameterValue, "NUMERIC scale %d must be between -%[2]d and %[2]d",
			scale, maxNumericPrecision)
	}
	return Mod(precision<<16|scale&0x7ff) + modOffset, nil
}

// PrecisionAndScale decodes the modifier of a numeric, whose scale takes eleven signed bits.
func (m Mod) PrecisionAndScale() (precision, scale int) {
	packed := int32(m - modOffset)
	return int(packed >> 16), int(packed << 21 >> 21)
}

func fitNumeric(d decimal.Decimal, mod Mod, _ bool) (decimal.Decimal, error) {
	precision, scale := mod.PrecisionAndScale()
	d = d.Round(scale)
	if d.IsNaN() || d.IsZero() || !d.IsInf() && d.Magnitude() <= precision-scale {
		return d, nil
	}
	rule := fmt.Sprintf("must round to an absolute value less than 10^%d", precision-scale)
	switch {
	case d.IsInf():
		rule = "cannot hold an infinite value"
	case precision == scale:
		rule = "must round to an absolute value less than 1"
	}
	return d, pgerr.New(pgerr.NumericValueOutOfRange, "numeric field overflow").
		WithDetail("A field with precision %d, scale %d %s.", precision, scale, rule)
}
