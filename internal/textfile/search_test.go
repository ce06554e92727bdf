package textfile

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestIndexEither(t *testing.T) {
	anyByte := rapid.SampledFrom([]byte{0, 1, '+', ',', '-', 0x7f, 0x80, 0x80 + ',', 0xff})
	rapid.Check(t, func(t *rapid.T) {
		text, a, b := rapid.SliceOfN(anyByte, 0, 30).Draw(t, "text"), anyByte.Draw(t, "a"), anyByte.Draw(t, "b")
		want := slices.IndexFunc(append(text, a), func(c byte) bool { return c == a || c == b })
		if got := IndexEither(string(text), a, b); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

func TestValidButForEnd(t *testing.T) {
	for text, want := range map[string]bool{"": true, "é\n\xc3": true, "\xc3\né": false, "a\x00\n": false} {
		if ValidButForEnd(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
