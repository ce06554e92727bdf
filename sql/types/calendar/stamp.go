package calendar

import "cmp"

// Shape tells a date, a time and a timestamp apart, the last two with or without a zone.
type Shape struct{ HasDate, HasClock, HasZone bool }

// TypeName is that of the SQL type.
func (s Shape) TypeName() string {
	name := "time"
	switch {
	case !s.HasClock:
		return "date"
	case s.HasDate:
		name = "timestamp"
	}
	if s.HasZone {
		return name + " with time zone"
	}
	return name + " without time zone"
}

// ConvertsTo reports whether SQL has a cast to another shape.
func (s Shape) ConvertsTo(to Shape) bool {
	if to.HasDate {
		return s.HasDate
	}
	return s.HasClock && (s.HasZone || !s.HasDate || !to.HasZone)
}

// Stamp is a value of any Shape, as a text has given it: it keeps the offset that was written.
type Stamp struct {
	Shape
	// Date and Clock are local, and Offset is in microseconds east of UTC. What the shape lacks is zero.
	Date, Clock, Offset int64
}

// At sets the date and the clock to a local timestamp, which may be infinite.
func (s Stamp) At(local int64) Stamp {
	if s.Date, s.Clock = local, 0; IsFinite(local) {
		s.Date, s.Clock = Split(local)
	}
	return s
}

// isTimestamp is false for infinity, and for a date too late to count in microseconds.
func (s Stamp) isTimestamp() bool { return s.Date >= firstDate-1 && s.Date <= endTimestampDate }

func (s Stamp) local() int64 {
	if !IsFinite(s.Date) {
		return s.Date
	}
	return s.Date*MicrosPerDay + s.Clock
}

// Instant is that of a timestamp with a zone.
func (s Stamp) Instant() int64 { return s.local() - s.Offset }

// Check refuses a value that is out of its SQL type's range.
func (s Stamp) Check() (err error) {
	switch {
	case !s.HasClock:
		_, err = CheckDate(s.Date)
	case !s.isTimestamp():
		err = outOfRange("timestamp")
	default:
		_, err = CheckTimestamp(s.Instant())
	}
	return err
}

// Convert is SQL's cast, by the session's zone, to a shape that the stamp ConvertsTo.
func (s Stamp) Convert(to Shape, env Env) Stamp {
	zone := In(env.Zone())
	switch {
	case s.Shape == to || !s.isTimestamp():
	case s.HasZone && s.HasDate:
		instant := s.Instant()
		s = s.At(zone.Local(instant))
		s.Offset = zone.Offset(instant)
	case to.HasZone && s.HasDate:
		s.Offset = zone.offsetOfLocal(s.local())
	case to.HasZone:
		s.Offset = zone.offsetOfLocal(DatePart(zone.Local(FromTime(env.Now())))*MicrosPerDay + s.Clock)
	}
	return s.cut(to)
}

func (s Stamp) cut(to Shape) Stamp {
	if s.Shape = to; !to.HasDate {
		s.Date = 0
	}
	if !to.HasClock {
		s.Clock = 0
	}
	if !to.HasZone {
		s.Offset = 0
	}
	return s
}

// Round keeps so many digits of the seconds.
func (s Stamp) Round(digits int) Stamp {
	if !s.HasDate {
		s.Clock = Round(s.Clock, digits)
	} else if s.isTimestamp() {
		s = s.At(Round(s.Instant(), digits) + s.Offset)
	}
	return s
}

// Compare orders two stamps that agree in having a date, and a zone. As in PostgreSQL, times are equal only if
// their zones are.
func (s Stamp) Compare(other Stamp) int {
	if !s.HasDate {
		return cmp.Or(cmp.Compare(s.Instant(), other.Instant()), cmp.Compare(other.Offset, s.Offset))
	}
	days, clock := floorDivMod(s.Clock-s.Offset, MicrosPerDay)
	otherDays, otherClock := floorDivMod(other.Clock-other.Offset, MicrosPerDay)
	return cmp.Or(cmp.Compare(s.Date+days, other.Date+otherDays), cmp.Compare(clock, otherClock))
}

// Append prints a stamp with its own offset.
func (s Stamp) Append(dst []byte, style Style) []byte {
	switch {
	case !s.HasClock || !IsFinite(s.Date):
		return AppendDate(dst, s.Date, style)
	case s.HasDate:
		dst = appendDayAndTime(dst, s.local(), style)
	default:
		dst = AppendTime(dst, s.Clock)
	}
	if s.HasZone {
		dst = appendOffset(dst, s.Offset/MicrosPerSecond, style == JSON)
	}
	return appendEra(dst, s.Date)
}
