package lsn

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
)

func TestCodec(t *testing.T) {
	typetest.Check(t, Type, func(r *rand.Rand) string {
		return fmt.Sprintf("%x/%X", r.Uint32()>>r.IntN(33), r.Uint32()>>r.IntN(33))
	})
}
