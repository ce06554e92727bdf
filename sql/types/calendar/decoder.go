package calendar

import (
	"math"
	"strconv"
	"strings"
)

// parts is a set of the things that a text may give, each at most once.
type parts uint16

const (
	hasYear parts = 1 << iota
	hasMonth
	hasDay
	hasClock
	hasZone
	hasMeridiem
	hasEra
	hasWeekday
	hasSummer
	hasDate = hasYear | hasMonth | hasDay
)

// decoder reads the many spellings of a date and time, by the rules in the appendix "Date/Time
// Input Interpretation" of PostgreSQL's manual.
type decoder struct {
	env      Env
	timeOnly bool

	moment
	seen                            parts
	year, month, day, dayOfYear     int64
	hour, minute, micros            int64
	shortYear, namedMonth, bc, isPM bool
	// absolute says that moment.date is set, in place of the year, month and day.
	absolute bool
	// label is a word that governs the next token: t before a time, j before a Julian day.
	label string
	// abbreviated says that the zone is an abbreviation, and not a name or a rule.
	abbreviated bool
	// addsHour says that the word DST moves the zone's offset on.
	addsHour bool
}

func (d *decoder) decode(text string) (moment, error) {
	tokens, err := tokenize(text)
	if err != nil {
		return moment{}, err
	}
	for i, t := range tokens {
		// A time may have a date only at its front.
		if d.timeOnly && t.kind == dateToken && (i > 0 || len(tokens) == 1) {
			err = d.packedClockOrZone(t.text)
		} else {
			err = d.token(t)
		}
		if err != nil {
			return moment{}, err
		}
	}
	err = d.finish()
	return d.moment, err
}

func (d *decoder) mark(p parts) error {
	if d.seen&p != 0 {
		return errSyntax
	}
	d.seen |= p
	return nil
}

func (d *decoder) token(t token) error {
	label := d.label
	d.label = ""
	switch {
	case label == "j":
		return d.julianDay(t)
	case label == "t" && t.kind != clockToken:
		return d.packedClock(t.text)
	}
	switch t.kind {
	case clockToken:
		return d.colonClock(t.text)
	case signedToken:
		return d.zoneOffset(t.text)
	case wordToken:
		return d.word(t.text)
	case numberToken:
		return d.number(t.text)
	}
	if d.seen&(hasMonth|hasDay) != hasMonth|hasDay {
		return d.separatedDate(t.text)
	}
	return d.packedClockOrZone(t.text)
}

func (d *decoder) zoneOffset(text string) (err error) {
	if d.offset, err = parseOffset(text); err != nil {
		return err
	}
	d.hasOffset = true
	return d.mark(hasZone)
}

func (d *decoder) packedClockOrZone(text string) (err error) {
	if isDigit(text[0]) {
		return d.packedClock(text)
	}
	if d.zone, err = FindZone(text, sessionZone(d.env)); err != nil {
		return err
	}
	return d.mark(hasZone)
}

func (d *decoder) julianDay(t token) error {
	s := scanner{rest: t.text}
	day, ok := s.number()
	if !ok {
		return errSyntax
	}
	d.date, d.absolute = day-julianDays, true
	given := hasDate
	if s.peek() == '.' {
		d.hour, d.minute, d.micros = splitClock(int64(s.fraction() * MicrosPerDay))
		given |= hasClock
	}
	if err := d.mark(given); err != nil || s.rest == "" {
		return err
	}
	return d.zoneOffset(s.rest)
}

// colonClock reads H:M, H:M:S[.F] or M:S.F.
func (d *decoder) colonClock(text string) (err error) {
	if d.hour, d.minute, d.micros, err = splitColons(text); err != nil {
		return err
	}
	return d.mark(hasClock)
}

func splitColons(text string) (hour, minute, micros int64, err error) {
	s := scanner{rest: text}
	hour, _ = strconv.ParseInt(s.while(isDigit), 10, 64) // too many saturate, and are refused below
	s.skip(':')
	minute, _ = s.number()
	var second int64
	if s.peek() == '.' {
		hour, minute, second = 0, hour, minute
	} else if s.skip(':') {
		second, _ = s.number()
	}
	micros = second*MicrosPerSecond + s.fractionMicros()
	if s.rest != "" {
		return 0, 0, 0, errSyntax
	}
	if hour > math.MaxInt64/MicrosPerHour || minute > 59 || second > 60 {
		return 0, 0, 0, errField
	}
	return hour, minute, micros, nil
}

// packedClock reads HHMM or HHMMSS[.F], and an offset joined to it.
func (d *decoder) packedClock(text string) error {
	s := scanner{rest: text}
	digits := s.while(isDigit)
	if len(digits) != 4 && len(digits) != 6 {
		return errSyntax
	}
	d.hour, d.minute, d.micros = twoDigits(digits), twoDigits(digits[2:]), s.fractionMicros()
	if len(digits) == 6 {
		d.micros += twoDigits(digits[4:]) * MicrosPerSecond
	}
	if err := d.mark(hasClock); err != nil || s.rest == "" {
		return err
	}
	return d.zoneOffset(s.rest)
}

func (d *decoder) number(text string) error {
	digits, _, hasPoint := strings.Cut(text, ".")
	switch {
	case d.timeOnly:
		return d.packedClock(text)
	case hasPoint && d.seen&hasDate == 0:
		return d.separatedDate(text)
	case hasPoint || d.seen&hasDate == hasDate:
		return d.packedClock(text)
	case len(digits) >= 6 && (d.seen&hasDate == 0 || d.seen&hasClock == 0):
		n := len(digits)
		d.year, _ = (&scanner{rest: digits[:n-4]}).number()
		d.month, d.day, d.shortYear = twoDigits(digits[n-4:]), twoDigits(digits[n-2:]), n == 6
		return d.mark(hasDate)
	default:
		return d.dateNumber(digits)
	}
}

// separatedDate reads a whole date whose parts are joined by punctuation. A month's name goes
// first, since it settles what the numbers mean.
func (d *decoder) separatedDate(text string) error {
	var numbers []string
	for s := (scanner{rest: text}); s.rest != ""; {
		if digits := s.while(isDigit); digits != "" {
			numbers = append(numbers, digits)
		} else if word := s.while(isLetter); word == "" {
			s.skip(s.peek())
		} else if d.month, d.namedMonth = monthNumber(word), true; d.month == 0 || d.mark(hasMonth) != nil {
			return errSyntax
		}
	}
	for _, digits := range numbers {
		if err := d.dateNumber(digits); err != nil {
			return err
		}
	}
	if d.seen&^hasZone != hasDate {
		return errSyntax
	}
	return nil
}

// dateNumber takes a number as the year, month or day, going by its length and what came before.
func (d *decoder) dateNumber(digits string) error {
	n, _ := (&scanner{rest: digits}).number()
	if n > math.MaxInt32 {
		return errField
	}
	long := len(digits) > 2
	if d.seen&hasDate == hasYear && len(digits) == 3 && n >= 1 && n <= 366 {
		d.month, d.day, d.dayOfYear = 1, 1, n
		return d.mark(hasMonth | hasDay)
	}
	if d.seen&hasDate == hasYear|hasMonth && d.namedMonth && long && d.shortYear {
		d.year, d.day, d.shortYear = n, d.year, false // as in 08-Jan-1999 when years come first
		return d.mark(hasDay)
	}
	part := d.nextDatePart(long)
	switch part {
	case hasYear:
		d.year, d.shortYear = n, !long
	case hasMonth:
		d.month = n
	default:
		d.day = n
	}
	return d.mark(part)
}

func (d *decoder) nextDatePart(long bool) parts {
	order := settingOf(d.env, "DateStyle")
	yearFirst := long || strings.HasSuffix(order, "YMD")
	switch d.seen & hasDate {
	case 0:
		if yearFirst {
			return hasYear
		}
		if strings.HasSuffix(order, "DMY") {
			return hasDay
		}
		return hasMonth
	case hasMonth:
		if d.namedMonth && yearFirst {
			return hasYear
		}
		return hasDay
	case hasYear, hasDay:
		return hasMonth
	case hasMonth | hasDay:
		return hasYear
	default:
		return hasDay
	}
}

func (d *decoder) word(word string) error {
	switch word {
	case "at", "on":
		return nil
	case "t":
		d.label = word
		return nil
	case "j", "jd", "julian":
		d.label = "j"
		return nil
	case "am", "pm":
		d.isPM = word == "pm"
		return d.mark(hasMeridiem)
	case "ad", "bc":
		d.bc = word == "bc"
		return d.mark(hasEra)
	case "dst":
		d.addsHour = true
		return d.mark(hasSummer)
	case "allballs":
		d.hasOffset = true
		return d.mark(hasClock | hasZone)
	case "now", "today", "tomorrow", "yesterday", "epoch", "infinity", "+infinity", "-infinity":
		return d.specialWord(word)
	}
	if month := monthNumber(word); month != 0 && !d.timeOnly {
		return d.monthWord(month)
	}
	if isDayName(word) && !d.timeOnly {
		return d.mark(hasWeekday)
	}
	return d.zoneWord(word)
}

func (d *decoder) zoneWord(word string) error {
	d.zone, d.abbreviated = findAbbreviation(word, sessionZone(d.env))
	if !d.abbreviated {
		location, ok := zoneByName(word)
		if !ok {
			return errSyntax
		}
		d.zone = NamedZone{Location: location}
	}
	if d.zone.fixed && d.zone.history[0].summer {
		return d.mark(hasZone | hasSummer)
	}
	return d.mark(hasZone)
}

func (d *decoder) monthWord(month int64) error {
	// A number before the name was taken for the month, and is the day.
	if d.seen&(hasMonth|hasDay) == hasMonth && !d.namedMonth && d.month >= 1 && d.month <= 31 {
		d.day, d.seen = d.month, d.seen&^hasMonth|hasDay
	}
	d.month, d.namedMonth = month, true
	return d.mark(hasMonth)
}

func (d *decoder) specialWord(word string) error {
	if d.timeOnly && word != "now" {
		return errSyntax
	}
	d.absolute = true
	switch word {
	case "epoch":
		d.date, d.hasOffset = -unixDays, true
	case "infinity", "+infinity":
		d.date = Infinity
	case "-infinity":
		d.date = NegativeInfinity
	default:
		now := FromTime(d.env.Now())
		offset := In(d.env.Zone()).Offset(now)
		date, clock := Split(now + offset)
		d.date = date + map[string]int64{"yesterday": -1, "tomorrow": 1}[word]
		if word != "now" {
			return d.mark(hasDate)
		}
		d.hour, d.minute, d.micros = splitClock(clock)
		d.offset, d.hasOffset = offset, true
	}
	return d.mark(hasDate | hasClock | hasZone)
}

func (d *decoder) finish() error {
	if d.label != "" {
		return errSyntax
	}
	if err := d.finishDate(); err != nil {
		return err
	}
	if d.seen&hasMeridiem != 0 {
		if d.hour > 12 {
			return errField
		}
		d.hour %= 12
		if d.isPM {
			d.hour += 12
		}
	}
	var ok bool
	if d.clock, ok = clockOf(d.hour, d.minute, d.micros); !ok {
		return errField
	}
	if d.timeOnly && d.seen&hasClock == 0 || !d.timeOnly && d.seen&hasDate != hasDate {
		return errSyntax
	}
	return d.finishZone()
}

func (d *decoder) finishZone() error {
	named := d.zone.Location != nil && !d.abbreviated
	switch {
	case d.timeOnly && named && d.seen&hasDate != hasDate && !d.zone.neverChanged():
		return errSyntax
	case !d.addsHour:
	case d.hasOffset:
		d.offset += MicrosPerHour
	case d.zone.fixed:
		d.offset, d.hasOffset = d.zone.history[0].offset+MicrosPerHour, true
	default:
		return errSyntax
	}
	return nil
}

func (d *decoder) finishDate() error {
	switch {
	case d.absolute:
		return nil
	case d.seen&hasYear == 0:
	case d.year == 0 && (d.bc || !d.shortYear):
		return errField
	case d.bc:
		d.year = 1 - d.year
	case d.shortYear:
		d.year = nearestYear(d.year)
	}
	if d.seen&hasMonth != 0 && (d.month < 1 || d.month > 12) || d.seen&hasDay != 0 && (d.day < 1 || d.day > 31) {
		return errMonthOrDay
	}
	if d.seen&hasDate != hasDate {
		return nil
	}
	if !isCalendarDay(d.year, d.month, d.day) {
		return errField
	}
	d.date = DateOf(d.year, d.month, max(d.day, d.dayOfYear))
	return nil
}

// nearestYear completes a year of fewer than four digits to the one nearest 2020.
func nearestYear(year int64) int64 {
	switch {
	case year < 70, year >= 100 && year < 520:
		return year + 2000
	case year < 100:
		return year + 1900
	case year < 1000:
		return year + 1000
	}
	return year
}
