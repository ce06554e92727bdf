// Package calendar holds dates, times, timestamps and intervals as PostgreSQL counts them.
//
// A date is days since 2000-01-01, a time is microseconds since midnight, and a timestamp is
// microseconds since 2000-01-01 00:00. A timestamptz, here called an instant, is a timestamp in
// UTC; a [Zone] turns it into a local timestamp and back. The calendar is the proleptic Gregorian,
// and year 0 is 1 BC.
package calendar

import (
	"math"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Lengths of time, in microseconds.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
)

// The infinities of dates and of timestamps.
const (
	Infinity         int64 = math.MaxInt64
	NegativeInfinity int64 = math.MinInt64
)

const (
	secondsPerDay = 24 * 60 * 60
	unixDays      = 10957   // from 1970-01-01 to day zero
	julianDays    = 2451545 // from 4714-11-24 BC to day zero
	unixSeconds   = unixDays * secondsPerDay

	// The ranges include their start and not their end.
	firstDate        = -julianDays
	endDate          = 2147483494 - julianDays // 5874898-01-01
	endTimestampDate = 106751983               // 294277-01-01
	firstTimestamp   = firstDate * MicrosPerDay
	endTimestamp     = endTimestampDate * MicrosPerDay

	daysPer400Years = 146097
	januaryToMarch  = 60 // days in the year 2000
)

// Env is what text forms need of the session.
type Env interface {
	Zone() *time.Location
	Now() time.Time
	Setting(name string) (string, bool)
}

// IsFinite reports whether a date or timestamp is neither infinity.
func IsFinite(x int64) bool { return x != Infinity && x != NegativeInfinity }

// DateOf counts the days to a calendar day. A day past the month's end runs into the next.
func DateOf(year, month, day int64) int64 {
	// Years that start in March put the leap day last.
	year -= 2000
	month -= 3
	if month < 0 {
		year, month = year-1, month+12
	}
	era, yearOfEra := floorDivMod(year, 400)
	dayOfYear := (153*month+2)/5 + day - 1
	return era*daysPer400Years + yearOfEra*365 + yearOfEra/4 - yearOfEra/100 + dayOfYear + januaryToMarch
}

// Civil is the inverse of [DateOf].
func Civil(date int64) (year, month, day int64) {
	era, rest := floorDivMod(date-januaryToMarch, daysPer400Years)
	dayOfEra := uint32(rest) // unsigned division is the cheaper
	yearOfEra := (dayOfEra - dayOfEra/1460 + dayOfEra/36524 - dayOfEra/146096) / 365
	dayOfYear := dayOfEra - (365*yearOfEra + yearOfEra/4 - yearOfEra/100)
	fromMarch := (5*dayOfYear + 2) / 153
	year, month, day = 2000+era*400+int64(yearOfEra), int64(fromMarch)+3, int64(dayOfYear-(153*fromMarch+2)/5)+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// Split parts a finite timestamp into its date and time.
func Split(timestamp int64) (date, clock int64) { return floorDivMod(timestamp, MicrosPerDay) }

// Join is the timestamp at a time on a date. An infinite date stays infinite.
func Join(date, clock int64) (int64, error) {
	if !IsFinite(date) {
		return date, nil
	}
	if date < firstDate || date >= endTimestampDate {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range for timestamp")
	}
	return CheckTimestamp(date*MicrosPerDay + clock)
}

// DatePart is the date of a timestamp, which may be infinite.
func DatePart(timestamp int64) int64 {
	if !IsFinite(timestamp) {
		return timestamp
	}
	date, _ := Split(timestamp)
	return date
}

// CheckDate refuses a day count outside the finite dates.
func CheckDate(date int64) (int64, error) {
	if date < firstDate || date >= endDate {
		return 0, outOfRange("date")
	}
	return date, nil
}

// CheckTimestamp refuses a microsecond count outside the finite timestamps.
func CheckTimestamp(timestamp int64) (int64, error) {
	if timestamp < firstTimestamp || timestamp >= endTimestamp {
		return 0, outOfRange("timestamp")
	}
	return timestamp, nil
}

// FromTime is the instant of t, cut to microseconds.
func FromTime(t time.Time) int64 {
	return (t.Unix()-unixSeconds)*MicrosPerSecond + int64(t.Nanosecond()/1000)
}

// ToTime is a finite instant, in UTC.
func ToTime(instant int64) time.Time {
	seconds, micros := floorDivMod(instant, MicrosPerSecond)
	return time.Unix(seconds+unixSeconds, micros*1000).UTC()
}

// Round keeps this many digits of the seconds of a time or timestamp. Halves go away from zero.
func Round(micros int64, digits int) int64 {
	if digits < 0 || digits >= 6 || !IsFinite(micros) {
		return micros
	}
	step := powersOfTen[6-digits]
	if micros < 0 {
		return (micros - step/2) / step * step
	}
	return (micros + step/2) / step * step
}

var powersOfTen = [...]int64{1, 10, 100, 1000, 10_000, 100_000, 1_000_000}

func outOfRange(what string) error {
	return pgerr.New(pgerr.DatetimeFieldOverflow, "%s out of range", what)
}

func floorDivMod(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func floorMod(a, b int64) int64 {
	_, remainder := floorDivMod(a, b)
	return remainder
}

func abs(n int64) int64 { return max(n, -n) }

func daysInMonth(year, month int64) int64 {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return [...]int64{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1]
}

func isCalendarDay(year, month, day int64) bool {
	return month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month)
}

// weekday counts from Sunday, 0; isoWeekday from Monday, 1.
func weekday(date int64) int64    { return floorMod(date+6, 7) }
func isoWeekday(date int64) int64 { return floorMod(date+5, 7) + 1 }

// isoWeek numbers a week within the year that holds its Thursday.
func isoWeek(date int64) (year, week int64) {
	thursday := date - isoWeekday(date) + 4
	year, _, _ = Civil(thursday)
	return year, (thursday-DateOf(year, 1, 1))/7 + 1
}

// isoYearStart is the Monday of an ISO year's first week.
func isoYearStart(year int64) int64 {
	fourth := DateOf(year, 1, 4)
	return fourth - isoWeekday(fourth) + 1
}

func splitClock(clock int64) (hour, minute, micros int64) {
	return clock / MicrosPerHour, clock % MicrosPerHour / MicrosPerMinute, clock % MicrosPerMinute
}

// clockOf joins the fields of a time. It allows a leap second, and 24:00 but nothing later.
func clockOf(hour, minute, micros int64) (int64, bool) {
	clock := hour*MicrosPerHour + minute*MicrosPerMinute + micros
	return clock, hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 &&
		micros >= 0 && micros < MicrosPerMinute+MicrosPerSecond && clock <= MicrosPerDay
}
