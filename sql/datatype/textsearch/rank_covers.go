package textsearch

import (
	"cmp"
	"math"
	"slices"
)

// hit is a word of a document that a query mentions.
type hit struct {
	lexeme string
	at     position
}

// stretch is the hits in some part of a document, in order.
type stretch []hit

func (h hit) meets(operand *node) bool {
	return operand.names(h.lexeme) && operand.weights.admits(h.at)
}

func (s stretch) has(operand *node) bool {
	return slices.ContainsFunc(s, func(h hit) bool { return h.meets(operand) })
}

func (s stretch) places(operand *node) (places []int, known bool) {
	for _, h := range s {
		if h.meets(operand) {
			places = append(places, h.at.place())
		}
	}
	return slices.Compact(places), true
}

func (r *ranking) hits() (all stretch) {
	found := map[hit]bool{}
	for _, operand := range r.query.operands() {
		for lexeme, list := range r.matching(operand) {
			for p := range list.all {
				if h := (hit{lexeme, p}); h.meets(operand) && !found[h] {
					found[h], all = true, append(all, h)
				}
			}
		}
	}
	slices.SortFunc(all, func(a, b hit) int {
		return cmp.Or(a.at.place()-b.at.place(), a.at.weight()-b.at.weight(), cmp.Compare(a.lexeme, b.lexeme))
	})
	return all
}

// nextCover finds the stretch that meets the query and ends first, at its shortest. It is empty if there is none.
func (r *ranking) nextCover(hits stretch) (start, end int) {
	for end = 1; end <= len(hits) && r.stop() == nil; end++ {
		if r.query.matches(hits[:end]) {
			for start = end - 1; start > 0 && !r.query.matches(hits[start:end]) && r.stop() == nil; start-- {
			}
			return start, end
		}
	}
	return 0, 0
}

// byCovers is ts_rank_cd, which adds up how dense each cover is.
func (r *ranking) byCovers() float32 {
	var rank, closeness, lastMiddle float64
	covers, hits := 0, r.hits()
	for start, end := r.nextCover(hits); end > 0; start, end = r.nextCover(hits) {
		rank += r.density(hits[start:end])
		middle := float64(hits[start].at.place()+hits[end-1].at.place()) / 2
		if covers > 0 && middle > lastMiddle {
			closeness += 1 / (middle - lastMiddle)
		}
		covers, lastMiddle, hits = covers+1, middle, hits[start+1:]
	}
	lexemes, words := r.counts()
	divide := func(bit int64, divisor float64) {
		if r.normalization&bit != 0 {
			rank /= divisor
		}
	}
	divide(byLogOfWords, math.Log(float64(words+1)))
	divide(byWords, float64(words))
	if closeness > 0 {
		divide(bySpread, float64(covers)/closeness)
	}
	divide(byLexemes, float64(lexemes))
	divide(byLogOfLexemes, math.Log2(float64(lexemes+1)))
	divide(belowOne, rank+1)
	return float32(rank)
}

// density is the harmonic mean of a cover's weights, shared with the other words that lie within it.
func (r *ranking) density(cover stretch) float64 {
	var inverses float64
	for _, h := range cover {
		inverses += 1 / float64(r.weights[h.at.weight()])
	}
	last := len(cover) - 1
	others := cover[last].at.place() - cover[0].at.place() - last
	if others < 0 { // several hits share a place
		others = last / 2
	}
	return float64(len(cover)) / inverses / float64(1+others)
}
