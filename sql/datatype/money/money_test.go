package money

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
)

func TestCodec(t *testing.T) {
	typetest.Check(t, Type, func(r *rand.Rand) string {
		return fmt.Sprintf("%d.%d", int64(r.Uint64())>>(7+r.IntN(57)), r.IntN(1000))
	})
}
