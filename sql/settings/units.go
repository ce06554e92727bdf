package settings

import (
	"math"
	"strconv"
	"strings"
)

type unit struct {
	suffix string
	factor float64
}

// unitsOf lists, for each base unit, the units that a value may carry, largest first.
var unitsOf = map[string][]unit{
	"ms": {{"d", 86_400_000}, {"h", 3_600_000}, {"min", 60_000}, {"s", 1000}, {"ms", 1}, {"us", 0.001}},
	"kB": {{"TB", 1 << 30}, {"GB", 1 << 20}, {"MB", 1 << 10}, {"kB", 1}, {"B", 1.0 / 1024}},
}

// parseQuantity reads a number with an optional unit, such as "1.5s", rounded to the base unit.
func parseQuantity(value, base string) (int64, bool) {
	value, factor := strings.TrimSpace(value), 1.0
	digits := strings.TrimRightFunc(value, func(r rune) bool { return r > '9' })
	for _, u := range unitsOf[base] {
		if value[len(digits):] == u.suffix {
			value, factor = strings.TrimSpace(digits), u.factor
			break
		}
	}
	number, err := strconv.ParseFloat(value, 64)
	number = math.RoundToEven(number * factor)
	return int64(number), err == nil && math.Abs(number) <= math.MaxInt32
}

// formatQuantity writes n in the largest unit that divides it.
func formatQuantity(n int64, base string) string {
	for _, u := range unitsOf[base] {
		if factor := int64(u.factor); n > 0 && n%factor == 0 {
			return strconv.FormatInt(n/factor, 10) + u.suffix
		}
	}
	return strconv.FormatInt(n, 10)
}
