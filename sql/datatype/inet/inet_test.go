package inet

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/typetest"
)

func TestCodec(t *testing.T) {
	typetest.Check(t, Inet, func(r *rand.Rand) string {
		if r.IntN(2) == 0 {
			return fmt.Sprintf("%d.0.%d.%d/%d", 127+r.IntN(2), r.IntN(2), r.IntN(3), r.IntN(33))
		}
		return fmt.Sprintf("%x::%x:%x:%x/%d", r.IntN(2), 0xffff*r.IntN(2), r.IntN(2), r.IntN(3), r.IntN(129))
	})
	typetest.Check(t, Cidr, func(r *rand.Rand) string { return fmt.Sprintf("%d.%d", r.IntN(256), r.IntN(2)) })
}
