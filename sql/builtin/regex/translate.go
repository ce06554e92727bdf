package regex

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxRepeat = 255
	// maxNesting bounds the groups that are open at once. Parsing takes time by the square of their number.
	maxNesting = 1000
)

// The translation is a pattern in Go's syntax whose groups are all named. A capturing group is
// named by its number; these names mark what only the backtracker understands.
const (
	nameAhead     = "ahead"
	nameNotAhead  = "notahead"
	nameBehind    = "behind"
	nameNotBehind = "notbehind"
	// A back reference is an empty group, named by one of these and the number that it refers to.
	nameSame       = "same"
	nameSameFolded = "folded"
)

var lookarounds = map[string]string{"?=": nameAhead, "?!": nameNotAhead, "?<=": nameBehind, "?<!": nameNotBehind}

// piece is one token of the translation.
type piece struct {
	text             string
	quantifier, lazy bool
}

type openGroup struct {
	start, number int
	// inLookaround is true of a lookaround, and of the groups within one.
	lookaround, inLookaround bool
}

// translator rewrites a pattern in one pass.
//
// In PostgreSQL the first quantifier or alternation decides whether the whole match is the longest
// or the shortest. Go can find the longest; the shortest is approached by making every quantifier lazy.
type translator struct {
	rest    string
	options Options
	// wide translates for all of Unicode, and knowsLetters says that this would make a difference.
	wide, knowsLetters bool

	pieces      []piece
	open        []openGroup
	groupClosed []bool
	// atom is where the latest thing that can be repeated starts in pieces, or -1.
	atom int
	// decider is where the piece that decides the preference is, or -1.
	decider               int
	backtracks, looksBack bool
}

func (t *translator) prefersLongest() bool {
	return t.decider < 0 || !t.pieces[t.decider].lazy
}

// decide lets the next piece settle the preference of everything from start on.
func (t *translator) decide(start int) {
	if t.decider < 0 || t.decider >= start {
		t.decider = len(t.pieces)
	}
}

func (t *translator) alternative() {
	start := 0
	if len(t.open) > 0 {
		start = t.open[len(t.open)-1].start
	}
	t.decide(start)
	t.emitFixed("|")
}

func (t *translator) translate(stop func() error) (string, error) {
	if err := t.readPrefix(); err != nil {
		return "", err
	}
	for t.atom, t.decider = -1, -1; t.rest != ""; {
		if err := cmp.Or(stop(), t.token()); err != nil {
			return "", err
		}
	}
	if len(t.open) > 0 {
		return "", errUnbalanced()
	}
	if !t.prefersLongest() && t.pieces[len(t.pieces)-1].text != "$" {
		makeLazy(t.pieces)
	}
	var source strings.Builder
	source.WriteString(choose(t.options.ignoreCase, "(?i)", "") + choose(t.options.lineAnchors, "(?m)", "") +
		choose(t.options.stopAtNewline, "", "(?s)"))
	for _, p := range t.pieces {
		source.WriteString(p.text + choose(p.lazy, "?", ""))
	}
	return source.String(), nil
}

func choose(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}

func makeLazy(pieces []piece) {
	for i := range pieces {
		pieces[i].lazy = pieces[i].quantifier
	}
}

func errUnbalanced() error { return invalid("parentheses () not balanced") }

func (t *translator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

// take consumes up to limit characters of a set.
func (t *translator) take(set string, limit int) string {
	taken := t.rest[:min(limit, len(t.rest))]
	taken = taken[:len(taken)-len(strings.TrimLeft(taken, set))]
	t.rest = t.rest[len(taken):]
	return taken
}

var embeddedOptions = regexp.MustCompile(`^\(\?([a-zA-Z]+)\)`)

// readPrefix reads a director such as ***= and embedded options such as (?i).
func (t *translator) readPrefix() error {
	if t.options.literal || t.accept("***=") {
		t.options.literal = true
		return nil
	}
	t.accept("***:")
	if found := embeddedOptions.FindStringSubmatch(t.rest); found != nil {
		t.accept(found[0])
		for _, flag := range found[1] {
			if !t.options.set(flag) {
				return invalid("invalid embedded option")
			}
		}
	}
	return nil
}

func (t *translator) emitAtom(text string) {
	t.atom, t.pieces = len(t.pieces), append(t.pieces, piece{text: text})
}

// emitFixed adds something that cannot be repeated.
func (t *translator) emitFixed(text string) {
	t.atom, t.pieces = -1, append(t.pieces, piece{text: text})
}

func (t *translator) emitLiteral(r rune) {
	t.emitAtom(choose(r >= utf8.RuneSelf && !t.wide, "(?-i:"+escaped(r)+")", escaped(r)))
}

func escaped(r rune) string { return fmt.Sprintf(`\x{%x}`, r) }

func (t *translator) token() error {
	switch r := t.next(); {
	case t.options.literal:
		t.emitLiteral(r)
	case t.options.expanded && strings.ContainsRune(" \t\n\r\v\f", r):
	case t.options.expanded && r == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case r == '\\':
		return t.escape()
	case r == '[':
		return t.bracket()
	case r == '(':
		return t.openGroup()
	case r == ')':
		return t.closeGroup()
	case r == '*' || r == '+' || r == '?':
		return t.quantify(string(r), true)
	case r == '{' && t.rest != "" && isDigit(rune(t.rest[0])):
		return t.bound()
	case r == '.':
		t.emitAtom(".")
	case r == '|':
		t.alternative()
	case r == '^' || r == '$':
		t.looksBack = t.looksBack || r == '^'
		t.emitFixed(string(r))
	default:
		t.emitLiteral(r)
	}
	return nil
}

func (t *translator) openGroup() error {
	if t.accept("?#") {
		_, t.rest, _ = strings.Cut(t.rest, ")")
		return nil
	}
	if len(t.open) == maxNesting {
		return errTooComplex()
	}
	group, name := openGroup{start: len(t.pieces)}, ""
	for prefix, lookaround := range lookarounds {
		if name == "" && t.accept(prefix) {
			name, group.lookaround, t.backtracks = lookaround, true, true
		}
	}
	group.inLookaround = group.lookaround || len(t.open) > 0 && t.open[len(t.open)-1].inLookaround
	if name == "" && !t.accept("?:") && !group.inLookaround {
		t.groupClosed = append(t.groupClosed, false)
		group.number = len(t.groupClosed)
		name = strconv.Itoa(group.number)
	}
	t.open = append(t.open, group)
	t.emitFixed(choose(name == "", "(?:", "(?P<"+name+">"))
	return nil
}

func (t *translator) closeGroup() error {
	if len(t.open) == 0 {
		return errUnbalanced()
	}
	group := t.open[len(t.open)-1]
	t.open = t.open[:len(t.open)-1]
	t.emitFixed(")")
	if group.number > 0 {
		t.groupClosed[group.number-1] = true
	}
	if !group.lookaround {
		t.atom = group.start
	}
	return nil
}

// bound reads {m}, {m,} or {m,n}.
func (t *translator) bound() error {
	counts, rest, closed := strings.Cut(t.rest, "}")
	if !closed {
		return invalid("braces {} not balanced")
	}
	t.rest = rest
	leastText, mostText, ranged := strings.Cut(counts, ",")
	least, leastErr := strconv.ParseUint(leastText, 10, 16)
	most, mostErr := strconv.ParseUint(choose(mostText == "", leastText, mostText), 10, 16)
	if leastErr != nil || mostErr != nil || least > most || most > maxRepeat {
		return invalid("invalid repetition count(s)")
	}
	if ranged && mostText == "" {
		return t.quantify(fmt.Sprintf("{%d,}", least), true)
	}
	return t.quantify(fmt.Sprintf("{%d,%d}", least, most), ranged)
}

// quantify repeats the latest atom. Only a fixed count, {m}, has no preference of its own.
func (t *translator) quantify(text string, hasPreference bool) error {
	if t.atom < 0 {
		return invalid("quantifier operand invalid")
	}
	lazy := t.accept("?")
	if lazy && hasPreference && text == "{1,1}" {
		makeLazy(t.pieces[t.atom:])
	}
	if hasPreference {
		t.decide(t.atom)
	}
	t.atom, t.pieces = -1, append(t.pieces, piece{text: text, quantifier: true, lazy: lazy})
	return nil
}
