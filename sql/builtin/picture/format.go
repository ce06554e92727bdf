package picture

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Format prints an exact number.
func (p *Picture) Format(d decimal.Decimal) (string, error) {
	switch {
	case p.uses["RN"]:
		n, _ := d.Int64()
		return p.roman(n), nil
	case p.uses["EEEE"] && d.IsFinite():
		return p.scientific(d)
	case p.uses["EEEE"]:
		return p.scientificOverflow(), nil
	}
	d, err := d.Mul(decimal.New(1, -p.shift))
	return p.layOut(d.Round(p.fraction).String(), p.fraction), err
}

// FormatFloat prints a float, leaving out the decimal places beyond its significant digits.
func (p *Picture) FormatFloat(x float64, digits int) (string, error) {
	switch {
	case p.uses["RN"]:
		return p.roman(int64(math.RoundToEven(x))), nil
	case math.IsInf(x, 0) && !p.uses["EEEE"]:
		return p.layOut(decimal.FromFloat(x).String(), max(0, min(p.fraction, digits-len("Infinity")))), nil
	case math.IsNaN(x) || math.IsInf(x, 0):
		return p.Format(decimal.FromFloat(x))
	case p.uses["EEEE"]:
		return fmt.Sprintf("% .*e", p.fraction, x), nil
	}
	x *= math.Pow10(p.shift)
	whole := len(strconv.FormatFloat(math.Abs(x), 'f', 0, 64))
	places := max(0, min(p.fraction, digits-whole))
	return p.layOut(strconv.FormatFloat(x, 'f', places, 64), places), nil
}

func (p *Picture) scientific(d decimal.Decimal) (string, error) {
	exponent := 0
	if !d.IsZero() {
		exponent = d.Magnitude() - 1
	}
	mantissa, err := d.Mul(decimal.New(1, exponent))
	text := fmt.Sprintf("%se%+03d", mantissa.Round(p.fraction), exponent)
	if d.Sign() >= 0 {
		text = " " + text
	}
	return text, err
}

func (p *Picture) scientificOverflow() string {
	return " " + strings.Repeat("#", p.whole) + "." + strings.Repeat("#", p.fraction+len("e+00"))
}

// layOut fills the picture with a number that is already rounded to some places.
func (p *Picture) layOut(number string, places int) string {
	number, negative := strings.CutPrefix(number, "-")
	room := p.whole + p.shift
	if whole, _, _ := strings.Cut(number, "."); len(whole) > room {
		number = strings.Repeat("#", room) + "." + strings.Repeat("#", places)
	}
	slots := p.fillSlots(number, room)
	before, after := p.attachedSigns(negative)
	first := slices.IndexFunc(slots, func(s string) bool { return s != "" && s != " " })

	var out strings.Builder
	slot, inDigits := 0, false
	for _, e := range p.elements {
		switch {
		case !e.isSlot():
			out.WriteString(p.decoration(e, number, negative, inDigits))
		case slot < len(slots):
			out.WriteString(when(slot == first, before) + slots[slot] + when(slot == len(slots)-1, after))
			inDigits = slot >= first && slots[slot] != "" && slots[slot] != "."
			slot++
		}
	}
	return out.String()
}

// fillSlots gives the text of each digit's place and of the point.
func (p *Picture) fillSlots(number string, room int) (slots []string) {
	whole, fraction, hasPoint := strings.Cut(number, ".")
	if p.uses["FM"] {
		fraction = fraction[:min(len(fraction), max(len(strings.TrimRight(fraction, "0")), p.lastZero-p.whole))]
	}
	if whole == "0" && fraction != "" && p.firstZero == 0 {
		whole = ""
	}
	for place := 1; place <= room-len(whole); place++ {
		if p.firstZero > 0 && place >= p.firstZero {
			slots = append(slots, "0")
		} else {
			slots = append(slots, p.blank())
		}
	}
	return append(slots, strings.Split(whole+when(hasPoint && p.uses["."], "."+fraction), "")...)
}

// blank holds the place of something that is not shown, except in fill mode.
func (p *Picture) blank() string { return when(!p.uses["FM"], " ") }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// bySign picks one of two texts.
func bySign(negative bool, minus, plus string) string {
	return when(negative, minus) + when(!negative, plus)
}

// attachedSigns are written right next to the digits, wherever those begin and end.
func (p *Picture) attachedSigns(negative bool) (before, after string) {
	switch {
	case p.uses["MI"] || p.uses["SG"]:
		return "", ""
	case p.uses["PR"]:
		return bySign(negative, "<", p.blank()), bySign(negative, ">", p.blank())
	case p.uses["S"] && p.signAfter == p.whole:
		return "", bySign(negative, "-", "+")
	case p.uses["S"]:
		return bySign(negative, "-", "+"), ""
	}
	return bySign(negative, "-", p.blank()), ""
}

// decoration is the text of an element that has a fixed place and is not a digit.
func (p *Picture) decoration(e element, number string, negative, inDigits bool) string {
	switch e.keyword {
	case "":
		return e.text
	case ",":
		return when(inDigits, ",") + when(!inDigits, p.blank())
	case "L":
		return " "
	case "MI":
		return bySign(negative, "-", p.blank())
	case "PL":
		return bySign(negative, p.blank(), "+")
	case "SG":
		return bySign(negative, "-", "+")
	case "TH":
		return when(!negative && !p.uses["."] && !strings.Contains(number, "#"), e.inCase(ordinalSuffix(number)))
	}
	return ""
}

// inCase puts upper-case text in the case in which the keyword was written.
func (e element) inCase(text string) string {
	if e.text != e.keyword {
		return strings.ToLower(text)
	}
	return text
}

func ordinalSuffix(number string) string {
	number = "0" + number
	if last := strings.IndexByte("123", number[len(number)-1]); last >= 0 && number[len(number)-2] != '1' {
		return [...]string{"ST", "ND", "RD"}[last]
	}
	return "TH"
}
