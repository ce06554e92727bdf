package textsearch

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
)

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func drawLexeme(r *rand.Rand) string {
	return pick(r, "a", "b", "ab", "é", `'it''s \\'`, strings.Repeat("long", 40))
}

func TestVectorCodec(t *testing.T) {
	typetest.Check(t, Vector, func(r *rand.Rand) (text string) {
		for range r.IntN(4) {
			text += drawLexeme(r) + pick(r, " ", ":1 ", ":2A,1 ", ":99999c ")
		}
		return text
	})
}

func drawQuery(r *rand.Rand, depth int) string {
	switch choice := r.IntN(4); {
	case depth == 0 || choice == 0:
		return drawLexeme(r) + pick(r, "", ":*", ":AC")
	case choice == 1:
		return "!" + drawQuery(r, depth-1)
	}
	// The text form does not show how a chain of ANDs or of ORs is nested, so each level has its own operators.
	operator := [...]string{1: pick(r, "|", "<0>"), 2: pick(r, "&", "<->")}[depth]
	return fmt.Sprintf("(%s %s %s)", drawQuery(r, depth-1), operator, drawQuery(r, depth-1))
}

func TestQueryCodec(t *testing.T) {
	typetest.Check(t, Query, func(r *rand.Rand) string { return drawQuery(r, 2) })
}
