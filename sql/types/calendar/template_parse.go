package calendar

import (
	"cmp"
	"math"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// ParseDate reads a date by the template.
func (t *Template) ParseDate(text string, env Env) (int64, error) {
	m, _, err := t.parse(text, env)
	if err != nil {
		return 0, err
	}
	if _, err := CheckDate(m.date); err != nil {
		return 0, textOutOfRange("date", text)
	}
	return m.date, nil
}

// ParseInstant reads a timestamp with time zone by the template.
func (t *Template) ParseInstant(text string, env Env) (int64, error) {
	m, digits, err := t.parse(text, env)
	if err != nil {
		return 0, err
	}
	instant, err := m.instant(env)
	return Round(instant, digits), err
}

// reading is the state of matching a text against a template.
type reading struct {
	scanner
	text string
	env  Env
	// values holds what was read, under the main keyword of each field.
	values map[string]int64
	// exact is the mode FX. Without it, white space around fields is skipped, and spare counts
	// the characters so skipped that no literal of the template has answered for.
	exact bool
	spare int
	// yearDigits and fractionDigits are how many digits of each the template asks for.
	yearDigits, fractionDigits int
	iso, gregorian             bool
	twelveHour                 bool
	named                      NamedZone
}

func newReading(text string, env Env) *reading {
	return &reading{scanner: scanner{rest: text}, text: text, env: env, values: map[string]int64{}, fractionDigits: 6}
}

func (t *Template) parse(text string, env Env) (m moment, fractionDigits int, err error) {
	r := newReading(text, env)
	for i := 0; i < len(t.items) && r.rest != "" && err == nil; i++ {
		it := &t.items[i]
		r.exact = r.exact || it.keyword == "FX"
		if it.keyword != "" || i == 0 {
			r.skipSpace()
		}
		if it.keyword == "" {
			r.literal(it)
			continue
		}
		err = r.field(it, t.isGreedy(i))
		r.spare = 0
		r.skipSpace()
	}
	if err == nil {
		m, err = r.moment()
	}
	return m, r.fractionDigits, inputError(err, "timestamp", text)
}

func (t *Template) isGreedy(i int) bool {
	return t.items[i].fill || t.items[i].ordinal != "" || !t.digitsAt(i+1)
}

// digitsAt reports whether an item stands for digits, so that a number before it has a fixed width.
func (t *Template) digitsAt(i int) bool {
	if i == len(t.items) {
		return false
	}
	it := t.items[i]
	return numberWidths[it.keyword]+fractionWidths[it.keyword] > 0 || it.text != "" && isDigit(it.text[0])
}

func (r *reading) skipSpace() {
	if !r.exact {
		r.spare += len(r.while(isSpace))
	}
}

func isSeparator(c byte) bool { return c != 0 && c < 0x7f && !isDigit(c) && !isLetter(c) }

func (r *reading) literal(it *item) {
	switch {
	case r.exact:
		r.character()
	case !it.quoted && it.text != "" && isSeparator(it.text[0]):
		r.spare--
		if isSeparator(r.peek()) {
			r.character()
			r.spare++
		}
	case r.spare > 0:
		r.spare--
	default:
		r.character()
	}
}

func badFormat(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidDatetimeFormat, format, args...)
}

func (r *reading) set(it *item, field string, value int64) error {
	if old := r.values[field]; old != 0 && old != value {
		return badFormat(`conflicting values for "%s" field in formatting string`, it.text)
	}
	r.values[field] = value
	switch it.keyword {
	case "IYYY", "IYY", "IY", "I", "IW", "ID", "IDDD":
		r.iso = true
	case "YYYY", "YYY", "YY", "Y", "Y,YYY", "MM", "MONTH", "MON", "RM", "DD", "DDD", "D", "WW", "W":
		r.gregorian = true
	}
	if r.iso && r.gregorian {
		return badFormat("invalid combination of date conventions").
			WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	return nil
}

// field reads one keyword. A greedy number takes all the digits that there are.
func (r *reading) field(it *item, greedy bool) error {
	switch it.keyword {
	case "FX":
		return nil
	case "MONTH", "MON":
		return r.name(it, "MM", 12, monthName)
	case "DAY", "DY":
		return r.name(it, "D", 7, dayName) // day 1 of the calendar was a Sunday
	case "RM":
		return r.name(it, "MM", 12, func(n int64) string { return romanMonths[n-1] })
	case "AM", "PM", "A.M.", "P.M.":
		return r.marker(it, "PM", "AM", "PM")
	case "AD", "BC", "A.D.", "B.C.":
		return r.marker(it, "BC", "AD", "BC")
	case "TZ", "OF", "TZH":
		return r.zone(it, greedy)
	case "Y,YYY":
		thousands, _ := r.number()
		r.skip(',')
		rest, err := r.integer(it, 3, false)
		r.yearDigits = 4
		if err != nil {
			return err
		}
		r.skipOrdinal(it)
		return r.set(it, "YYYY", thousands*1000+rest)
	}
	return r.numeric(it, greedy)
}

func (r *reading) numeric(it *item, greedy bool) error {
	before := len(r.rest)
	n, err := r.integer(it, numberWidths[it.keyword]+fractionWidths[it.keyword], greedy)
	if err != nil {
		return err
	}
	field, digits := it.keyword, before-len(r.rest)
	switch field {
	case "YYYY", "YYY", "YY", "Y", "IYYY", "IYY", "IY", "I":
		r.yearDigits = len(field)
		if len(field) < 4 && digits < 4 {
			n = nearestYear(n)
		}
		field = "YYYY"
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		unit := 6
		if field == "MS" {
			unit = 3
		} else if field != "US" {
			r.fractionDigits, field = fractionWidths[field], "US"
		}
		n *= powersOfTen[max(unit-digits, 0)]
	case "HH", "HH12":
		field, r.twelveHour = "HH24", true
	case "SSSSS":
		field = "SSSS"
	case "IDDD":
		field = "DDD"
	case "IW":
		field = "WW"
	case "ID":
		field, n = "D", n%7+1
	}
	r.skipOrdinal(it)
	return r.set(it, field, n)
}

func (r *reading) skipOrdinal(it *item) {
	for range it.ordinal {
		r.character()
	}
}

func (r *reading) integer(it *item, width int, greedy bool) (int64, error) {
	r.while(isSpace)
	window := r.rest
	if !greedy {
		if len(window) < width {
			return 0, badFormat(`source string too short for "%s" formatting field`, it.text)
		}
		window = window[:width]
	}
	s := scanner{rest: window}
	sign := s.sign()
	n, ok := s.number()
	switch {
	case !ok || !greedy && s.rest != "":
		return 0, badFormat(`invalid value "%.*s" for "%s"`, width, window, it.text).
			WithDetail("Value must be an integer.")
	case n > math.MaxInt32:
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, it.text)
	}
	r.rest = r.rest[len(window)-len(s.rest):]
	return sign * n, nil
}

// name reads the longest of the names numbered 1 to count.
func (r *reading) name(it *item, field string, count int64, nameOf func(int64) string) error {
	found, rest := int64(0), r.rest
	for n := int64(1); n <= count; n++ {
		name := nameOf(n)
		if it.keyword == "MON" || it.keyword == "DY" {
			name = name[:3]
		}
		if s := r.scanner; s.skipWord(name) && len(s.rest) < len(rest) {
			found, rest = n, s.rest
		}
	}
	if found == 0 {
		word, _, _ := strings.Cut(r.rest, " ")
		return badFormat(`invalid value "%s" for "%s"`, word, it.text).
			WithDetail("The given value did not match any of the allowed values for this field.")
	}
	r.rest = rest
	return r.set(it, field, found)
}

func (r *reading) marker(it *item, field string, markers ...string) error {
	return r.name(it, field, 2, func(n int64) string {
		marker := markers[n-1]
		if len(it.keyword) > 2 {
			return marker[:1] + "." + marker[1:] + "."
		}
		return marker
	})
}

func (r *reading) zone(it *item, greedy bool) error {
	if it.keyword == "TZ" && isLetter(r.peek()) {
		return r.abbreviation()
	}
	// A separator of the template may have taken the minus sign.
	if r.peek() == '-' || r.peek() != '+' && r.spare > 0 && strings.HasSuffix(r.text[:len(r.text)-len(r.rest)], "-") {
		r.values["west"] = 1
	}
	r.sign()
	hours, err := r.integer(it, 2, greedy)
	r.values["TZH"] = hours
	if err == nil && it.keyword != "TZH" && r.skip(':') {
		r.values["TZM"], err = r.integer(it, 2, greedy)
	}
	return err
}

// abbreviation takes the longest one that starts the text, since other letters may follow it directly.
func (r *reading) abbreviation() error {
	const maxLetters = 10
	letters := (&scanner{rest: r.rest}).while(isLetter)
	for length := min(len(letters), maxLetters); length > 0; length-- {
		if zone, ok := findAbbreviation(letters[:length], sessionZone(r.env)); ok {
			r.named, r.rest = zone, r.rest[length:]
			return nil
		}
	}
	return badFormat(`invalid value "%s" for "TZ"`, r.rest).WithDetail("Time zone abbreviation is not recognized.")
}

func (r *reading) moment() (m moment, err error) {
	if m.clock, err = r.clock(); err != nil {
		return m, err
	}
	if m.date, err = r.date(); err != nil {
		return m, err
	}
	m.zone = r.named
	hours, hasHours := r.values["TZH"]
	minutes, hasMinutes := r.values["TZM"]
	if hours < 0 || hours > 15 || minutes < 0 || minutes > 59 {
		return m, errDisplacement
	}
	m.offset, m.hasOffset = (1-2*r.values["west"])*(hours*MicrosPerHour+minutes*MicrosPerMinute), hasHours || hasMinutes
	return m, nil
}

// laterMarker is the value read for PM and BC; AM and AD give 1.
const laterMarker = 2

func (r *reading) clock() (int64, error) {
	v := r.values
	hour, minute := cmp.Or(v["HH24"], v["SSSS"]/3600), cmp.Or(v["MI"], v["SSSS"]/60%60)
	second, fraction := cmp.Or(v["SS"], v["SSSS"]%60), v["MS"]*1000+v["US"]
	if r.twelveHour || v["PM"] != 0 {
		if hour < 1 || hour > 12 {
			return 0, badFormat(`hour "%d" is invalid for the 12-hour clock`, hour).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		hour %= 12
		if v["PM"] == laterMarker {
			hour += 12
		}
	}
	clock, ok := clockOf(hour, minute, second*MicrosPerSecond+fraction)
	if !ok || clock >= MicrosPerDay || second > 59 || fraction < 0 || fraction >= MicrosPerSecond {
		return 0, errField
	}
	return clock, nil
}

func (r *reading) year() int64 {
	year, century := r.values["YYYY"], r.values["CC"]
	if century != 0 && r.yearDigits <= 2 {
		inCentury := int64(1)
		if year != 0 {
			inCentury = floorMod(year-1, 100) + 1
		}
		year = century / abs(century) * ((abs(century)-1)*100 + inCentury)
	}
	if r.values["BC"] == laterMarker {
		year = -year
	}
	if year < 0 {
		year++
	}
	return year
}

func (r *reading) date() (int64, error) {
	v := r.values
	year, month, day, dayOfYear := r.year(), v["MM"], v["DD"], v["DDD"]
	if v["W"] != 0 {
		day = v["W"]*7 - 6
	}
	if v["WW"] != 0 {
		dayOfYear = v["WW"]*7 - 6
		if r.iso && v["D"] != 0 {
			dayOfYear += (v["D"] + 5) % 7
		}
	}
	switch {
	case v["J"] != 0:
		return v["J"] - julianDays, nil
	case dayOfYear != 0 && (month <= 1 || day <= 1):
		if v["YYYY"] == 0 && v["CC"] == 0 {
			return 0, badFormat("cannot calculate day of year without year information")
		}
		if r.iso {
			return isoYearStart(year) + dayOfYear - 1, nil
		}
		if date := DateOf(year, 1, dayOfYear); dayOfYear > 0 && date < DateOf(year+1, 1, 1) {
			return date, nil
		}
	case month >= 0 && day >= 0 && isCalendarDay(year, max(month, 1), max(day, 1)):
		return DateOf(year, max(month, 1), max(day, 1)), nil
	}
	return 0, errField
}
