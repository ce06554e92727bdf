package server

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Size is a number of bytes, written as 1048576, 512MiB or 1.5GB. Both kinds of unit are powers of 1024.
type Size int64

var sizeUnits = []string{"", "k", "m", "g", "t"}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	written := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(string(text)), "b"), "i")
	for power, unit := range sizeUnits {
		digits, hasUnit := strings.CutSuffix(written, unit)
		number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if bytes := math.Ldexp(number, 10*power); hasUnit && err == nil && bytes >= 1 && bytes < math.MaxInt64 {
			*s = Size(bytes)
			return nil
		}
	}
	return fmt.Errorf("%q is not a size such as 512MiB or 2GiB", text)
}
