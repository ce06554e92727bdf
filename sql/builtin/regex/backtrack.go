package regex

import (
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The bounds on one search, beyond which the pattern is refused as too complex.
const (
	maxSteps = 50_000_000
	maxDepth = 100_000
)

// maxStepsToImprove bounds the search for a longer match, once there is one.
const maxStepsToImprove = 10_000

// backtracker walks the pattern's tree. It tries each quantifier's preference first.
type backtracker struct {
	text                string
	match               Match
	steps, limit, depth int
	wide                bool
}

// continuation matches the rest of the pattern from an offset.
type continuation func(offset int) bool

func (r *Regex) backtrack(text string, from int) (best Match, _ error) {
	b := backtracker{text: text, match: slices.Repeat(Match{-1}, 2*r.groups+2), limit: maxSteps, wide: r.isWide}
	consider := func(end int) (done bool) {
		if best == nil || end > best[1] {
			best, b.limit = slices.Clone(b.match), min(b.limit, b.steps+maxStepsToImprove)
		}
		return !r.longest || end == len(text)
	}
	for ; best == nil && from <= len(text); from = nextOffset(text, from) {
		b.capture(0, r.tree, from, consider)
		if best == nil && b.steps > b.limit {
			return nil, errTooComplex()
		}
	}
	return best, r.stop()
}

// try matches one node at an offset and then the rest, within the bounds.
func (b *backtracker) try(node *syntax.Regexp, at int, rest continuation) bool {
	if b.depth > maxDepth {
		b.steps = b.limit
	}
	b.steps++
	if b.steps > b.limit {
		return false
	}
	b.depth++
	found := b.node(node, at, rest)
	b.depth--
	return found
}

var emptyOps = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

func (b *backtracker) node(node *syntax.Regexp, at int, rest continuation) bool {
	switch node.Op {
	case syntax.OpEmptyMatch:
		return rest(at)
	case syntax.OpLiteral:
		return b.literal(string(node.Rune), node.Flags&syntax.FoldCase != 0, at, rest)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		r, size := utf8.DecodeRuneInString(b.text[at:])
		return size > 0 && inClass(node, r) && rest(at+size)
	case syntax.OpConcat:
		return b.sequence(node.Sub, at, rest)
	case syntax.OpAlternate:
		return slices.ContainsFunc(node.Sub, func(branch *syntax.Regexp) bool { return b.try(branch, at, rest) })
	case syntax.OpStar:
		return b.repeat(node, 0, -1, at, rest)
	case syntax.OpPlus:
		return b.repeat(node, 1, -1, at, rest)
	case syntax.OpQuest:
		return b.repeat(node, 0, 1, at, rest)
	case syntax.OpRepeat:
		return b.repeat(node, node.Min, node.Max, at, rest)
	case syntax.OpCapture:
		return b.group(node.Name, node.Sub[0], at, rest)
	default:
		return b.context(at)&emptyOps[node.Op] != 0 && rest(at)
	}
}

// context lists the anchors that hold at an offset.
func (b *backtracker) context(at int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before, _ = utf8.DecodeLastRuneInString(b.text[:at])
	}
	if at < len(b.text) {
		after, _ = utf8.DecodeRuneInString(b.text[at:])
	}
	if b.wide {
		before, after = asASCII(before), asASCII(after)
	}
	return syntax.EmptyOpContext(before, after)
}

func inClass(node *syntax.Regexp, r rune) bool {
	for i := 0; i < len(node.Rune); i += 2 {
		if node.Rune[i] <= r && r <= node.Rune[i+1] {
			return true
		}
	}
	return node.Op == syntax.OpAnyChar || node.Op == syntax.OpAnyCharNotNL && r != '\n'
}

func (b *backtracker) literal(want string, fold bool, at int, rest continuation) bool {
	got := b.text[at:min(at+len(want), len(b.text))]
	return (got == want || fold && strings.EqualFold(got, want)) && rest(at+len(got))
}

func (b *backtracker) sequence(nodes []*syntax.Regexp, at int, rest continuation) bool {
	if len(nodes) == 0 {
		return rest(at)
	}
	return b.try(nodes[0], at, func(next int) bool { return b.sequence(nodes[1:], next, rest) })
}

// repeat matches between least and most more times; a negative most is no limit.
func (b *backtracker) repeat(node *syntax.Regexp, least, most, at int, rest continuation) bool {
	stop := func() bool { return least <= 0 && rest(at) }
	again := func() bool {
		return most != 0 && b.try(node.Sub[0], at, func(next int) bool {
			return (next > at || least > 0) && b.repeat(node, least-1, most-1, next, rest)
		})
	}
	if node.Flags&syntax.NonGreedy != 0 {
		return stop() || again()
	}
	return again() || stop()
}

func (b *backtracker) group(name string, inner *syntax.Regexp, at int, rest continuation) bool {
	kind := strings.TrimRight(name, decimalDigits)
	number, _ := strconv.Atoi(name[len(kind):])
	switch kind {
	case nameAhead, nameNotAhead:
		return b.try(inner, at, func(int) bool { return true }) == (kind == nameAhead) && rest(at)
	case nameBehind, nameNotBehind:
		return b.endsAt(inner, at) == (kind == nameBehind) && rest(at)
	case nameSame, nameSameFolded:
		start, end, ok := b.match.Span(number)
		return ok && b.literal(b.text[start:end], kind == nameSameFolded, at, rest)
	}
	return b.capture(number, inner, at, rest)
}

func (b *backtracker) endsAt(node *syntax.Regexp, end int) bool {
	for start := end; start >= 0 && b.steps <= b.limit; start-- {
		if (start == end || utf8.RuneStart(b.text[start])) &&
			b.try(node, start, func(at int) bool { return at == end }) {
			return true
		}
	}
	return false
}

func (b *backtracker) capture(group int, inner *syntax.Regexp, at int, rest continuation) bool {
	span := b.match[2*group:]
	return b.try(inner, at, func(end int) bool {
		oldStart, oldEnd := span[0], span[1]
		span[0], span[1] = at, end
		found := rest(end)
		if !found {
			span[0], span[1] = oldStart, oldEnd
		}
		return found
	})
}
