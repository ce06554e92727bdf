package calendar

import (
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// subject is a timestamp or an interval, in the fields that a template prints.
type subject struct {
	date, year, month, day, dayOfYear int64
	hour, minute, micros              int64
	isInterval                        bool
	// zone is nil unless the subject is an instant.
	zone            *Zone
	instant, offset int64
}

// FormatTimestamp prints a finite timestamp; or, given a zone, a finite instant.
func (t *Template) FormatTimestamp(dst []byte, timestamp int64, zone *Zone) ([]byte, error) {
	s := subject{zone: zone, instant: timestamp}
	if zone != nil {
		s.offset = zone.Offset(timestamp)
	}
	date, clock := Split(timestamp + s.offset)
	s.year, s.month, s.day = Civil(date)
	s.hour, s.minute, s.micros = splitClock(clock)
	s.date, s.dayOfYear = date, date-DateOf(s.year, 1, 0)
	return t.format(dst, &s)
}

// FormatInterval prints a finite interval.
func (t *Template) FormatInterval(dst []byte, v Interval) ([]byte, error) {
	s := subject{isInterval: true, year: int64(v.Months / 12), month: int64(v.Months % 12), day: int64(v.Days)}
	s.hour, s.minute, s.micros = splitClock(v.Micros)
	s.date, s.dayOfYear = DateOf(s.year, s.month, s.day), int64(v.Months)*daysPerMonth+s.day
	return t.format(dst, &s)
}

func (t *Template) format(dst []byte, s *subject) ([]byte, error) {
	for i := range t.items {
		it := &t.items[i]
		if it.keyword == "" {
			dst = append(dst, it.text...)
			continue
		}
		if s.isInterval && needsCalendar(it.keyword) {
			return nil, pgerr.New(pgerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		}
		if width, ok := numberWidths[it.keyword]; ok {
			dst = it.appendNumber(dst, s.number(it.keyword), width)
		} else if width, ok := fractionWidths[it.keyword]; ok {
			dst = appendPadded(dst, s.micros%MicrosPerSecond/powersOfTen[6-width], width)
		} else {
			dst = s.appendOther(dst, it)
		}
	}
	return dst, nil
}

func needsCalendar(keyword string) bool {
	switch keyword {
	case "A.D.", "B.C.", "AD", "BC", "MONTH", "MON", "DAY", "DY", "D", "ID", "TZ", "TZH", "TZM", "OF":
		return true
	}
	return false
}

func (s *subject) number(keyword string) int64 {
	switch keyword {
	case "YYYY":
		return s.shownYear(s.year)
	case "YYY", "YY", "Y":
		return s.shownYear(s.year) % powersOfTen[len(keyword)]
	case "MM":
		return s.month
	case "DD":
		return s.day
	case "DDD":
		return s.dayOfYear
	case "HH24":
		return s.hour
	case "HH", "HH12":
		if s.hour%12 == 0 {
			return 12
		}
		return s.hour % 12
	case "MI":
		return s.minute
	case "SS":
		return s.micros / MicrosPerSecond
	case "SSSS", "SSSSS":
		return s.hour*3600 + s.minute*60 + s.micros/MicrosPerSecond
	case "TZM":
		return abs(s.offset) % MicrosPerHour / MicrosPerMinute
	default:
		return s.calendarNumber(keyword)
	}
}

func (s *subject) calendarNumber(keyword string) int64 {
	isoYear, week := isoWeek(s.date)
	switch keyword {
	case "CC":
		if s.isInterval {
			return s.year / 100
		}
		return ExtractDate(s.date, Century)
	case "Q":
		return (s.month-1)/3 + 1
	case "WW":
		return (s.dayOfYear-1)/7 + 1
	case "W":
		return (s.day-1)/7 + 1
	case "D":
		return weekday(s.date) + 1
	case "J":
		return s.date + julianDays
	case "ID":
		return isoWeekday(s.date)
	case "IW":
		return week
	case "IDDD":
		return s.date - isoYearStart(isoYear) + 1
	case "IYYY":
		return s.shownYear(isoYear)
	default:
		return s.shownYear(isoYear) % powersOfTen[len(keyword)]
	}
}

func (s *subject) shownYear(year int64) int64 {
	if s.isInterval {
		return year
	}
	return yearOfEra(year)
}

func (s *subject) appendOther(dst []byte, it *item) []byte {
	switch it.keyword {
	case "MONTH":
		return it.appendName(dst, monthName(s.month), 9)
	case "MON":
		return it.appendName(dst, monthName(s.month)[:3], 0)
	case "DAY":
		return it.appendName(dst, dayName(s.date), 9)
	case "DY":
		return it.appendName(dst, dayName(s.date)[:3], 0)
	case "RM":
		if s.year == 0 && s.month == 0 {
			return dst
		}
		if s.isInterval && s.year*12+s.month < 0 { // counted back from December
			return it.appendName(dst, romanMonths[floorMod(s.month, 12)], 4)
		}
		return it.appendName(dst, romanMonths[floorMod(s.month-1, 12)], 4)
	case "AM", "PM", "A.M.", "P.M.":
		return it.appendMarker(dst, s.hour%24 >= 12, "PM", "AM")
	case "AD", "BC", "A.D.", "B.C.":
		return it.appendMarker(dst, s.year <= 0, "BC", "AD")
	case "Y,YYY":
		year := s.shownYear(s.year)
		dst = appendPadded(append(appendPadded(dst, year/1000, 1), ','), year%1000, 3)
		return it.appendOrdinal(dst, year)
	case "TZ":
		if s.zone != nil {
			return it.appendName(dst, s.zone.abbreviation(s.instant), 0)
		}
	case "TZH", "OF":
		dst = it.appendNumber(appendSign(dst, s.offset, true), abs(s.offset)/MicrosPerHour, 2)
		if minutes := s.number("TZM"); minutes != 0 && it.keyword == "OF" {
			return appendPadded(append(dst, ':'), minutes, 2)
		}
	}
	return dst
}

func (it *item) appendNumber(dst []byte, n int64, width int) []byte {
	if it.fill || n < 0 && it.keyword == "DD" {
		width = 1
	}
	return it.appendOrdinal(appendPadded(dst, n, width), n)
}

func (it *item) appendOrdinal(dst []byte, n int64) []byte {
	if it.ordinal == "" {
		return dst
	}
	suffix := "th"
	if last := abs(n) % 10; last >= 1 && last <= 3 && abs(n)/10%10 != 1 {
		suffix = [...]string{"st", "nd", "rd"}[last-1]
	}
	if it.ordinal == "TH" {
		suffix = strings.ToUpper(suffix)
	}
	return append(dst, suffix...)
}

// appendName prints a name in the case that the keyword was written in.
func (it *item) appendName(dst []byte, name string, width int) []byte {
	if it.text == it.keyword {
		name = strings.ToUpper(name)
	} else if it.text[0] >= 'a' {
		name = strings.ToLower(name)
	}
	dst = append(dst, name...)
	for n := len(name); n < width && !it.fill; n++ {
		dst = append(dst, ' ')
	}
	return dst
}

// appendMarker prints one of two pairs of letters, with full stops if the keyword has them.
func (it *item) appendMarker(dst []byte, first bool, marker, otherwise string) []byte {
	if !first {
		marker = otherwise
	}
	if len(it.keyword) > 2 {
		marker = marker[:1] + "." + marker[1:] + "."
	}
	return it.appendName(dst, marker, 0)
}
