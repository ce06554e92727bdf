package ranges

import "github.com/freshetdb/freshet/sql/types"

// set is a range or a multirange: spans that are in order and do not touch.
type set []types.Span

func (s set) lower() types.Cut { return s[0].Lower }
func (s set) upper() types.Cut { return s[len(s)-1].Upper }

// line is the values of a subtype, in which sets lie.
type line struct{ *types.Range }

func (l line) notAfter(a, b types.Cut) bool { return l.Compare(a, b) <= 0 }

// skip drops the leading spans that end by a cut.
func (l line) skip(s set, cut types.Cut) set {
	for len(s) > 0 && l.notAfter(s[0].Upper, cut) {
		s = s[1:]
	}
	return s
}

func (l line) contains(outer, inner set) bool {
	for _, span := range inner {
		outer = l.skip(outer, span.Lower)
		if len(outer) == 0 || !l.notAfter(outer[0].Lower, span.Lower) || !l.notAfter(span.Upper, outer[0].Upper) {
			return false
		}
	}
	return true
}

func (l line) overlaps(a, b set) bool {
	for _, span := range b {
		if a = l.skip(a, span.Lower); len(a) > 0 && !l.notAfter(span.Upper, a[0].Lower) {
			return true
		}
	}
	return false
}

// An empty set has no place, so each of these is false of it.

func (l line) before(a, b set) bool { return placed(a, b) && l.notAfter(a.upper(), b.lower()) }

func (l line) endsBy(a, b set) bool { return placed(a, b) && l.notAfter(a.upper(), b.upper()) }

func (l line) startsBy(a, b set) bool { return placed(a, b) && l.notAfter(a.lower(), b.lower()) }

func (l line) adjacent(a, b set) bool {
	return placed(a, b) && (l.Compare(a.upper(), b.lower()) == 0 || l.Compare(b.upper(), a.lower()) == 0)
}

func placed(a, b set) bool { return len(a) > 0 && len(b) > 0 }

// union, intersection, difference and hull may overwrite their first set.

func (l line) union(a, b set) set { return l.Merge(append(a, b...)) }

func (l line) intersection(a, b set) (common set) {
	for placed(a, b) {
		span := a[0]
		if !l.notAfter(b[0].Lower, span.Lower) {
			span.Lower = b[0].Lower
		}
		if l.notAfter(span.Upper, b[0].Upper) {
			a = a[1:]
		} else {
			span.Upper, b = b[0].Upper, b[1:]
		}
		if !l.notAfter(span.Upper, span.Lower) {
			common = append(common, span)
		}
	}
	return common
}

// difference intersects with the gaps of b. Where b is unbounded a gap has no width, and so adds nothing.
func (l line) difference(a, b set) set {
	gaps := make(set, len(b)+1)
	for i, span := range b {
		gaps[i].Upper, gaps[i+1].Lower = span.Lower, span.Upper
	}
	gaps[len(b)].Upper.After = true
	return l.intersection(a, gaps)
}

func (l line) hull(a, b set) set {
	if a = append(a, b...); len(a) == 0 {
		return nil
	}
	return set{l.Hull(a[0], a[len(a)-1])}
}
