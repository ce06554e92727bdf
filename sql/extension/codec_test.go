package extension

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
	"github.com/freshetdb/freshet/sql/extension/citext"
	"github.com/freshetdb/freshet/sql/extension/hstore"
	"github.com/freshetdb/freshet/sql/extension/ltree"
)

// joining draws up to four of some parts.
func joining(separator string, parts ...string) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		drawn := make([]string, 1+r.IntN(4))
		for i := range drawn {
			drawn[i] = parts[r.IntN(len(parts))]
		}
		return strings.Join(drawn, separator)
	}
}

func TestCodecs(t *testing.T) {
	typetest.Check(t, citext.Type, joining("", "", "a", "A", "É", "é", "İ", "_"))
	typetest.Check(t, hstore.Type, joining(",", `a=>b`, `ab=>""`, `""=>ab`, `ab=>NULL`, `b=>"\"\\"`, `"é ,"=>"NULL"`))
	typetest.Check(t, ltree.Type, joining(".", "a", "a-", "a_b", "B", "é", "0"))
	typetest.Check(t, ltree.Query, joining(".", "a", "*", "*{,2}", "!a*|b@%{1,}", "a{,}", "b{2}"))
	typetest.Check(t, ltree.TextQuery, joining("&", "a", "!b*", "(a|b%|c)", "a|!(b&c)", "!!d@"))
}
