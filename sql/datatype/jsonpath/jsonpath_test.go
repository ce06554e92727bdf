package jsonpath

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/internal/testkit/typetest"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// In these forms V stands for a value, and P for a predicate.
var (
	valueForms = strings.Split(`(V) + (V);(V) - (V);(V) * (V);-(V);(V).a;(V)."b c";(V)[*];(V).*;(V).**{1 to last};`+
		`(V)[V, V to last];(V) ? (P);(V) ? (@ > 1);(P).type();(V).size();(V).decimal(5,-1);`+
		`(V).keyvalue();(V).time(2)`, ";")
	predicateForms = strings.Split(`(V) == (V);(V) <> (V);(P) && (P);(P) || (P);!(P);(P) is unknown;exists(V);`+
		`(V) starts with "a";(V) like_regex "^a\\d" flag "mi"`, ";")
	leaves = []string{"$", "$x", "1", "-2.50", "1e2", `"a\n\u00e9"`, "null", "true"}
)

func randomPath(r *rand.Rand, sort rune, depth int) string {
	switch {
	case depth == 0 && sort == 'P':
		return "$ < 2"
	case depth == 0:
		return leaves[r.IntN(len(leaves))]
	}
	forms := map[rune][]string{'V': valueForms, 'P': predicateForms}[sort]
	var path strings.Builder
	for _, c := range forms[r.IntN(len(forms))] {
		if c == 'V' || c == 'P' {
			path.WriteString(randomPath(r, c, r.IntN(depth)))
		} else {
			path.WriteRune(c)
		}
	}
	return path.String()
}

func drawPath(r *rand.Rand) string { return randomPath(r, rune("VP"[r.IntN(2)]), 5) }

func TestCodec(t *testing.T) { typetest.Check(t, Type, drawPath) }

func TestPrintedPathsReadBackTheSame(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := drawPath(r)
		first, err := parse(text, nesting.Ceiling)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		second, err := parse(first.String(), nesting.Ceiling)
		if err != nil || !sameChain(first.head, second.head) {
			t.Fatalf("%s is printed as %s, which is another path (%v)", text, first, err)
		}
	}
}

func sameChain(a, b *node) bool {
	if a == nil || b == nil {
		return a == b
	}
	same := a.kind == b.kind && a.text == b.text && a.flags == b.flags && a.levels == b.levels &&
		len(a.operands) == len(b.operands) && (a.value == nil || a.value.String() == b.value.String())
	for i := 0; same && i < len(a.operands); i++ {
		same = sameChain(a.operands[i], b.operands[i])
	}
	return same && sameChain(a.next, b.next)
}

func TestTheDeepestPathsCanBeStored(t *testing.T) {
	const limit = nesting.Floor
	for _, form := range []string{"X + 1", "X.a", "-X", "$[X]", "$ ? (exists(X))", "(X > 1).a"} {
		text := "$"
		for depth := 0; ; depth++ {
			text = strings.Replace(form, "X", text, 1)
			path, err := parse(text, limit)
			if pgerr.Is(err, pgerr.StatementTooComplex) && depth > limit/4 {
				break
			}
			if err == nil {
				_, err = parse(path.String(), limit)
			}
			if err != nil || depth > limit {
				t.Fatalf("%s, %d deep: %v", form, depth, err)
			}
		}
	}
}

func TestALongSearchCanBeStopped(t *testing.T) {
	path, err := Load("$" + strings.Repeat("[0,0]", 60) + " ? (@ == 2)")
	if err != nil {
		t.Fatal(err)
	}
	cancelled := errors.New("cancelled")
	search := &Search{Env: types.UTC, Stop: func() error { return cancelled }}
	if _, err := search.Query(path, jsonb.Reopen("1")); !errors.Is(err, cancelled) {
		t.Fatalf("the search ended with %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`strict $.a[1 to last] ? (@.b like_regex "x" && $y.datetime("HH24") > 0x1F) /* c */ ."\u{41}"`)
	f.Fuzz(func(t *testing.T, text string) {
		printed, err := normalize(text)
		if err != nil || types.CheckText(text) != nil {
			return
		}
		if again, err := normalize(printed); again != printed {
			t.Fatalf("%q is printed as %q, and that as %q (%v)", text, printed, again, err)
		}
	})
}
