package picture

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// reader collects a number's sign and digits. Like PostgreSQL's, it is lenient: each element uses
// up about one character, and skips it if it is not what the element expects.
type reader struct {
	*Picture
	rest, sign, digits string
}

// Read finds the number in text.
func (p *Picture) Read(text string) (decimal.Decimal, error) {
	switch {
	case p.uses["RN"]:
		return readRoman(text)
	case p.uses["EEEE"]:
		return decimal.Decimal{}, pgerr.Unsupported(`"EEEE" for input`)
	}
	r := reader{Picture: p, rest: text}
	for _, e := range p.elements {
		r.element(e)
	}
	d, err := decimal.Parse(cmp.Or(r.sign, " ") + strings.TrimSuffix(r.digits, "."))
	switch room := p.whole + p.shift; {
	case err != nil:
		return d, err
	case !d.IsZero() && d.Magnitude() > room:
		return d, pgerr.New(pgerr.NumericValueOutOfRange, "numeric field overflow")
	case p.shift == 0:
		return d, nil
	}
	factor, _ := decimal.FromInt(10).Pow(decimal.FromInt(int64(-p.shift))) // a small power cannot overflow
	return d.Mul(factor)
}

func (r *reader) element(e element) {
	switch e.keyword {
	case "9", "0", ".":
		r.slot()
	case "":
		r.skip()
	case ",":
		if !r.uses["FM"] {
			r.rest = strings.TrimPrefix(r.rest, ",")
		}
	case "MI", "PL", "SG":
		if !r.readSign() {
			r.skipDecoration()
		}
	case "TH":
		r.skipDecoration()
		r.skipDecoration()
	case "L":
		r.skipDecoration()
	}
}

func (r *reader) at(set string) bool { return r.rest != "" && strings.IndexByte(set, r.rest[0]) >= 0 }

func (r *reader) skip() {
	_, size := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[size:]
}

func (r *reader) skipDecoration() {
	if !r.at("0123456789.,+-") {
		r.skip()
	}
}

func (r *reader) readSign() bool {
	if r.sign != "" || !r.at("+-"+when(r.uses["PR"], "<")) {
		return false
	}
	r.sign = bySign(r.rest[0] != '+', "-", "+")
	r.skip()
	return true
}

func (r *reader) slot() {
	r.rest = strings.TrimPrefix(r.rest, " ")
	if r.digits == "" {
		r.readSign()
	}
	_, fraction, hasPoint := strings.Cut(r.digits, ".")
	switch {
	case r.at("0123456789") && (!hasPoint || len(fraction) < r.fraction), r.at(".") && r.uses["."] && !hasPoint:
		r.digits += r.rest[:1]
	case (r.uses["MI"] || r.uses["PL"] || r.uses["SG"]) && r.readSign():
		return
	}
	r.skip()
	if r.uses["S"] && r.digits != "" {
		r.readSign()
	}
}
