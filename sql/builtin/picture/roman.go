package picture

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

const (
	greatestRoman = 3999
	romanWidth    = 15
)

var numerals = []struct {
	symbol string
	value  int64
}{
	{"M", 1000}, {"CM", 900}, {"D", 500}, {"CD", 400}, {"C", 100}, {"XC", 90},
	{"L", 50}, {"XL", 40}, {"X", 10}, {"IX", 9}, {"V", 5}, {"IV", 4}, {"I", 1},
}

func toRoman(n int64) (text string) {
	if n < 1 || n > greatestRoman {
		return strings.Repeat("#", romanWidth)
	}
	for _, numeral := range numerals {
		text += strings.Repeat(numeral.symbol, int(n/numeral.value))
		n %= numeral.value
	}
	return text
}

func (p *Picture) roman(n int64) (text string) {
	for _, e := range p.elements {
		switch {
		case e.keyword == "":
			text += e.text
		case e.keyword == "RN" && p.uses["FM"]:
			text += e.inCase(toRoman(n))
		case e.keyword == "RN":
			text += fmt.Sprintf("%*s", romanWidth, e.inCase(toRoman(n)))
		}
	}
	return text
}

// readRoman accepts only the standard spelling of a number.
func readRoman(text string) (decimal.Decimal, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	rest, n := text, int64(0)
	for _, numeral := range numerals {
		for strings.HasPrefix(rest, numeral.symbol) {
			rest, n = rest[len(numeral.symbol):], n+numeral.value
		}
	}
	if strings.TrimLeft(rest, "IVXLCDM") != rest || toRoman(n)+rest != text {
		return decimal.Decimal{}, pgerr.New(pgerr.InvalidTextRepresentation, "invalid Roman numeral")
	}
	return decimal.FromInt(n), nil
}
