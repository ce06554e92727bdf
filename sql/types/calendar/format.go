package calendar

import (
	"strconv"
	"strings"
	"time"
)

// Style is the output part of the DateStyle setting.
type Style uint8

// The styles. JSON is ISO 8601 to the letter, as to_json writes it; no setting selects it.
const (
	ISO Style = iota
	JSON
	sqlMonthFirst
	sqlDayFirst
	postgresMonthFirst
	postgresDayFirst
	german
)

// StyleOf reads the session's DateStyle.
func StyleOf(env Env) Style {
	setting := settingOf(env, "DateStyle")
	var style Style
	switch {
	case strings.HasPrefix(setting, "German"):
		return german
	case strings.HasPrefix(setting, "SQL"):
		style = sqlMonthFirst
	case strings.HasPrefix(setting, "Postgres"):
		style = postgresMonthFirst
	default:
		return ISO
	}
	if strings.HasSuffix(setting, "DMY") {
		style++
	}
	return style
}

// settingOf gives "" for the default, which a nil Env stands for.
func settingOf(env Env, name string) string {
	if env == nil {
		return ""
	}
	setting, _ := env.Setting(name)
	return setting
}

// AppendDate prints a date.
func AppendDate(dst []byte, date int64, style Style) []byte {
	if !IsFinite(date) {
		return appendInfinity(dst, date)
	}
	return appendEra(appendDay(dst, date, style), date)
}

// AppendTime prints a time.
func AppendTime(dst []byte, clock int64) []byte {
	hour, minute, micros := splitClock(clock)
	dst = append(appendPair(dst, hour), ':')
	dst = append(appendPair(dst, minute), ':')
	return appendSeconds(dst, micros, 2)
}

// AppendZonedTime prints a time with time zone.
func AppendZonedTime(dst []byte, clock, offset int64) []byte {
	return appendOffset(AppendTime(dst, clock), offset/MicrosPerSecond, false)
}

// AppendTimestamp prints a timestamp without time zone.
func AppendTimestamp(dst []byte, timestamp int64, style Style) []byte {
	if !IsFinite(timestamp) {
		return appendInfinity(dst, timestamp)
	}
	return appendEra(appendDayAndTime(dst, timestamp, style), DatePart(timestamp))
}

// AppendInstant prints a timestamp with time zone.
func AppendInstant(dst []byte, instant int64, location *time.Location, style Style) []byte {
	if !IsFinite(instant) {
		return appendInfinity(dst, instant)
	}
	name, seconds := "UTC", 0
	if location != time.UTC {
		name, seconds = ToTime(instant).In(location).Zone()
	}
	local := instant + int64(seconds)*MicrosPerSecond
	dst = appendDayAndTime(dst, local, style)
	if style == ISO || style == JSON {
		dst = appendOffset(dst, int64(seconds), style == JSON)
	} else {
		dst = append(append(dst, ' '), name...)
	}
	return appendEra(dst, DatePart(local))
}

func appendInfinity(dst []byte, sign int64) []byte {
	if sign < 0 {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendEra(dst []byte, date int64) []byte {
	const firstDayAD = -730119
	if date < firstDayAD {
		return append(dst, " BC"...)
	}
	return dst
}

// yearOfEra counts years before 1 AD backwards from 1.
func yearOfEra(year int64) int64 { return max(year, 1-year) }

func appendDay(dst []byte, date int64, style Style) []byte {
	year, month, day := Civil(date)
	if style == ISO || style == JSON {
		dst = append(appendPadded(dst, yearOfEra(year), 4), '-')
		return appendPair(append(appendPair(dst, month), '-'), day)
	}
	first, second, separator := day, month, byte('.')
	if style == sqlMonthFirst || style == postgresMonthFirst {
		first, second = month, day
	}
	switch style {
	case sqlMonthFirst, sqlDayFirst:
		separator = '/'
	case postgresMonthFirst, postgresDayFirst:
		separator = '-'
	}
	dst = append(appendPadded(dst, first, 2), separator)
	dst = append(appendPadded(dst, second, 2), separator)
	return appendPadded(dst, yearOfEra(year), 4)
}

func appendDayAndTime(dst []byte, timestamp int64, style Style) []byte {
	date, clock := Split(timestamp)
	switch style {
	case JSON:
		return AppendTime(append(appendDay(dst, date, style), 'T'), clock)
	case postgresMonthFirst, postgresDayFirst:
		year, month, day := Civil(date)
		first, second := monthName(month)[:3], string(appendPadded(nil, day, 2))
		if style == postgresDayFirst {
			first, second = second, first
		}
		dst = AppendTime(append(dst, dayName(date)[:3]+" "+first+" "+second+" "...), clock)
		return appendPadded(append(dst, ' '), yearOfEra(year), 4)
	default:
		return AppendTime(append(appendDay(dst, date, style), ' '), clock)
	}
}

func monthName(month int64) string { return time.Month(month).String() }
func dayName(date int64) string    { return time.Weekday(weekday(date)).String() }

// appendOffset prints an offset from UTC, leaving off minutes and seconds that are zero.
func appendOffset(dst []byte, secondsEast int64, alwaysMinutes bool) []byte {
	sign, seconds := byte('+'), abs(secondsEast)
	if secondsEast < 0 {
		sign = '-'
	}
	dst = appendPadded(append(dst, sign), seconds/3600, 2)
	if alwaysMinutes || seconds%3600 != 0 {
		dst = appendPadded(append(dst, ':'), seconds/60%60, 2)
	}
	if seconds%60 != 0 {
		dst = appendPadded(append(dst, ':'), seconds%60, 2)
	}
	return dst
}

// appendSeconds prints seconds that are not negative, with as much of their fraction as matters.
func appendSeconds(dst []byte, micros int64, width int) []byte {
	dst = appendPadded(dst, micros/MicrosPerSecond, width)
	fraction, digits := micros%MicrosPerSecond, 6
	if fraction == 0 {
		return dst
	}
	for fraction%10 == 0 {
		fraction, digits = fraction/10, digits-1
	}
	return appendPadded(append(dst, '.'), fraction, digits)
}

// appendPair prints a number from 0 to 99 as two digits.
func appendPair(dst []byte, n int64) []byte { return append(dst, '0'+byte(n)/10, '0'+byte(n)%10) }

// appendPadded prints at least width digits, up to six.
func appendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	if width == 2 && n < 100 {
		return appendPair(dst, n)
	}
	if width == 4 && n < 10_000 {
		return appendPair(appendPair(dst, n/100), n%100)
	}
	for ; width > 1 && n < powersOfTen[width-1]; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}
