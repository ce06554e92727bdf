package calendar

import "strconv"

// AppendInterval prints an interval in the session's IntervalStyle. env may be nil.
func AppendInterval(dst []byte, v Interval, env Env) []byte {
	if sign := v.Infinite(); sign != 0 {
		return appendInfinity(dst, int64(sign))
	}
	p := intervalParts{years: int64(v.Months / 12), months: int64(v.Months % 12), days: int64(v.Days)}
	p.hours, p.minutes, p.micros = splitClock(v.Micros)
	switch settingOf(env, "IntervalStyle") {
	case "iso_8601":
		return p.appendISO(dst)
	case "sql_standard":
		return p.appendSQL(dst)
	case "postgres_verbose":
		return p.appendVerbose(dst)
	default:
		return p.appendPostgres(dst)
	}
}

// intervalParts is an interval as it is printed. The last three parts have one sign.
type intervalParts struct{ years, months, days, hours, minutes, micros int64 }

type quantity struct {
	count int64
	unit  string
}

// clockSign is negative, zero or positive as the time is.
func (p intervalParts) clockSign() int64 { return p.hours + p.minutes + p.micros }

func (p intervalParts) appendClock(dst []byte, hourWidth int) []byte {
	dst = append(appendPadded(dst, abs(p.hours), hourWidth), ':')
	dst = append(appendPadded(dst, abs(p.minutes), 2), ':')
	return appendSeconds(dst, abs(p.micros), 2)
}

func appendQuantity(dst []byte, count int64, unit string) []byte {
	dst = append(append(strconv.AppendInt(dst, count, 10), ' '), unit...)
	if count != 1 {
		dst = append(dst, 's')
	}
	return dst
}

func appendSign(dst []byte, n int64, showPlus bool) []byte {
	if n < 0 {
		return append(dst, '-')
	}
	if showPlus {
		return append(dst, '+')
	}
	return dst
}

// appendPostgres prints 1 year 2 mons -3 days +04:05:06.
func (p intervalParts) appendPostgres(dst []byte) []byte {
	start, afterNegative := len(dst), false
	for _, q := range [...]quantity{{p.years, "year"}, {p.months, "mon"}, {p.days, "day"}} {
		if q.count == 0 {
			continue
		}
		if afterNegative && q.count > 0 {
			dst = append(dst, '+')
		}
		dst, afterNegative = append(appendQuantity(dst, q.count, q.unit), ' '), q.count < 0
	}
	if p.clockSign() == 0 && len(dst) > start {
		return dst[:len(dst)-1]
	}
	return p.appendClock(appendSign(dst, p.clockSign(), afterNegative), 2)
}

// appendVerbose prints @ 1 year 2 mons -3 days 4 hours ago. The first part's sign becomes "ago".
func (p intervalParts) appendVerbose(dst []byte) []byte {
	if p == (intervalParts{}) {
		return append(dst, "@ 0"...)
	}
	dst = append(dst, '@')
	var sign int64
	for _, q := range [...]quantity{
		{p.years, "year"}, {p.months, "mon"}, {p.days, "day"}, {p.hours, "hour"}, {p.minutes, "min"}, {p.micros, "sec"},
	} {
		if q.count == 0 {
			continue
		}
		if sign == 0 {
			sign = q.count / abs(q.count)
		}
		dst = append(dst, ' ')
		if q.unit != "sec" {
			dst = appendQuantity(dst, sign*q.count, q.unit)
			continue
		}
		dst = append(appendSeconds(appendSign(dst, sign*q.count, false), abs(q.count), 1), " sec"...)
		if abs(q.count) != MicrosPerSecond {
			dst = append(dst, 's')
		}
	}
	if sign < 0 {
		dst = append(dst, " ago"...)
	}
	return dst
}

// appendISO prints P1Y2M-3DT4H5M6S.
func (p intervalParts) appendISO(dst []byte) []byte {
	if p == (intervalParts{}) {
		return append(dst, "PT0S"...)
	}
	dst = append(dst, 'P')
	for _, q := range [...]quantity{{p.years, "Y"}, {p.months, "M"}, {p.days, "D"}, {p.hours, "H"}, {p.minutes, "M"}} {
		if q.unit == "H" && p.clockSign() != 0 {
			dst = append(dst, 'T')
		}
		if q.count != 0 {
			dst = append(strconv.AppendInt(dst, q.count, 10), q.unit...)
		}
	}
	if p.micros != 0 {
		dst = append(appendSeconds(appendSign(dst, p.micros, false), abs(p.micros), 1), 'S')
	}
	return dst
}

// appendSQL prints 1-2 or 3 4:05:06; or +1-2 -3 +4:05:06 for what the standard cannot say.
func (p intervalParts) appendSQL(dst []byte) []byte {
	monthSign, clockSign := p.years+p.months, p.clockSign()
	appendMonths := func(dst []byte) []byte {
		return appendPadded(append(appendPadded(dst, abs(p.years), 1), '-'), abs(p.months), 1)
	}
	switch {
	case p == intervalParts{}:
		return append(dst, '0')
	case p.days == 0 && clockSign == 0:
		return appendMonths(appendSign(dst, monthSign, false))
	case monthSign != 0 || p.days*clockSign < 0:
		dst = append(appendMonths(appendSign(dst, monthSign, true)), ' ')
		dst = append(appendPadded(appendSign(dst, p.days, true), abs(p.days), 1), ' ')
		return p.appendClock(appendSign(dst, clockSign, true), 1)
	case p.days != 0:
		return p.appendClock(append(appendPadded(dst, p.days, 1), ' '), 1)
	default:
		return p.appendClock(appendSign(dst, clockSign, false), 1)
	}
}
