package bind

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// candidate is an overload laid against the arguments of a call.
type candidate struct {
	function *builtin.Function
	// wants has the declared type for each argument, in the call's order.
	wants []*types.Type
	// slots has each argument's position in the declaration. It is nil if they are in order.
	slots []int
	// gathers says that the last arguments make the array of a routine's VARIADIC parameter. ambiguous says that
	// another routine fits in just the same way.
	gathers, ambiguous bool
}

// slot is the position of an argument in the declaration.
func (c candidate) slot(i int) int {
	if c.slots == nil {
		return i
	}
	return c.slots[i]
}

// fit lays arguments, of which those with names come last, against a declaration.
func fit(function *builtin.Function, count int, names []string) (candidate, bool) {
	declared := len(function.Args)
	switch {
	case len(names) > 0:
		return fitNamed(function, count, names)
	case function.Variadic && isRoutine(function) && count >= declared:
		element := []*types.Type{VariadicElement(last(function.Args))}
		wants := slices.Concat(function.Args[:declared-1], slices.Repeat(element, count-declared+1))
		return candidate{function: function, wants: wants, gathers: true}, true
	case function.Variadic && count > declared:
		wants := append(slices.Clip(function.Args), slices.Repeat(function.Args[declared-1:], count-declared)...)
		return candidate{function: function, wants: wants}, true
	case count <= declared && count >= declared-len(function.Defaults):
		return candidate{function: function, wants: function.Args[:count]}, true
	}
	return candidate{}, false
}

func fitNamed(function *builtin.Function, count int, names []string) (candidate, bool) {
	c, positional := candidate{function: function}, count-len(names)
	for i := range count {
		slot := i
		if i >= positional {
			slot = slices.Index(function.ArgNames, names[i-positional])
		}
		if slot < 0 || slot >= len(function.Args) || slices.Contains(c.slots, slot) {
			return c, false
		}
		c.slots, c.wants = append(c.slots, slot), append(c.wants, function.Args[slot])
	}
	for required := range len(function.Args) - len(function.Defaults) {
		if !slices.Contains(c.slots, required) {
			return c, false
		}
	}
	return c, true
}

// choose narrows candidates by the steps of "Type Conversion" in PostgreSQL's manual. The call is
// undefined if none is left, and ambiguous if several are.
func choose(candidates []candidate, have []*types.Type) []candidate {
	if exact := exactMatch(candidates, have); exact != nil {
		return exact
	}
	candidates = keep(candidates, func(c candidate) bool { return accepts(c.wants, have) })
	have = mapped(have, (*types.Type).Base)
	candidates = keepBest(candidates, have, func(want, t *types.Type) bool { return want == t })
	candidates = keepBest(candidates, have, func(want, t *types.Type) bool {
		return want == t || want.Preferred && want.Category == t.Category
	})
	if len(candidates) > 1 && slices.Contains(have, types.Unknown) {
		candidates = guessCategories(candidates, have)
	}
	if len(candidates) > 1 && slices.Contains(have, types.Unknown) {
		candidates = guessSameType(candidates, have)
	}
	if len(candidates) > 1 && !slices.ContainsFunc(candidates,
		func(c candidate) bool { return !slices.Equal(c.wants, candidates[0].wants) }) {
		return candidates[:1]
	}
	return candidates
}

func exactMatch(candidates []candidate, have []*types.Type) []candidate {
	for i, c := range candidates {
		if slices.EqualFunc(c.wants, have, func(want, t *types.Type) bool { return want.OID == t.OID }) {
			return candidates[i : i+1]
		}
	}
	return nil
}

func accepts(wants, have []*types.Type) bool {
	for i, want := range wants {
		if !want.IsPolymorphic() && !canCoerce(have[i], want, builtin.Implicit) {
			return false
		}
	}
	_, consistent := inferPolymorphism(wants, have)
	return consistent
}

func keep(candidates []candidate, wanted func(candidate) bool) (kept []candidate) {
	for _, c := range candidates {
		if wanted(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// keepBest keeps the candidates that suit the most arguments of known type.
func keepBest(candidates []candidate, have []*types.Type, suits func(want, t *types.Type) bool) []candidate {
	score := func(c candidate) (n int) {
		for i, t := range have {
			if t != types.Unknown && suits(c.wants[i], t) {
				n++
			}
		}
		return n
	}
	best := 0
	for _, c := range candidates {
		best = max(best, score(c))
	}
	return keep(candidates, func(c candidate) bool { return score(c) == best })
}

// guessCategories reads each untyped literal as a string if it can, or else as the one category
// that all candidates want there, and favours that category's preferred type.
func guessCategories(candidates []candidate, have []*types.Type) []candidate {
	kept := candidates
	for i, t := range have {
		if t != types.Unknown {
			continue
		}
		category := types.CategoryString
		inCategory := func(c candidate) bool { return c.wants[i].Category == category }
		if !slices.ContainsFunc(candidates, inCategory) {
			category = candidates[0].wants[i].Category
			if len(keep(candidates, inCategory)) < len(candidates) {
				return candidates
			}
		}
		preferred := func(c candidate) bool { return inCategory(c) && c.wants[i].Preferred }
		if slices.ContainsFunc(candidates, preferred) {
			kept = keep(kept, preferred)
		} else {
			kept = keep(kept, inCategory)
		}
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}

// guessSameType reads the untyped literals as the type that all the other arguments have.
func guessSameType(candidates []candidate, have []*types.Type) []candidate {
	known := slices.Compact(slices.DeleteFunc(slices.Clone(have), func(t *types.Type) bool {
		return t == types.Unknown
	}))
	if len(known) != 1 {
		return candidates
	}
	assumed := slices.Repeat(known, len(have))
	if kept := keep(candidates, func(c candidate) bool { return accepts(c.wants, assumed) }); len(kept) == 1 {
		return kept
	}
	return candidates
}
