package types_test

import (
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

func TestCollatedKeysAgreeWithTheOrder(t *testing.T) {
	characters := []rune("aAäb -01ßé\u0301\x01東")
	for _, locale := range []string{"und", "da", "fr-CA", "und-u-ks-level1-kc", "und-u-ka-shifted-kn-ks-level4"} {
		for _, loose := range []bool{false, true} {
			c, err := collation.New(0, collation.Definition{Provider: collation.ICU, Locale: locale, Nondeterministic: loose})
			if err != nil {
				t.Fatal(err)
			}
			typetest.Check(t, types.Bpchar.Collated(c), func(r *rand.Rand) (text string) {
				for range r.IntN(4) {
					text += string(characters[r.IntN(len(characters))])
				}
				return text
			})
		}
	}
}
