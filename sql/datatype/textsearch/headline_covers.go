package textsearch

import (
	"math"
	"slices"
)

// demands gives, for each thing that a query needs, where the text has it, or false if it does not meet the query.
// What a query forbids is nowhere.
func (n *node) demands(text pieces) (needed []spots, met bool) {
	switch n.op {
	case not:
		_, met = n.right.demands(text)
		return nil, !met
	case operand, followedBy:
		found := n.locate(text)
		if found.negated || found.isNone() {
			return nil, found.negated
		}
		return []spots{found}, true
	}
	left, leftMet := n.left.demands(text)
	right, rightMet := n.right.demands(text)
	switch {
	case n.op == and && (!leftMet || !rightMet):
		return nil, false
	case n.op == and || left == nil || right == nil:
		return append(left, right...), leftMet || rightMet
	}
	for _, a := range left {
		for _, b := range right[:min(len(right), max(0, maxDemands-len(needed)))] {
			needed = append(needed, combine(a, b, max(a.width, b.width), true))
		}
	}
	return needed, true
}

// maxDemands bounds what an OR of ANDs multiplies out to. Without some, a cover is only harder to find.
const maxDemands = 256

// covers gives the shortest runs of pieces that meet the query, by their first places.
func (h *headline) covers(yield func(excerpt) bool) {
	if h.query == nil {
		return
	}
	needed, _ := h.query.demands(h.pieces)
	for from := 0; len(needed) > 0 && h.stop() == nil; from++ {
		start, end := tightest(needed, from)
		if end < 0 {
			return
		}
		from = max(from, start)
		cover, found := h.between(from, end)
		if found && h.query.matches(h.pieces[cover.first:cover.last+1]) && !yield(cover) {
			return
		}
	}
}

// tightest gives the first range of places that has each demand end at or after from. Its end is negative if none does.
func tightest(needed []spots, from int) (start, end int) {
	for _, s := range needed {
		next, _ := slices.BinarySearch(s.ends, from)
		if next == len(s.ends) {
			return 0, -1
		}
		end = max(end, s.ends[next])
	}
	start = math.MaxInt
	for _, s := range needed {
		later, _ := slices.BinarySearch(s.ends, end+s.width+1)
		start = min(start, s.ends[later-1]-s.width)
	}
	return start, end
}

// between runs from the first to the last of the query's words within some places.
func (h *headline) between(start, end int) (cover excerpt, found bool) {
	at, _ := slices.BinarySearchFunc(h.pieces, start, func(p piece, place int) int { return p.place - place })
	for ; at < len(h.pieces) && h.pieces[at].place <= end; at++ {
		if h.pieces[at].lexeme == "" {
			continue
		}
		if !found {
			cover.first = at
		}
		cover.last, found = at, true
	}
	return cover, found
}
