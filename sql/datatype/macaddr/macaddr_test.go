package macaddr

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
)

func TestCodec(t *testing.T) {
	draw := func(r *rand.Rand) string { return fmt.Sprintf("%012x", r.Int64N(1<<48)>>r.IntN(48)) }
	typetest.Check(t, Short, draw)
	typetest.Check(t, Long, draw)
}
