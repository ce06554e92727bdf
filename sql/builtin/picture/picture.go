// Package picture prints and reads numbers by the templates of to_char and to_number, such as
// FM9,990.00. Signs and separators are those of the C locale.
package picture

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// element is a keyword in upper case or, if that is empty, one literal character.
type element struct {
	keyword, text string
}

// keywords has each before any that it starts with.
var keywords = []string{
	"EEEE", "FM", "MI", "PL", "PR", "RN", "SG", "SP", "TH", "0", "9", ".", ",", "B", "C", "D", "G", "L", "S", "V",
}

var synonyms = map[string]string{"D": ".", "G": ","}

// Picture is a parsed template.
type Picture struct {
	elements []element
	uses     map[string]bool
	// whole and fraction count the digits on each side of the point; shift counts those after V.
	whole, fraction, shift int
	// firstZero and lastZero are the places among the digits of the outermost 0s, counted from 1.
	firstZero, lastZero int
	// signAfter is how many whole digits precede S.
	signAfter int
}

// Parse reads a template.
func Parse(text string) (*Picture, error) {
	p := &Picture{uses: map[string]bool{}}
	for quoted := false; text != ""; {
		i := slices.IndexFunc(keywords, func(keyword string) bool {
			return strings.HasPrefix(text, keyword) || strings.HasPrefix(text, strings.ToLower(keyword))
		})
		switch {
		case text[0] == '"':
			quoted, text = !quoted, text[1:]
		case i >= 0 && !quoted:
			if err := p.add(keywords[i], text[:len(keywords[i])]); err != nil {
				return nil, err
			}
			text = text[len(keywords[i]):]
		default:
			if strings.HasPrefix(text, `\"`) || quoted && len(text) > 1 && text[0] == '\\' {
				text = text[1:]
			}
			_, size := utf8.DecodeRuneInString(text)
			p.elements, text = append(p.elements, element{text: text[:size]}), text[size:]
		}
	}
	return p, p.checkConflicts()
}

func (p *Picture) add(keyword, text string) error {
	if synonym, ok := synonyms[keyword]; ok {
		keyword = synonym
	}
	switch digit := keyword == "9" || keyword == "0"; {
	case p.uses["EEEE"]:
		return errTemplate(`"EEEE" must be the last pattern used`)
	case digit && p.uses["PR"]:
		return errTemplate(`"%s" must be ahead of "PR"`, keyword)
	case keyword == "." && p.uses["."]:
		return errTemplate("multiple decimal points")
	case (keyword == "S" || keyword == "RN") && p.uses[keyword]:
		return errTemplate(`cannot use "%s" twice`, keyword)
	case keyword == "S":
		p.signAfter = p.whole
	case digit:
		p.countDigit(keyword == "0")
	}
	p.elements, p.uses[keyword] = append(p.elements, element{keyword, text}), true
	return nil
}

func (p *Picture) countDigit(zero bool) {
	switch {
	case p.uses["."]:
		p.fraction++
	case p.uses["V"] && !zero:
		p.shift++
	default:
		p.whole++
	}
	if zero && p.firstZero == 0 && !p.uses["."] {
		p.firstZero = p.whole
	}
	if zero {
		p.lastZero = p.whole + p.fraction
	}
}

// conflicts lists, for the first keyword of each row, those that cannot be used with it.
var conflicts = [][]string{
	{"V", "."},
	{"S", "MI", "PL", "SG", "PR"},
	{"PR", "MI", "PL", "SG"},
	{"EEEE", "B", "FM", "S", "PR", "MI", "PL", "SG", "RN", "V"},
	{"RN", ".", "0", "S", "PR", "MI", "PL", "SG", "V"},
}

func (p *Picture) checkConflicts() error {
	for _, row := range conflicts {
		for _, other := range row[1:] {
			if p.uses[row[0]] && p.uses[other] {
				return errTemplate(`cannot use "%s" and "%s" together`, row[0], other)
			}
		}
	}
	return nil
}

func errTemplate(format string, args ...any) error {
	return pgerr.New(pgerr.SyntaxError, format, args...)
}

func (e element) isSlot() bool { return e.keyword == "9" || e.keyword == "0" || e.keyword == "." }
