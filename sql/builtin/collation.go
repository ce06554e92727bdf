package builtin

import (
	"strings"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// CollationUse is what a function needs of the collation of its arguments.
type CollationUse uint8

// The uses. For the first two, the binder gives the arguments a collated type.
const (
	UsesOrder CollationUse = iota + 1
	UsesEquality
	UsesLetters
	// UsesPattern needs the letters, and like UsesSubstrings takes only a deterministic collation.
	UsesPattern
	UsesSubstrings
)

var collationUses = func() map[string]CollationUse {
	uses := map[string]CollationUse{}
	for use, names := range map[CollationUse]string{
		UsesOrder: `< <= > >= min max greatest least text_larger text_smaller array_larger array_smaller array_sort
			width_bucket mode percentile_disc rank dense_rank percent_rank cume_dist`,
		UsesEquality: "= <> ~~ !~~ @> <@ && texteq textne array_position array_positions array_remove array_replace",
		UsesLetters:  "lower upper initcap casefold",
		UsesPattern: `~~* !~~* ~ !~ ~* !~* regexp_count regexp_instr regexp_like regexp_match regexp_matches
			regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr`,
		UsesSubstrings: "^@ position replace split_part starts_with string_to_array string_to_table strpos",
	} {
		for name := range strings.FieldsSeq(names) {
			uses[name] = use
		}
	}
	return uses
}()

// CollationUse is zero for a function that needs none.
func (f *Function) CollationUse() CollationUse {
	switch {
	case f.ID != 0:
		return 0
	case f.Name == "substring" && f.Args[1] == types.Text, f.Extension != "" && strings.HasSuffix(f.Name, "~~"):
		return UsesPattern
	}
	return collationUses[f.Name]
}

// Under gives a function the letters of a collation, in place of ASCII's.
func (f *Function) Under(c *collation.Collation) *Function {
	if !c.KnowsUnicode() {
		return f
	}
	under := f.withCalls(func(call *Call) { call.letters = c })
	under.Letters = c
	return &under
}

// RetypeArray gives an array the element type of its result, whose order the functions of arrays then follow.
var RetypeArray = &Function{Name: "array", Scalar: PerCall(func(call *Call) Scalar {
	return pure(func(a *types.Array) *types.Array {
		return &types.Array{Elem: call.Result.Elem, Dims: a.Dims, Values: a.Values}
	})
})}

// recasing lifts one of a collation's changes of case.
func recasing(change func(*collation.Collation, string) string) Scalar {
	return PerCall(func(call *Call) Scalar {
		return pure(func(s string) string { return change(call.letters, s) })
	})
}

// matchLoosely is LIKE under a nondeterministic collation, in which each run of the pattern's plain characters may
// equal a part of the text of any length. reached marks the offsets at which the pattern so far can end.
func (mode likeMode) matchLoosely(c *collation.Collation, text, pattern string) (bool, error) {
	characters, reached := []rune(text), make([]bool, countCharacters(text)+1)
	for reached[0] = true; pattern != ""; {
		plain, rest, err := cutPlainRun(pattern)
		next := make([]bool, len(reached))
		for start := 0; start < len(reached) && err == nil; start++ {
			switch {
			case plain == "" && pattern[0] == '%':
				next[start] = reached[start] || start > 0 && next[start-1]
			case plain == "":
				next[start] = start > 0 && reached[start-1]
			case reached[start]:
				for end := start; end < len(next) && err == nil; end++ {
					next[end] = next[end] || c.Compare(string(characters[start:end]), plain) == 0
					err = mode.stop()
				}
			}
		}
		if err != nil {
			return false, err
		}
		reached, pattern = next, rest
	}
	return reached[len(characters)], nil
}

// cutPlainRun takes a pattern's characters up to a wildcard, or if there are none, that wildcard.
func cutPlainRun(pattern string) (plain, rest string, _ error) {
	var run []byte
	for pattern != "" && pattern[0] != '%' && pattern[0] != '_' {
		if pattern = strings.TrimPrefix(pattern, `\`); pattern == "" {
			return "", "", errTrailingEscape()
		}
		run, pattern = append(run, pattern[0]), pattern[1:]
	}
	if run == nil {
		return "", pattern[1:], nil
	}
	return string(run), pattern, nil
}
