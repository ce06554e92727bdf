package calendar

import (
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// moment is what a text says about a point in time.
type moment struct {
	// date may be infinite.
	date, clock int64
	// The text gave an offset in microseconds east of UTC, a zone, or neither.
	offset    int64
	hasOffset bool
	zone      NamedZone
}

// ParseDate reads a date. A time after it is checked and dropped.
func ParseDate(text string, env Env) (int64, error) {
	m, err := parseMoment(text, "date", env)
	if err != nil || !IsFinite(m.date) {
		return m.date, err
	}
	if _, err := CheckDate(m.date); err != nil {
		return 0, textOutOfRange("date", text)
	}
	return m.date, nil
}

// ParseTime reads a time. A date or zone with it is checked and dropped.
func ParseTime(text string, env Env) (int64, error) {
	d := decoder{env: env, timeOnly: true}
	m, err := d.decode(text)
	return m.clock, inputError(err, "time", text)
}

// ParseZonedTime reads a time with time zone, and gives its offset in microseconds east of UTC. A zone has the
// offset of the date in the text, or else of today.
func ParseZonedTime(text string, env Env) (clock, offset int64, err error) {
	d := decoder{env: env, timeOnly: true}
	m, err := d.decode(text)
	if err != nil {
		return 0, 0, inputError(err, "time with time zone", text)
	}
	if d.seen&hasDate != hasDate {
		m.date = today(env)
	}
	offset, err = m.offsetInForce(env)
	return m.clock, offset, err
}

// OffsetToday is the offset of the session's zone when its clock shows a time today.
func OffsetToday(clock int64, env Env) (int64, error) {
	return moment{date: today(env), clock: clock}.offsetInForce(env)
}

func today(env Env) int64 { return DatePart(In(env.Zone()).Local(FromTime(env.Now()))) }

func (m moment) offsetInForce(env Env) (int64, error) {
	if m.hasOffset {
		return m.offset, nil
	}
	instant, err := m.instant(env)
	return m.date*MicrosPerDay + m.clock - instant, err
}

// ParseTimestamp reads a timestamp without time zone. A zone in the text is checked and dropped.
func ParseTimestamp(text string, env Env) (int64, error) {
	m, err := parseMoment(text, "timestamp", env)
	if err != nil {
		return 0, err
	}
	timestamp, err := Join(m.date, m.clock)
	if err != nil {
		return 0, textOutOfRange("timestamp", text)
	}
	return timestamp, nil
}

// ParseInstant reads a timestamp with time zone, in the session's zone unless the text names one.
func ParseInstant(text string, env Env) (int64, error) {
	m, err := parseMoment(text, "timestamp with time zone", env)
	if err != nil {
		return 0, err
	}
	instant, err := m.instant(env)
	if err != nil {
		return 0, textOutOfRange("timestamp", text)
	}
	return instant, nil
}

func (m moment) instant(env Env) (int64, error) {
	if !IsFinite(m.date) {
		return m.date, nil
	}
	// The local day may lie just outside the range while the instant is within it.
	if m.date < firstDate-1 || m.date > endTimestampDate {
		return 0, outOfRange("timestamp")
	}
	local := m.date*MicrosPerDay + m.clock
	switch {
	case m.hasOffset:
		return CheckTimestamp(local - m.offset)
	case m.zone.Location != nil:
		return m.zone.Instant(local)
	default:
		return In(env.Zone()).Instant(local)
	}
}

func textOutOfRange(what, text string) error {
	return pgerr.New(pgerr.DatetimeFieldOverflow, `%s out of range: "%s"`, what, text)
}

func parseMoment(text, typeName string, env Env) (moment, error) {
	if m, ok := parseISO(text); ok {
		return m, nil
	}
	d := decoder{env: env}
	m, err := d.decode(text)
	return m, inputError(err, typeName, text)
}

// parseISO is the fast path, for a valid YYYY-MM-DD[ HH:MM:SS[.F][offset]]. It leaves all else,
// and every error, to the decoder.
func parseISO(text string) (m moment, ok bool) {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return m, false
	}
	century, year, month, day := twoDigits(text), twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	if century < 1 || year < 0 || !isCalendarDay(century*100+year, month, day) {
		return m, false
	}
	m.date = DateOf(century*100+year, month, day)
	if len(text) < 19 || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return m, len(text) == 10
	}
	s := scanner{rest: text[19:]}
	m.clock, ok = clockOf(twoDigits(text[11:]), twoDigits(text[14:]),
		twoDigits(text[17:])*MicrosPerSecond+s.fractionMicros())
	if !ok || s.rest == "" {
		return m, ok
	}
	m.hasOffset = true
	if s.rest == "Z" {
		return m, true
	}
	offset, err := parseOffset(s.rest)
	m.offset = offset
	return m, err == nil
}

// twoDigits is negative unless the text starts with two digits.
func twoDigits(text string) int64 {
	if !isDigit(text[0]) || !isDigit(text[1]) {
		return -1
	}
	return int64(text[0]-'0')*10 + int64(text[1]-'0')
}

// parseOffset reads +H, +HHMM or +HH:MM[:SS] as microseconds east of UTC.
func parseOffset(text string) (int64, error) {
	if strings.HasSuffix(text, ":") {
		text += "0"
	}
	s := scanner{rest: text}
	if c := s.peek(); c != '+' && c != '-' {
		return 0, errSyntax
	}
	sign := s.sign()
	seconds, ok := s.colonSeconds()
	if digits := len(text) - len(s.rest) - 1; digits > 2 && !strings.Contains(text, ":") {
		hours, minutes := seconds/3600/100, seconds/3600%100
		seconds, ok = hours*3600+minutes*60, minutes < 60
	}
	if !ok || seconds >= 16*3600 {
		return 0, errDisplacement
	}
	if s.rest != "" {
		return 0, errSyntax
	}
	return sign * seconds * MicrosPerSecond, nil
}
