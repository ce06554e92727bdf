package calendar

import (
	"cmp"
	"math"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Interval keeps months and days apart from the time, because their lengths vary. Where they must
// be weighed against each other, a month is 30 days and a day is 24 hours.
type Interval struct {
	Months, Days int32
	Micros       int64
}

const daysPerMonth = 30

var (
	forever    = Interval{math.MaxInt32, math.MaxInt32, math.MaxInt64}
	everBefore = Interval{math.MinInt32, math.MinInt32, math.MinInt64}
)

// Infinite is 1 for infinity, -1 for -infinity and 0 for any other interval.
func (v Interval) Infinite() int {
	switch v {
	case forever:
		return 1
	case everBefore:
		return -1
	}
	return 0
}

func infiniteInterval(sign int) Interval {
	if sign < 0 {
		return everBefore
	}
	return forever
}

// newInterval makes a finite interval, if its fields fit.
func newInterval(months, days, micros int64) (Interval, error) {
	v := Interval{int32(months), int32(days), micros}
	if int64(v.Months) != months || int64(v.Days) != days || v.Infinite() != 0 {
		return Interval{}, outOfRange("interval")
	}
	return v, nil
}

// Length is what intervals are ordered by: whole days, and the time left over, never negative.
func (v Interval) Length() (days, micros int64) {
	days, micros = floorDivMod(v.Micros, MicrosPerDay)
	return days + int64(v.Months)*daysPerMonth + int64(v.Days), micros
}

// Compare orders two intervals by length.
func (v Interval) Compare(w Interval) int {
	vDays, vMicros := v.Length()
	wDays, wMicros := w.Length()
	return cmp.Or(cmp.Compare(vDays, wDays), cmp.Compare(vMicros, wMicros))
}

// Negate is -v.
func (v Interval) Negate() (Interval, error) {
	if sign := v.Infinite(); sign != 0 {
		return infiniteInterval(-sign), nil
	}
	if v.Micros == math.MinInt64 {
		return Interval{}, outOfRange("interval")
	}
	return newInterval(-int64(v.Months), -int64(v.Days), -v.Micros)
}

// Add is v + w.
func (v Interval) Add(w Interval) (Interval, error) {
	if a, b := v.Infinite(), w.Infinite(); a*b < 0 {
		return Interval{}, outOfRange("interval")
	} else if a+b != 0 {
		return infiniteInterval(a + b), nil
	}
	micros, ok := addExact(v.Micros, w.Micros)
	if !ok {
		return Interval{}, outOfRange("interval")
	}
	return newInterval(int64(v.Months)+int64(w.Months), int64(v.Days)+int64(w.Days), micros)
}

// Sub is v - w.
func (v Interval) Sub(w Interval) (Interval, error) {
	if sign := w.Infinite(); sign != 0 {
		return v.Add(infiniteInterval(-sign))
	}
	if v.Infinite() != 0 {
		return v, nil
	}
	micros := v.Micros - w.Micros
	if (micros < v.Micros) != (w.Micros > 0) {
		return Interval{}, outOfRange("interval")
	}
	return newInterval(int64(v.Months)-int64(w.Months), int64(v.Days)-int64(w.Days), micros)
}

// Mul is v × factor.
func (v Interval) Mul(factor float64) (Interval, error) {
	if v.Infinite() == 0 && !math.IsInf(factor, 0) {
		return v.scale(func(x float64) float64 { return x * factor })
	}
	sign := v.Compare(Interval{}) * cmp.Compare(factor, 0)
	if sign == 0 || math.IsNaN(factor) {
		return Interval{}, outOfRange("interval")
	}
	return infiniteInterval(sign), nil
}

// Div is v ÷ divisor.
func (v Interval) Div(divisor float64) (Interval, error) {
	switch {
	case divisor == 0:
		return Interval{}, pgerr.New(pgerr.DivisionByZero, "division by zero")
	case v.Infinite() != 0:
		return v.Mul(1 / divisor)
	}
	return v.scale(func(x float64) float64 { return x / divisor })
}

// scale applies a linear function to each field. Fractions of months and days spill downwards.
func (v Interval) scale(f func(float64) float64) (Interval, error) {
	toMicro := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthFraction := math.Modf(f(float64(v.Months)))
	days, dayFraction := math.Modf(f(float64(v.Days)))
	spilledDays, spilledFraction := math.Modf(toMicro(monthFraction * daysPerMonth))
	seconds := toMicro((dayFraction + spilledFraction) * secondsPerDay)
	carriedDays := math.Trunc(seconds / secondsPerDay)
	days += spilledDays + carriedDays
	micros := math.RoundToEven(f(float64(v.Micros)) + (seconds-carriedDays*secondsPerDay)*MicrosPerSecond)
	if !fitsInt64(months) || !fitsInt64(days) || !fitsInt64(micros) {
		return Interval{}, outOfRange("interval")
	}
	return newInterval(int64(months), int64(days), int64(micros))
}

// JustifyHours turns each 24 hours into a day.
func (v Interval) JustifyHours() (Interval, error) {
	if v.Infinite() != 0 {
		return v, nil
	}
	days, micros := carry(int64(v.Days), v.Micros, MicrosPerDay)
	return newInterval(int64(v.Months), days, micros)
}

// JustifyDays turns each 30 days into a month.
func (v Interval) JustifyDays() (Interval, error) {
	if v.Infinite() != 0 {
		return v, nil
	}
	months, days := carry(int64(v.Months), int64(v.Days), daysPerMonth)
	return newInterval(months, days, v.Micros)
}

// Justify does both, and gives all fields one sign.
func (v Interval) Justify() (Interval, error) {
	if v.Infinite() != 0 {
		return v, nil
	}
	days, micros := carry(int64(v.Months)*daysPerMonth+int64(v.Days), v.Micros, MicrosPerDay)
	return newInterval(days/daysPerMonth, days%daysPerMonth, micros)
}

// carry moves whole units from low to high, and leaves the two with one sign.
func carry(high, low, unit int64) (int64, int64) {
	high, low = high+low/unit, low%unit
	switch {
	case high > 0 && low < 0:
		return high - 1, low + unit
	case high < 0 && low > 0:
		return high + 1, low - unit
	}
	return high, low
}

// Fields is the set of fields in a type such as INTERVAL DAY TO MINUTE, with the bits that
// PostgreSQL's type modifiers use.
type Fields int32

// The fields.
const (
	MonthField  Fields = 1 << 1
	YearField   Fields = 1 << 2
	DayField    Fields = 1 << 3
	HourField   Fields = 1 << 10
	MinuteField Fields = 1 << 11
	SecondField Fields = 1 << 12
	FullRange   Fields = 0x7fff
)

var fieldWords = map[Fields]string{
	FullRange: "", YearField: " year", MonthField: " month", DayField: " day",
	HourField: " hour", MinuteField: " minute", SecondField: " second",

	YearField | MonthField:                           " year to month",
	DayField | HourField:                             " day to hour",
	DayField | HourField | MinuteField:               " day to minute",
	DayField | HourField | MinuteField | SecondField: " day to second",
	HourField | MinuteField:                          " hour to minute",
	HourField | MinuteField | SecondField:            " hour to second",
	MinuteField | SecondField:                        " minute to second",
}

// Words is what follows "interval" in the type's name, if SQL allows this set.
func (f Fields) Words() (string, bool) {
	words, ok := fieldWords[f]
	return words, ok
}

// last is the smallest unit in the set.
func (f Fields) last() Unit {
	switch {
	case f&SecondField != 0:
		return Second
	case f&MinuteField != 0:
		return Minute
	case f&HourField != 0:
		return Hour
	case f&DayField != 0:
		return Day
	case f&MonthField != 0:
		return Month
	}
	return Year
}

// Restrict drops what is smaller than the last of the fields, and rounds seconds to digits.
func (v Interval) Restrict(fields Fields, digits int) (Interval, error) {
	if last := fields.last(); last != Second {
		return v.Truncate(last), nil
	}
	rounded := Round(v.Micros, digits)
	isAtLimit := digits < 6 && !IsFinite(v.Micros) && v.Infinite() == 0 // which Round takes for infinity
	if isAtLimit || rounded != 0 && (rounded < 0) != (v.Micros < 0) {
		return Interval{}, outOfRange("interval")
	}
	v.Micros = rounded
	return v, nil
}

func addExact(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (sum > a) == (b > 0)
}

func mulExact(a, b int64) (int64, bool) {
	product := a * b
	return product, b == 0 || product/b == a
}

// fitsInt64 is false for NaN.
func fitsInt64(x float64) bool { return x >= math.MinInt64 && x < math.MaxInt64 }
