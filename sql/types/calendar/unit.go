package calendar

import (
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Unit is a field of extract, or a precision of date_trunc.
type Unit uint8

// The units. Those up to Millennium are lengths of time, in ascending order.
const (
	Microsecond Unit = iota + 1
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
	Epoch
	Julian
	ISOYear
	DayOfWeek
	ISODayOfWeek
	DayOfYear
	Timezone
	TimezoneHour
	TimezoneMinute
)

var unitSizes = [...]Interval{
	Microsecond: {Micros: 1}, Millisecond: {Micros: 1000}, Second: {Micros: MicrosPerSecond},
	Minute: {Micros: MicrosPerMinute}, Hour: {Micros: MicrosPerHour}, Day: {Days: 1}, Week: {Days: 7},
	Month: {Months: 1}, Quarter: {Months: 3}, Year: {Months: 12},
	Decade: {Months: 120}, Century: {Months: 1200}, Millennium: {Months: 12000},
}

var unitSpellings = [...]string{
	Microsecond:    "microseconds microsecond microsecon us usec usecs usecond useconds",
	Millisecond:    "milliseconds millisecond millisecon ms msec msecs msecond mseconds",
	Second:         "second seconds s sec secs",
	Minute:         "minute minutes m min mins",
	Hour:           "hour hours h hr hrs",
	Day:            "day days d",
	Week:           "week weeks w",
	Month:          "month months mon mons",
	Quarter:        "quarter qtr",
	Year:           "year years y yr yrs",
	Decade:         "decade decades dec decs",
	Century:        "century centuries c cent",
	Millennium:     "millennium millenniums millennia mil mils",
	Epoch:          "epoch",
	Julian:         "julian j jd",
	ISOYear:        "isoyear",
	DayOfWeek:      "dow",
	ISODayOfWeek:   "isodow",
	DayOfYear:      "doy",
	Timezone:       "timezone",
	TimezoneHour:   "timezone_hour timezone_h",
	TimezoneMinute: "timezone_minute timezone_m",
}

var unitNames = func() map[string]Unit {
	names := map[string]Unit{}
	for unit, spellings := range unitSpellings {
		for name := range strings.FieldsSeq(spellings) {
			names[name] = Unit(unit)
		}
	}
	return names
}()

// ParseUnit reads a unit's name, in any case. typeName is for the error.
func ParseUnit(name, typeName string) (Unit, error) {
	name = strings.ToLower(name)
	if unit, ok := unitNames[name]; ok {
		return unit, nil
	}
	return 0, pgerr.New(pgerr.InvalidParameterValue, `unit "%s" not recognized for type %s`, name, typeName)
}

// Truncate cuts a local timestamp down to a unit no larger than Millennium.
func Truncate(timestamp int64, unit Unit) int64 {
	if !IsFinite(timestamp) {
		return timestamp
	}
	if unit < Day {
		return timestamp - floorMod(timestamp, unitSizes[unit].Micros)
	}
	date, _ := Split(timestamp)
	return truncateDate(date, unit) * MicrosPerDay
}

func truncateDate(date int64, unit Unit) int64 {
	switch unit {
	case Day:
		return date
	case Week:
		return date - isoWeekday(date) + 1
	}
	year, month, day := Civil(date)
	switch unit {
	case Month:
		return date - day + 1
	case Quarter:
		return DateOf(year, month-(month-1)%3, 1)
	case Decade:
		year -= floorMod(year, 10)
	case Century:
		year -= floorMod(year-1, 100)
	case Millennium:
		year -= floorMod(year-1, 1000)
	}
	return DateOf(year, 1, 1)
}

// Truncate cuts an instant down to a unit of the local clock. Below a day the offset is kept, so
// that the two passes through a repeated hour stay apart.
func (z *Zone) Truncate(instant int64, unit Unit) (int64, error) {
	if !IsFinite(instant) {
		return instant, nil
	}
	offset := z.Offset(instant)
	if unit < Day {
		return Truncate(instant+offset, unit) - offset, nil
	}
	last := &z.truncated
	if date, _ := Split(instant + offset); date != last.date || unit != last.unit {
		start, err := z.Instant(Truncate(instant+offset, unit))
		if err != nil {
			return 0, err
		}
		last.date, last.instant, last.unit = date, start, unit
	}
	return last.instant, nil
}

// Truncate cuts an interval down to a unit no larger than Millennium, other than Week.
func (v Interval) Truncate(unit Unit) Interval {
	switch size := unitSizes[unit]; {
	case v.Infinite() != 0:
	case size.Months > 0:
		v = Interval{Months: v.Months - v.Months%size.Months}
	case size.Days > 0:
		v.Micros = 0
	default:
		v.Micros -= v.Micros % size.Micros
	}
	return v
}

// Amount is the exact value of a field: Whole + Part/Per. Per is zero for a whole number.
type Amount struct{ Whole, Part, Per int64 }

// ExtractClock reads a field no larger than Hour, or Epoch, of a time.
func ExtractClock(clock int64, unit Unit) Amount {
	switch unit {
	case Hour:
		return Amount{Whole: clock / MicrosPerHour}
	case Minute:
		return Amount{Whole: clock % MicrosPerHour / MicrosPerMinute}
	case Second:
		return Amount{Part: clock % MicrosPerMinute, Per: MicrosPerSecond}
	case Millisecond:
		return Amount{Part: clock % MicrosPerMinute, Per: 1000}
	case Microsecond:
		return Amount{Whole: clock % MicrosPerMinute}
	default:
		return Amount{Part: clock, Per: MicrosPerSecond}
	}
}

// ExtractOffset reads Timezone, TimezoneHour or TimezoneMinute of an offset from UTC.
func ExtractOffset(offset int64, unit Unit) Amount {
	switch unit {
	case TimezoneHour:
		return ExtractClock(offset, Hour)
	case TimezoneMinute:
		return ExtractClock(offset, Minute)
	default:
		return Amount{Whole: offset / MicrosPerSecond}
	}
}

// ExtractDate reads a field from Day to DayOfYear of a finite date.
func ExtractDate(date int64, unit Unit) int64 {
	switch unit {
	case Epoch:
		return (date + unixDays) * secondsPerDay
	case Julian:
		return date + julianDays
	case DayOfWeek:
		return weekday(date)
	case ISODayOfWeek:
		return isoWeekday(date)
	case Week:
		_, week := isoWeek(date)
		return week
	case ISOYear:
		year, _ := isoWeek(date)
		return skipZero(year)
	}
	year, month, day := Civil(date)
	switch unit {
	case Day:
		return day
	case Month:
		return month
	case Quarter:
		return (month + 2) / 3
	case DayOfYear:
		return date - DateOf(year, 1, 0)
	case Decade:
		decade, _ := floorDivMod(year, 10)
		return decade
	case Century, Millennium:
		before, _ := floorDivMod(year-1, int64(unitSizes[unit].Months/12))
		return skipZero(before + 1)
	default:
		return skipZero(year)
	}
}

// skipZero numbers years and centuries as history does: 1 BC, the one before 1 AD, is -1.
func skipZero(n int64) int64 {
	if n <= 0 {
		return n - 1
	}
	return n
}

// Extract reads a field of a finite instant, on the local clock.
func (z *Zone) Extract(instant int64, unit Unit) Amount {
	offset := z.Offset(instant)
	switch unit {
	case Epoch:
		return Amount{
			Whole: instant/MicrosPerSecond + unixSeconds, Part: instant % MicrosPerSecond, Per: MicrosPerSecond,
		}
	case Timezone, TimezoneHour, TimezoneMinute:
		return ExtractOffset(offset, unit)
	}
	date, clock := Split(instant + offset)
	switch {
	case unit < Day:
		return ExtractClock(clock, unit)
	case unit == Julian:
		return Amount{Whole: date + julianDays, Part: clock, Per: MicrosPerDay}
	default:
		return Amount{Whole: ExtractDate(date, unit)}
	}
}

// Extract reads a field up to Epoch of a finite interval.
func (v Interval) Extract(unit Unit) Amount {
	months, days := int64(v.Months), int64(v.Days)
	switch unit {
	case Epoch:
		const secondsPerYear = 365.25 * secondsPerDay
		seconds := months/12*secondsPerYear + (months%12*daysPerMonth+days)*secondsPerDay
		return Amount{Whole: seconds + v.Micros/MicrosPerSecond, Part: v.Micros % MicrosPerSecond, Per: MicrosPerSecond}
	case Day, Week:
		return Amount{Whole: days / int64(unitSizes[unit].Days)}
	case Month:
		return Amount{Whole: months % 12}
	case Quarter:
		if months < 0 {
			return Amount{Whole: months%12/3 - 1}
		}
		return Amount{Whole: months%12/3 + 1}
	case Year, Decade, Century, Millennium:
		return Amount{Whole: months / int64(unitSizes[unit].Months)}
	default:
		return ExtractClock(v.Micros, unit)
	}
}
