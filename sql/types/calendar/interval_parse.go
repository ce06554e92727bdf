package calendar

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// ParseInterval reads an interval in PostgreSQL's, SQL's or ISO 8601's form. A bare number counts
// the last of fields. env may be nil.
func ParseInterval(text string, fields Fields, env Env) (Interval, error) {
	v, err := parseWordyInterval(text, fields, settingOf(env, "IntervalStyle") == "sql_standard")
	if errors.Is(err, errSyntax) {
		v, err = parseISOInterval(text)
	}
	return v, inputError(err, "interval", text)
}

// intervalSum gathers the quantities of an interval.
type intervalSum struct {
	years, months, days, micros int64
	// overflow is set once a field has been out of its own range.
	overflow bool
}

// add takes whole+fraction of a unit. A fraction spills into the smaller fields, except that
// years are rounded to months.
func (s *intervalSum) add(whole int64, fraction float64, unit Unit) {
	size := unitSizes[unit]
	s.addTo(&s.years, whole, int64(size.Months/12))
	s.addTo(&s.months, whole, int64(size.Months%12))
	s.addTo(&s.days, whole, int64(size.Days))
	s.addTo(&s.micros, whole, size.Micros)
	if size.Months > 1 {
		s.addTo(&s.months, int64(math.RoundToEven(fraction*float64(size.Months))), 1)
		return
	}
	days, dayFraction := math.Modf(fraction * float64(size.Months*daysPerMonth+size.Days))
	s.addTo(&s.days, int64(days), 1)
	micros, rest := math.Modf(dayFraction*MicrosPerDay + fraction*float64(size.Micros))
	s.addTo(&s.micros, int64(micros+math.RoundToEven(rest)), 1)
}

func (s *intervalSum) addTo(field *int64, count, size int64) {
	product, fits := mulExact(count, size)
	sum, stillFits := addExact(*field, product)
	*field, s.overflow = sum, s.overflow || !fits || !stillFits || field != &s.micros && sum != int64(int32(sum))
}

func (s *intervalSum) negate() {
	for _, field := range []*int64{&s.years, &s.months, &s.days, &s.micros} {
		count := *field
		*field, s.overflow = 0, s.overflow || count == math.MinInt64
		s.addTo(field, -count, 1)
	}
}

func (s *intervalSum) interval() (Interval, error) {
	if s.overflow {
		return Interval{}, errField
	}
	return newInterval(s.years*12+s.months, s.days, s.micros)
}

// wordyInterval reads tokens from the right, so that a unit is known before its number.
type wordyInterval struct {
	intervalSum
	fields Fields
	// unit is that of the next number; named says that a word gave it and no number has used it.
	unit  Unit
	named bool
	seen  uint32
}

func parseWordyInterval(text string, fields Fields, sqlStandard bool) (Interval, error) {
	tokens, err := tokenize(text)
	if err != nil || len(tokens) == 0 {
		return Interval{}, errSyntax
	}
	if word := tokens[0].text; len(tokens) == 1 && strings.TrimLeft(word, "+-") == "infinity" {
		return infiniteInterval(int((&scanner{rest: word}).sign())), nil
	}
	ago := tokens[len(tokens)-1].text == "ago"
	if ago {
		tokens = tokens[:len(tokens)-1]
	}
	if sqlStandard {
		spreadLeadingMinus(tokens)
	}
	w := wordyInterval{fields: fields}
	if !ago {
		w.unit = fields.last()
	}
	for i := len(tokens) - 1; i >= 0; i-- {
		if err := w.token(tokens[i]); err != nil {
			return Interval{}, err
		}
	}
	if w.seen == 0 || w.named {
		return Interval{}, errSyntax
	}
	if ago {
		w.negate()
	}
	return w.interval()
}

// spreadLeadingMinus applies SQL's rule that a lone leading sign covers every field.
func spreadLeadingMinus(tokens []token) {
	if len(tokens) == 0 || tokens[0].text[0] != '-' {
		return
	}
	for _, t := range tokens[1:] {
		if t.kind == signedToken {
			return
		}
	}
	for i, t := range tokens[1:] {
		if t.kind != wordToken {
			tokens[i+1].text = "-" + t.text
		}
	}
}

func (w *wordyInterval) token(t token) error {
	if t.kind == wordToken {
		unit, known := unitNames[t.text]
		if !known || unit > Millennium || unit == Quarter || w.named {
			return errSyntax
		}
		w.unit, w.named = unit, true
		return nil
	}
	w.named = false
	s := scanner{rest: t.text}
	sign := s.sign()
	if strings.Contains(s.rest, ":") {
		return w.clock(sign, s.rest)
	}
	digits := s.while(isDigit)
	whole, err := strconv.ParseInt(t.text[:len(t.text)-len(s.rest)], 10, 64)
	if err != nil && digits != "" {
		return errField
	}
	if s.skip('-') { // years-months
		months, _ := s.number()
		if months > 11 {
			return errField
		}
		w.add(whole, 0, Year)
		whole, w.unit = sign*months, Month
	}
	fraction := s.fraction()
	w.add(whole, float64(sign)*fraction, w.unit)
	if s.rest != "" || w.unit == 0 {
		return errSyntax
	}
	unit := w.unit
	if unit == Hour {
		w.unit = Day
	}
	if unit == Second && fraction != 0 {
		return w.mark(1<<Second | 1<<Millisecond | 1<<Microsecond)
	}
	return w.mark(1 << unit)
}

func (w *wordyInterval) clock(sign int64, text string) error {
	if w.fields == MinuteField|SecondField && strings.Count(text, ":") == 1 {
		text = "0:" + text
	}
	hour, minute, micros, err := splitColons(text)
	if err != nil {
		return err
	}
	w.add(sign*hour, 0, Hour)
	w.add(sign*(minute*MicrosPerMinute+micros), 0, Microsecond)
	w.unit = Day
	return w.mark(1<<Hour | 1<<Minute | 1<<Second | 1<<Millisecond | 1<<Microsecond)
}

func (w *wordyInterval) mark(units uint32) error {
	if w.seen&units != 0 {
		return errSyntax
	}
	w.seen |= units
	return nil
}

// parseISOInterval reads P1Y2M3DT4H5M6S, P0001-02-03T04:05:06 or P00010203T040506.
func parseISOInterval(text string) (Interval, error) {
	body, ok := strings.CutPrefix(text, "P")
	if !ok || body == "" {
		return Interval{}, errSyntax
	}
	date, clock, _ := strings.Cut(body, "T")
	var sum intervalSum
	if !sum.addISO(date, "YMDW", []Unit{Year, Month, Day, Week}, '-', 8) ||
		!sum.addISO(clock, "HMS", []Unit{Hour, Minute, Second}, ':', 6) {
		return Interval{}, errSyntax
	}
	return sum.interval()
}

// addISO reads the date or the time half, whose units are told by letters or by position.
func (s *intervalSum) addISO(text, letters string, units []Unit, separator byte, packedLen int) bool {
	if len(text) == packedLen && strings.Trim(text, "0123456789") == "" {
		n := packedLen - 4
		text = text[:n] + string(separator) + text[n:n+2] + string(separator) + text[n+2:]
	}
	byPosition := !strings.ContainsAny(text, letters)
	in := scanner{rest: text}
	for position := 0; in.rest != ""; position++ {
		sign := in.sign()
		number, err := strconv.ParseFloat(in.while(digitOr(".eE")), 64)
		unit := strings.IndexByte(letters, in.peek())
		if byPosition && position < 3 && (in.rest == "" || in.peek() == separator) {
			unit = position
		}
		if err != nil || unit < 0 {
			return false
		}
		in.skip(in.peek())
		whole, fraction := math.Modf(float64(sign) * number)
		s.overflow = s.overflow || !fitsInt64(whole)
		s.add(int64(whole), fraction, units[unit])
	}
	return true
}
