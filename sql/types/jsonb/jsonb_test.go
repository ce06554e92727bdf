package jsonb

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/sql/pgerr"
)

func TestGrammarAgreesWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"[", "]", "[", "]", "{", "}", `{"a":`, `"b":`, ",", ",", " ", "\n", `"`, `\`, `"\n\u00e9\/"`, `"\ud83d\ude00"`,
		"0", "1", "-", ".", "e", "1.50", "true", "null", "[]", "{}",
	}
	valid := 0
	for range 100_000 {
		var text string
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		if err := Validate(text); (err == nil) != json.Valid([]byte(text)) {
			t.Fatalf("%q: got %v", text, err)
		}
		v, err := Parse(text)
		if err != nil {
			continue
		}
		valid++
		for _, printed := range []string{v.String(), v.Pretty()} {
			if back, err := Parse(printed); err != nil || back.Compare(v) != 0 ||
				!back.Contains(v, func() error { return nil }) {
				t.Fatalf("%q printed as %q, which reads as %v, %v", text, printed, back, err)
			}
		}
		if verbatim, err := ParseVerbatim(text); err != nil || verbatim.String() != strings.TrimSpace(text) {
			t.Fatalf("%q read verbatim as %v, %v", text, verbatim, err)
		}
	}
	if valid < 1000 {
		t.Fatalf("only %d texts were JSON", valid)
	}
}

func TestNestingIsBounded(t *testing.T) {
	text := strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth)
	deepest, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Parse("[" + text + "]"); !pgerr.Is(err, pgerr.StatementTooComplex) {
		t.Errorf("parsing: got %v", err)
	}
	if _, err := deepest.Edit([]string{"0"}, Set, deepest); !pgerr.Is(err, pgerr.StatementTooComplex) {
		t.Errorf("editing: got %v", err)
	}
}
