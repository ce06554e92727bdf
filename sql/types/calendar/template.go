package calendar

import (
	"strings"
	"unicode/utf8"
)

// Template is a compiled pattern of to_char, to_date and to_timestamp.
type Template struct{ items []item }

// item is a keyword, or else one character of literal text.
type item struct {
	// keyword is in upper case; text is the keyword as written, or the literal.
	keyword, text string
	// fill is the prefix FM, which drops padding. ordinal is the suffix TH or th.
	fill    bool
	ordinal string
	quoted  bool
}

// keywords has each keyword before any that is its prefix.
var keywords = strings.Fields(`A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH
	IDDD ID IW IYYY IYY IY I J MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y`)

// numberWidths gives the digits of each numeric keyword.
var numberWidths = map[string]int{
	"CC": 2, "DDD": 3, "DD": 2, "D": 1, "HH24": 2, "HH12": 2, "HH": 2, "IDDD": 3, "ID": 1, "IW": 2,
	"IYYY": 4, "IYY": 3, "IY": 2, "I": 1, "J": 1, "MI": 2, "MM": 2, "Q": 1, "SSSSS": 1, "SSSS": 1, "SS": 2,
	"TZM": 2, "WW": 2, "W": 1, "YYYY": 4, "YYY": 3, "YY": 2, "Y": 1,
}

// fractionWidths gives the digits of each keyword for a fraction of a second.
var fractionWidths = map[string]int{"FF1": 1, "FF2": 2, "FF3": 3, "FF4": 4, "FF5": 5, "FF6": 6, "MS": 3, "US": 6}

var romanMonths = strings.Fields("I II III IV V VI VII VIII IX X XI XII")

// CompileTemplate reads a pattern. Whatever is not a keyword is literal, so none is wrong.
func CompileTemplate(pattern string) *Template {
	var t Template
	s := scanner{rest: pattern}
	for s.rest != "" {
		// TM asks for translated names, which in the C locale only loses their padding.
		prefix := s.exactly("FM", "fm", "TM", "tm")
		if written := s.keyword(); written != "" {
			it := item{keyword: strings.ToUpper(written), text: written, ordinal: s.exactly("TH", "th")}
			it.fill = strings.EqualFold(prefix, "FM") || prefix != "" && numberWidths[it.keyword] == 0
			t.items = append(t.items, it)
			continue
		}
		if !s.skip('"') {
			if strings.HasPrefix(s.rest, `\"`) {
				s.skip('\\')
			}
			t.items = append(t.items, item{text: s.character()})
			continue
		}
		for s.rest != "" && !s.skip('"') {
			if len(s.rest) > 1 {
				s.skip('\\')
			}
			t.items = append(t.items, item{text: s.character(), quoted: true})
		}
	}
	return &t
}

// IsEmpty reports whether the pattern has nothing in it.
func (t *Template) IsEmpty() bool { return len(t.items) == 0 }

// exactly consumes the first of the words that comes next.
func (s *scanner) exactly(words ...string) string {
	for _, word := range words {
		if rest, ok := strings.CutPrefix(s.rest, word); ok {
			s.rest = rest
			return word
		}
	}
	return ""
}

func (s *scanner) keyword() string {
	if written := s.exactly("Month", "Mon", "Day", "Dy"); written != "" {
		return written
	}
	for _, keyword := range keywords {
		if s.peek()|0x20 != keyword[0]|0x20 {
			continue
		}
		if written := s.exactly(keyword, strings.ToLower(keyword)); written != "" {
			return written
		}
	}
	return ""
}

func (s *scanner) character() string {
	_, size := utf8.DecodeRuneInString(s.rest)
	taken := s.rest[:size]
	s.rest = s.rest[size:]
	return taken
}
