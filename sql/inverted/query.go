package inverted

import "slices"

// Query says which terms a row must have. The zero Query is met by every row, and so cannot be searched for.
type Query struct {
	kind queryKind
	// A term is start. A range runs from start to just before end, or with no end to the key's last term.
	start, end string
	// A count wants at least need of the parts.
	parts []Query
	need  int
	depth int
	// exact says that the rows which meet the query are just those that meet the condition that it came from.
	exact bool
}

type queryKind uint8

const (
	everything queryKind = iota
	oneTerm
	termRange
	count
)

// maxDepth bounds the recursion of a search, each level of which holds bitmaps.
const maxDepth = 32

// Everything stands for a condition about which terms say nothing.
var Everything Query

// Nothing is met by no row.
var Nothing = Query{kind: count, need: 1, exact: true}

// Term is met by the rows that have a term.
func Term(term string) Query {
	return Query{kind: oneTerm, start: term[:min(len(term), maxTermBytes)], exact: len(term) < maxTermBytes}
}

// Range is met by the rows that have a term from start to just before end. An empty end is no bound.
func Range(start, end string) Query {
	q := Query{kind: termRange, start: start[:min(len(start), maxTermBytes)], end: end}
	if len(end) >= maxTermBytes {
		q.end = end[:maxTermBytes] + "\x00"
	}
	q.exact = max(len(start), len(end)) < maxTermBytes
	return q
}

// Prefix is met by the rows that have a term which starts so.
func Prefix(prefix string) Query {
	end := []byte(prefix)
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) > 0 {
		end[len(end)-1]++
	}
	return Range(prefix, string(end))
}

// All is met by the rows that meet every part.
func All(parts ...Query) Query { return AtLeast(len(parts), parts...) }

// Any is met by the rows that meet some part.
func Any(parts ...Query) Query { return AtLeast(1, parts...) }

// AtLeast is met by the rows that meet so many of the parts.
func AtLeast(need int, parts ...Query) Query {
	q := Query{kind: count, need: need, exact: true}
	for _, part := range parts {
		q.exact = q.exact && part.exact
		switch {
		case part.kind == everything:
			q.need--
		case part.kind == count && need == 1 && part.need == 1:
			q.parts = append(q.parts, part.parts...)
		case part.kind == count && need == len(parts) && part.need == len(part.parts):
			q.parts, q.need = append(q.parts, part.parts...), q.need+part.need-1
		default:
			q.parts = append(q.parts, part)
		}
	}
	for _, part := range q.parts {
		q.depth = max(q.depth, part.depth+1)
	}
	switch {
	case q.need <= 0 || q.depth > maxDepth:
		return Everything
	case q.need > len(q.parts):
		return Nothing
	}
	return q
}

// Rechecked says that rows may meet the query and not its condition.
func (q Query) Rechecked() Query {
	q.exact = false
	return q
}

// Exact reports whether the rows that are found need not be tested against the condition.
func (q Query) Exact() bool { return q.exact }

// OfKey makes a query about one of an index's keys a query about the index.
func (q Query) OfKey(n int) Query {
	if q.kind == termRange && q.end == "" {
		q.end = string([]byte{byte(n + 1)})
	} else if q.kind == termRange {
		q.end = string([]byte{byte(n)}) + q.end
	}
	q.start, q.parts = string([]byte{byte(n)})+q.start, slices.Clone(q.parts)
	for i, part := range q.parts {
		q.parts[i] = part.OfKey(n)
	}
	return q
}
