package textsearch

import (
	"cmp"
	"slices"
)

// excerpt is a run of pieces, with the sums of their lengths and of their interest.
type excerpt struct{ first, last, words, interest int }

// count adds a piece to the sums, or with -1 takes it off.
func (e *excerpt) count(p *piece, sign int) {
	e.words, e.interest = e.words+sign*p.length(), e.interest+sign*p.interest()
}

// isWeak reports whether a piece is a poor one to start or end on.
func (h *headline) isWeak(i int) bool {
	p := &h.pieces[i]
	return p.interest() == 0 &&
		(p.length() == 0 || p.Kind.IsNumber() || !p.Kind.IsSearchable() || len(p.Text) <= h.shortWord)
}

// leading is as much as fits in so many words, from one piece up to another.
func (h *headline) leading(first, last, words int) excerpt {
	e := excerpt{first: first, last: first - 1}
	for e.last < last && e.words < words {
		e.last++
		e.count(&h.pieces[e.last], 1)
	}
	return e
}

// showBestExcerpt prefers one that has a whole cover, then more of the query's words, and then a good end.
func (h *headline) showBestExcerpt() {
	best, bestScore := h.leading(0, len(h.pieces)-1, h.minWords), []int(nil)
	for cover := range h.covers {
		e := h.leading(cover.first, cover.last, h.maxWords)
		if e.words < h.maxWords {
			h.lengthen(&e)
		} else {
			h.shorten(&e, min(e.last+1, cover.last))
		}
		score := []int{int(byteOf(e.last >= cover.last)), e.interest, int(byteOf(!h.isWeak(e.last)))}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore = e, score
		}
	}
	h.show(best)
}

// lengthen goes on to a good end past the least length, and if the text runs out, back to a good start.
func (h *headline) lengthen(e *excerpt) {
	for e.last+1 < len(h.pieces) && e.words < h.maxWords && (h.isWeak(e.last) || e.words < h.minWords) {
		e.last++
		e.count(&h.pieces[e.last], 1)
	}
	for short := e.words < h.minWords; short && e.first > 0; {
		e.first--
		e.count(&h.pieces[e.first], 1)
		short = e.words < h.maxWords && (h.isWeak(e.first) || e.words < h.minWords)
	}
}

// shorten backs off from a piece to a good end.
func (h *headline) shorten(e *excerpt, from int) {
	for i := from; e.words > h.minWords && h.isWeak(i); i-- {
		e.count(&h.pieces[i], -1)
		e.last = i - 1
	}
}

// showFragments takes those with most of the query's words, and of those the shortest.
func (h *headline) showFragments() {
	var candidates []excerpt
	for cover := range h.covers {
		for cover.first <= cover.last && len(candidates) <= len(h.pieces) {
			e := h.fragment(cover)
			candidates, cover.first = append(candidates, e), e.last+1
		}
	}
	if len(candidates) == 0 {
		h.show(h.leading(0, len(h.pieces)-1, h.minWords))
	}
	slices.SortStableFunc(candidates, func(a, b excerpt) int { return cmp.Or(b.interest-a.interest, a.words-b.words) })
	for shown := 0; shown < h.maxFragments && len(candidates) > 0; shown++ {
		e := h.padded(candidates[0])
		h.show(e)
		candidates = slices.DeleteFunc(candidates, func(other excerpt) bool {
			return other.first <= e.last && e.first <= other.last
		})
	}
}

// fragment is the start of a cover, from one of the query's words to another.
func (h *headline) fragment(cover excerpt) excerpt {
	for cover.first < cover.last && h.pieces[cover.first].interest() == 0 {
		cover.first++
	}
	e := h.leading(cover.first, cover.last, h.maxWords)
	if e.last+1 >= cover.last {
		e.last = cover.last
		return e
	}
	for e.last++; e.last > e.first && h.pieces[e.last].interest() == 0; e.last-- {
		e.words -= h.pieces[e.last].length()
	}
	return e
}

// padded adds the words around a fragment that there is room for, half of them before it.
func (h *headline) padded(core excerpt) excerpt {
	e := core
	if e.words >= h.maxWords {
		return e
	}
	for limit := e.words + (h.maxWords-e.words)/2; e.first > 0 && e.words < limit && !h.pieces[e.first-1].shown; {
		e.first--
		e.count(&h.pieces[e.first], 1)
	}
	for ; e.first < core.first && h.isWeak(e.first); e.first++ {
		e.count(&h.pieces[e.first], -1)
	}
	for e.last+1 < len(h.pieces) && e.words < h.maxWords && !h.pieces[e.last+1].shown {
		e.last++
		e.count(&h.pieces[e.last], 1)
	}
	for e.last > core.last && h.isWeak(e.last) {
		e.last--
	}
	return e
}
