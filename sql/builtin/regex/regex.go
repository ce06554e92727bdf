// Package regex runs PostgreSQL's advanced regular expressions.
//
// A pattern is translated for Go's regexp, which takes linear time. The few constructs that it
// lacks (back references and lookaround) send a pattern to a small backtracking matcher instead,
// whose work is bounded. Classes and case cover ASCII, as in the C locale, unless [Options] ask for more.
package regex

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"sync"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Options are what a string of flags selects.
type Options struct {
	// Global is not about the pattern: it asks the caller for every match.
	Global bool
	// Unicode has classes, words and case know all letters.
	Unicode bool

	ignoreCase, expanded, literal bool
	// stopAtNewline keeps . and [^…] from matching a newline; lineAnchors lets ^ and $ match at one.
	stopAtNewline, lineAnchors bool
}

// ParseFlags reads the flags argument of a regexp function.
func ParseFlags(flags string) (options Options, err error) {
	for _, flag := range flags {
		switch {
		case flag == 'g':
			options.Global = true
		case flag == 'b':
			return options, pgerr.Unsupported("the basic regular expression syntax")
		case !options.set(flag):
			return options, pgerr.New(pgerr.InvalidParameterValue, "invalid regular expression option: \"%c\"", flag)
		}
	}
	return options, nil
}

func (o *Options) set(flag rune) (known bool) {
	switch flag {
	case 'i', 'c':
		o.ignoreCase = flag == 'i'
	case 'x', 't':
		o.expanded = flag == 'x'
	case 'q', 'e':
		o.literal = flag == 'q'
	case 'n', 'm', 'p', 'w', 's':
		o.stopAtNewline, o.lineAnchors = flag != 's' && flag != 'w', flag != 's' && flag != 'p'
	default:
		return false
	}
	return true
}

// Regex is a compiled pattern.
type Regex struct {
	groups, instructions int
	// stop is asked during a search whether to give up, and why.
	stop    func() error
	longest bool
	linear  *regexp.Regexp
	// inContext is linear behind one more character, for a search that starts within the text. It
	// is nil unless the pattern has an anchor that looks at the preceding character.
	inContext *regexp.Regexp
	// tree is set in place of linear, for the backtracker.
	tree *syntax.Regexp
	// wide is nil unless a text beyond ASCII needs another translation, in which isWide is set.
	wide   func() (*Regex, error)
	isWide bool
}

// Compile translates and compiles a pattern. Its searches end early once stop returns an error.
func Compile(pattern string, options Options, stop func() error) (*Regex, error) {
	if err := checkPattern(pattern); err != nil {
		return nil, err
	}
	t := &translator{rest: pattern, options: options}
	r, err := t.compile(stop)
	if err == nil && options.Unicode && (t.knowsLetters || t.options.ignoreCase) {
		r.wide = sync.OnceValues(func() (*Regex, error) {
			return (&translator{rest: pattern, options: options, wide: true}).compile(stop)
		})
	}
	return r, err
}

func (t *translator) compile(stop func() error) (*Regex, error) {
	source, err := t.translate(stop)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, compileError(err)
	}
	r := &Regex{groups: len(t.groupClosed), instructions: instructions(tree), stop: stop, longest: t.prefersLongest()}
	if t.backtracks {
		r.tree, r.isWide = tree, t.wide
		return r, nil
	}
	if err := valuesize.Check(r.Bytes()); err != nil {
		return nil, err
	}
	r.linear, err = compileLinear(source, r.longest)
	if err == nil && t.looksBack {
		r.inContext, err = compileLinear("(?s:.)(?P<match>"+source+")", r.longest)
	}
	return r, compileError(err)
}

func compileLinear(source string, longest bool) (*regexp.Regexp, error) {
	linear, err := regexp.Compile(source)
	if err == nil && longest {
		linear.Longest()
	}
	return linear, err
}

// StoppedBy is the same pattern for another statement, which may be running at the same time.
func (r *Regex) StoppedBy(stop func() error) *Regex {
	own := *r
	own.stop = stop
	return &own
}

// compileError words what the translator leaves for Go's parser to find.
func compileError(err error) error {
	problem, ok := errors.AsType[*syntax.Error](err)
	switch {
	case !ok:
		return err
	case problem.Code == syntax.ErrInvalidCharRange:
		return invalid("invalid character range")
	}
	return errTooComplex()
}

func invalid(reason string) error {
	return pgerr.New(pgerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

func errTooComplex() error { return invalid("regular expression is too complex") }

// Groups is the number of capturing groups.
func (r *Regex) Groups() int { return r.groups }

// Match holds the start and end, in bytes, of the whole match and then of each group.
type Match []int

// Span is where a group matched; group 0 is the whole. A group may have taken no part.
func (m Match) Span(group int) (start, end int, ok bool) {
	if 2*group >= len(m) || m[2*group] < 0 {
		return 0, 0, false
	}
	return m[2*group], m[2*group+1], true
}

// Matches reports whether the pattern occurs in text.
func (r *Regex) Matches(text string) (bool, error) {
	r, err := r.suitedTo(text)
	if err != nil {
		return false, err
	}
	if r.linear != nil && !r.isLong(text) {
		return r.linear.MatchString(text), r.stop()
	}
	match, err := r.find(text, 0)
	return match != nil, err
}

// FindAll lists up to limit matches that start at or after a byte offset; a negative limit is none.
// Unlike Go's, it counts an empty match that comes straight after another match.
func (r *Regex) FindAll(text string, from, limit int) (matches []Match, err error) {
	if r, err = r.suitedTo(text); err != nil {
		return nil, err
	}
	for from <= len(text) && len(matches) != limit {
		match, err := r.find(text, from)
		if err != nil || match == nil {
			return matches, err
		}
		matches = append(matches, match)
		if err := valuesize.Check(2 * len(matches) * r.matchBytes()); err != nil { // the caller makes as much again
			return nil, err
		}
		from = match[1]
		if match[0] == match[1] {
			from = nextOffset(text, from)
		}
	}
	return matches, nil
}

// nextOffset steps over one character, or past the end.
func nextOffset(text string, offset int) int {
	_, size := utf8.DecodeRuneInString(text[offset:])
	return offset + max(size, 1)
}

func (r *Regex) find(text string, from int) (Match, error) {
	if r.tree != nil {
		return r.backtrack(text, from)
	}
	if from == 0 || r.inContext == nil {
		match, err := r.search(r.linear, text[from:])
		return shift(match, from), err
	}
	_, size := utf8.DecodeLastRuneInString(text[:from])
	match, err := r.search(r.inContext, text[from-size:])
	if match == nil {
		return nil, err
	}
	return shift(match[2:], from-size), err
}

func shift(match Match, by int) Match {
	for i, offset := range match {
		if offset >= 0 {
			match[i] += by
		}
	}
	return match
}
