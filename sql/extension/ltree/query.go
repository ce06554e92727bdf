package ltree

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// pattern is an lquery or an ltxtquery.
type pattern interface {
	appendText(buf []byte) []byte
	matches(labels []string, stop builtin.Interruption) (bool, error)
}

func standardized(parse func(string) (pattern, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		p, err := parse(text)
		if err != nil {
			return "", err
		}
		return string(p.appendText(nil)), nil
	}
}

// word is a label to look for, with its modifiers: % for its parts in any order, @ for any case, * for any ending.
type word struct {
	label                       string
	byParts, anyCase, anyEnding bool
}

func (s *scanner) word() (w word, err error) {
	w.label, err = s.label()
	rest := strings.TrimLeft(s.rest, "%@*")
	modifiers := s.rest[:len(s.rest)-len(rest)]
	s.rest, w.byParts = rest, strings.Contains(modifiers, "%")
	w.anyCase, w.anyEnding = strings.Contains(modifiers, "@"), strings.Contains(modifiers, "*")
	return w, err
}

func (w word) appendText(buf []byte) []byte {
	buf = append(buf, w.label...)
	for i, isSet := range [...]bool{w.byParts, w.anyCase, w.anyEnding} {
		if isSet {
			buf = append(buf, "%@*"[i])
		}
	}
	return buf
}

func (w word) fits(label string) bool {
	wanted := w.label
	if w.anyCase {
		wanted, label = strings.ToLower(wanted), strings.ToLower(label)
	}
	is := func(text, wanted string) bool {
		return text == wanted || w.anyEnding && strings.HasPrefix(text, wanted)
	}
	if !w.byParts {
		return is(label, wanted)
	}
	isUnderscore := func(r rune) bool { return r == '_' }
	parts := strings.FieldsFunc(label, isUnderscore)
	return !slices.ContainsFunc(strings.FieldsFunc(wanted, isUnderscore), func(wanted string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return is(part, wanted) })
	})
}

// query is an lquery.
type query []level

// level matches from least to most labels, each of which fits one of its words. Without words it is a star.
type level struct {
	words            []word
	negated, counted bool
	least, most      int
}

func parseQuery(text string) (pattern, error) {
	var q query
	s := scanner{Query, text, text}
	err := s.levels(func() error {
		l, err := s.level()
		q = append(q, l)
		return err
	})
	return q, err
}

func (s *scanner) level() (l level, err error) {
	if s.accept("*") {
		l.most = maxLevels
		err = s.counts(&l)
		return l, err
	}
	l.least, l.most, l.negated = 1, 1, s.accept("!")
	start := len(s.rest)
	for more := true; more; more = s.accept("|") {
		w, err := s.word()
		if err != nil {
			return l, err
		}
		if l.words = append(l.words, w); start-len(s.rest) > maxLevels {
			return l, pgerr.New(pgerr.ProgramLimitExceeded, "lquery level is too large")
		}
	}
	err = s.counts(&l)
	return l, err
}

// counts reads {n}, {n,}, {,m} or {n,m}, if one is there.
func (s *scanner) counts(l *level) (err error) {
	if l.counted = s.accept("{"); !l.counted {
		return nil
	}
	if strings.HasPrefix(s.rest, "}") {
		return s.problem()
	}
	if l.least, err = s.count(0); err != nil {
		return err
	}
	if l.most = l.least; s.accept(",") {
		l.most, err = s.count(maxLevels)
	}
	if err == nil && (l.least > l.most || !s.accept("}")) {
		return s.problem()
	}
	return err
}

func (s *scanner) count(absent int) (int, error) {
	rest := strings.TrimLeft(s.rest, "0123456789")
	digits := s.rest[:len(s.rest)-len(rest)]
	if s.rest = rest; digits == "" {
		return absent, nil
	}
	n, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return 0, pgerr.New(pgerr.ProgramLimitExceeded, "a count in an lquery exceeds the maximum allowed (%d)", maxLevels)
	}
	return int(n), nil
}

func (q query) appendText(buf []byte) []byte {
	for i, l := range q {
		if i > 0 {
			buf = append(buf, '.')
		}
		buf = l.appendCounts(l.appendWords(buf))
	}
	return buf
}

func (l level) appendWords(buf []byte) []byte {
	switch {
	case l.words == nil:
		return append(buf, '*')
	case l.negated:
		buf = append(buf, '!')
	}
	for _, w := range l.words {
		buf = append(w.appendText(buf), '|')
	}
	return buf[:len(buf)-1]
}

func (l level) appendCounts(buf []byte) []byte {
	switch isOpen := l.most == maxLevels; {
	case !l.counted, l.words == nil && l.least == 0 && isOpen:
		return buf
	case l.least == l.most:
		return fmt.Appendf(buf, "{%d}", l.least)
	case l.least == 0 && isOpen:
		return append(buf, "{,}"...)
	case l.least == 0:
		return fmt.Appendf(buf, "{,%d}", l.most)
	case isOpen:
		return fmt.Appendf(buf, "{%d,}", l.least)
	}
	return fmt.Appendf(buf, "{%d,%d}", l.least, l.most)
}

func (l level) fits(label string) bool {
	return l.words == nil || slices.ContainsFunc(l.words, func(w word) bool { return w.fits(label) }) != l.negated
}

// matches never goes back: reached marks each number of labels that the levels so far can have used up.
func (q query) matches(labels []string, stop builtin.Interruption) (bool, error) {
	reached, next := make([]bool, len(labels)+1), make([]bool, len(labels)+1)
	reached[0] = true
	for _, l := range q {
		// A level is best begun as late as its least count allows, and not before the last label that it refuses.
		begun, earliest := -1, 0
		for end := range next {
			if end > 0 && !l.fits(labels[end-1]) {
				earliest = end
			}
			if end >= l.least && reached[end-l.least] {
				begun = end - l.least
			}
			next[end] = begun >= max(earliest, end-l.most)
		}
		if err := stop(); err != nil || !slices.Contains(next, true) {
			return false, err
		}
		reached, next = next, reached
	}
	return reached[len(labels)], nil
}
