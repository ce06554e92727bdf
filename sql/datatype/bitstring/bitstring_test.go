package bitstring

import (
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
)

func TestCodec(t *testing.T) {
	typetest.Check(t, Varbit, func(r *rand.Rand) string {
		return string(appendLowBits(nil, r.Int64()&r.Int64()&r.Int64(), r.IntN(20)))
	})
}
