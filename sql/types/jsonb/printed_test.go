package jsonb

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// awkward texts look like the syntax around them, or like each other's escapes.
var awkward = []string{"a", "b", "", `"`, `\`, `\\`, `\n`, "\n", ", ", `": `, "}", "[", "é", "\x01"}

func drawText(random *rand.Rand) string { return awkward[random.IntN(len(awkward))] }

func drawJSON(random *rand.Rand, depth int) string {
	kind := random.IntN(5)
	switch {
	case kind == 0:
		return []string{"null", "true", "false", "-1.50", "1e3"}[random.IntN(5)]
	case kind == 1 || depth == 0:
		return string(AppendString(nil, drawText(random)))
	}
	members := make([]string, random.IntN(5))
	for i := range members {
		members[i] = drawJSON(random, depth-1)
		if kind > 2 {
			members[i] = string(AppendString(nil, drawText(random))) + ":" + members[i]
		}
	}
	if kind == 2 {
		return "[" + strings.Join(members, ",") + "]"
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestAReopenedDocumentActsAsItsTree(t *testing.T) {
	random, never := rand.New(rand.NewPCG(1, 2)), func() error { return nil }
	for range 3000 {
		a := mustLoad(drawJSON(random, 3))
		b := mustLoad(drawJSON(random, 1))
		path := []string{drawText(random), drawText(random)}
		for i, operation := range []func(a, b *Value) string{
			func(a, _ *Value) string { return fmt.Sprint(a.Kind(), a.Text(), a.Pretty(), a.IsEmptyArray()) },
			func(a, _ *Value) string { return fmt.Sprint(a.FieldText(path[0])) },
			func(a, _ *Value) string { return fmt.Sprint(a.At(path), a.Element(-1), a.Has(path[0])) },
			func(a, _ *Value) (all string) {
				for _, key := range awkward { // more than maxSearches
					all += fmt.Sprint(a.Field(key))
				}
				return all
			},
			func(a, b *Value) string {
				return fmt.Sprint(a.Contains(b, never), a.Contains(a, never), a.Compare(b), b.Compare(a))
			},
			func(a, b *Value) string { return fmt.Sprint(a.Concat(b)) },
			func(a, _ *Value) string { return fmt.Sprint(a.Without(path...)) },
			func(a, b *Value) string { return fmt.Sprint(a.Edit(path, Set, b)) },
			func(a, b *Value) string { return fmt.Sprint(Assign(a, path, b)) },
			func(a, _ *Value) string { return string(a.AppendWithoutNulls(nil, true)) },
			func(a, _ *Value) string { return fmt.Sprint(newContainer(Array, []Member{{Value: a}}).depth) },
		} {
			if got, want := operation(Reopen(a.String()), Reopen(b.String())), operation(a, b); got != want {
				t.Fatalf("operation %d on %v and %v with %q gave %s, not %s", i, a, b, path, got, want)
			}
		}
	}
}
