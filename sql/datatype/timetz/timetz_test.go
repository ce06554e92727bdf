package timetz

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
)

func TestCodec(t *testing.T) {
	offsets := []string{"+00", "+01", "-01", "+05:30", "+15:59:59", "-15:59:59"}
	clocks := []string{"00:00", "01:00", "06:30", "23:59:59.999999", "24:00"}
	typetest.Check(t, Type, func(r *rand.Rand) string {
		return fmt.Sprint(clocks[r.IntN(len(clocks))], offsets[r.IntN(len(offsets))])
	})
}
