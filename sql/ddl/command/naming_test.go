package command

import (
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/sql/types"
)

func TestGeneratedNamesFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringN(1, -1, types.MaxNameBytes)
		table, columns := word.Draw(t, "table"), rapid.SliceOfN(word, 0, 3).Draw(t, "columns")
		taken := map[string]bool{}
		for range 12 {
			name := FreeName(table, columns, "key", func(name string) bool { return taken[name] })
			if taken[name] || len(name) > types.MaxNameBytes || !utf8.ValidString(name) {
				t.Fatalf("bad name %q", name)
			}
			taken[name] = true
		}
	})
}
