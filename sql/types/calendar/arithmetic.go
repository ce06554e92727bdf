package calendar

import (
	"cmp"
	"math"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// AddDays moves a date.
func AddDays(date, days int64) (int64, error) {
	if !IsFinite(date) {
		return date, nil
	}
	return CheckDate(date + days)
}

// AddToClock moves a time round the clock. Months and days make no difference.
func AddToClock(clock int64, v Interval) (int64, error) {
	if v.Infinite() != 0 {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "cannot add infinite interval to time")
	}
	return floorMod(clock+v.Micros%MicrosPerDay, MicrosPerDay), nil
}

// Add moves an instant: by months and then by days of the local calendar, and then by the time.
// A day that the target month lacks becomes its last.
func (z *Zone) Add(instant int64, v Interval) (_ int64, err error) {
	if a, b := Infinite(instant), v.Infinite(); a*b < 0 {
		return 0, outOfRange("timestamp")
	} else if a+b > 0 {
		return Infinity, nil
	} else if a+b < 0 {
		return NegativeInfinity, nil
	}
	if v.Months != 0 {
		date, clock := Split(z.Local(instant))
		year, month, day := Civil(date)
		year, month = floorDivMod(year*12+month-1+int64(v.Months), 12)
		if instant, err = z.At(DateOf(year, month+1, min(day, daysInMonth(year, month+1))), clock); err != nil {
			return 0, err
		}
	}
	if v.Days != 0 {
		date, clock := Split(z.Local(instant))
		if instant, err = z.At(date+int64(v.Days), clock); err != nil {
			return 0, err
		}
	}
	return Shift(instant, v.Micros)
}

// Shift moves a timestamp by some microseconds.
func Shift(timestamp, micros int64) (int64, error) {
	if !IsFinite(timestamp) {
		return timestamp, nil
	}
	sum, ok := addExact(timestamp, micros)
	if !ok {
		return 0, outOfRange("timestamp")
	}
	return CheckTimestamp(sum)
}

// At is the instant of a local time on a finite date.
func (z *Zone) At(date, clock int64) (int64, error) {
	if date < firstDate || date >= endTimestampDate {
		return 0, outOfRange("timestamp")
	}
	return z.Instant(date*MicrosPerDay + clock)
}

// Infinite is 1 for infinity, -1 for -infinity and 0 for any other date or timestamp.
func Infinite(x int64) int {
	if IsFinite(x) {
		return 0
	}
	return cmp.Compare(x, 0)
}

// infiniteDifference is a - b where at least one is infinite.
func infiniteDifference(a, b int64) (Interval, error) {
	if a == b {
		return Interval{}, outOfRange("interval")
	}
	return infiniteInterval(cmp.Compare(a, b)), nil
}

// Difference is a - b, in days and time.
func Difference(a, b int64) (Interval, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return infiniteDifference(a, b)
	}
	micros, ok := addExact(a, -b)
	if !ok {
		return Interval{}, outOfRange("interval")
	}
	return Interval{Days: int32(micros / MicrosPerDay), Micros: micros % MicrosPerDay}, nil
}

// Age is a - b field by field, for local timestamps. A month that is borrowed from is as long as
// that of the earlier timestamp.
func Age(a, b int64) (Interval, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return infiniteDifference(a, b)
	}
	sign := int64(1)
	if a < b {
		a, b, sign = b, a, -1
	}
	laterDate, laterClock := Split(a)
	date, clock := Split(b)
	laterYear, laterMonth, laterDay := Civil(laterDate)
	year, month, day := Civil(date)
	months, days, micros := (laterYear-year)*12+laterMonth-month, laterDay-day, laterClock-clock
	if micros < 0 {
		days, micros = days-1, micros+MicrosPerDay
	}
	if days < 0 {
		months, days = months-1, days+daysInMonth(year, month)
	}
	return newInterval(sign*months, sign*days, sign*micros)
}

// Bin is the start of the stride that holds a timestamp, with strides counted from origin.
func Bin(stride Interval, timestamp, origin int64) (int64, error) {
	width, fits := mulExact(int64(stride.Days), MicrosPerDay)
	width, stillFits := addExact(width, stride.Micros)
	switch {
	case !IsFinite(timestamp):
		return timestamp, nil
	case !IsFinite(origin):
		return 0, outOfRange("origin")
	case stride.Infinite() != 0:
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "timestamps cannot be binned into infinite intervals")
	case stride.Months != 0:
		return 0, pgerr.New(pgerr.FeatureNotSupported,
			"timestamps cannot be binned into intervals containing months or years")
	case !fits || !stillFits:
		return 0, outOfRange("interval")
	case width <= 0:
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "stride must be greater than zero")
	}
	elapsed, fits := addExact(timestamp, -origin)
	start, stillFits := addExact(timestamp, -floorMod(elapsed, width))
	if !fits || !stillFits {
		return 0, outOfRange("interval")
	}
	return CheckTimestamp(start)
}

// MakeDate builds a date. A negative year is BC.
func MakeDate(year, month, day int64) (int64, error) {
	counted := year
	if year < 0 {
		counted++
	}
	if year == 0 || !isCalendarDay(counted, month, day) {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d",
			year, month, day)
	}
	return CheckDate(DateOf(counted, month, day))
}

// MakeTime builds a time.
func MakeTime(hour, minute int64, seconds float64) (int64, error) {
	if seconds >= 0 && seconds <= 60 {
		if clock, ok := clockOf(hour, minute, int64(math.RoundToEven(seconds*MicrosPerSecond))); ok {
			return clock, nil
		}
	}
	return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", hour,
		minute, seconds)
}

// MakeInterval builds a finite interval.
func MakeInterval(months, days, minutes int64, seconds float64) (Interval, error) {
	rounded := math.RoundToEven(seconds * MicrosPerSecond)
	micros, fits := mulExact(minutes, MicrosPerMinute)
	micros, stillFits := addExact(micros, int64(rounded))
	if !fits || !stillFits || !fitsInt64(rounded) {
		return Interval{}, outOfRange("interval")
	}
	return newInterval(months, days, micros)
}

// FromUnix is the instant some seconds after 1970 began.
func FromUnix(seconds float64) (int64, error) {
	micros := math.RoundToEven((seconds - unixSeconds) * MicrosPerSecond)
	switch {
	case math.IsNaN(seconds):
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return Infinity, nil
	case math.IsInf(seconds, -1):
		return NegativeInfinity, nil
	case micros < firstTimestamp || micros >= endTimestamp:
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, `timestamp out of range: "%g"`, seconds)
	}
	return int64(micros), nil
}

// OffsetOf reads an interval that stands for a time zone, as microseconds east of UTC.
func OffsetOf(v Interval) (int64, error) {
	if v.Months != 0 || v.Days != 0 {
		return 0, pgerr.New(pgerr.InvalidParameterValue,
			`interval time zone "%s" must not include months or days`, AppendInterval(nil, v, nil))
	}
	return v.Micros - v.Micros%MicrosPerSecond, nil
}
