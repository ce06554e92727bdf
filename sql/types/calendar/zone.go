package calendar

import "time"

// Zone converts between instants and local timestamps. It remembers the stretch between two clock
// changes that it last looked up, so that a column of nearby values costs few look-ups. It is not
// safe for concurrent use.
type Zone struct {
	location *time.Location
	// history is nil unless the zone was named by an abbreviation.
	history history
	// The instants in [from, until) are offset microseconds ahead of UTC.
	from, until, offset int64
	// truncated is the latest result of Truncate to a day or more, which holds for the whole date.
	truncated struct {
		date, instant int64
		unit          Unit
	}
}

// In makes a Zone.
func In(location *time.Location) *Zone {
	zone := &Zone{}
	zone.Use(location)
	return zone
}

// Use switches to a location, and forgets nothing if that is the current one.
func (z *Zone) Use(location *time.Location) {
	if location == z.location {
		return
	}
	*z = Zone{location: location}
	if location == time.UTC {
		z.from, z.until = NegativeInfinity, Infinity
	}
}

// UseNamed switches to a zone that a text or an argument names.
func (z *Zone) UseNamed(named NamedZone) {
	z.Use(named.Location)
	z.history = named.history
}

// Offset is how many microseconds the local clock is ahead of UTC at an instant.
func (z *Zone) Offset(instant int64) int64 {
	if instant < z.from || instant >= z.until {
		z.lookUp(instant)
	}
	return z.offset
}

func (z *Zone) lookUp(instant int64) {
	local := ToTime(instant).In(z.location)
	_, seconds := local.Zone()
	start, end := local.ZoneBounds()
	z.from, z.until, z.offset = NegativeInfinity, Infinity, int64(seconds)*MicrosPerSecond
	if !start.IsZero() {
		z.from = FromTime(start)
	}
	if !end.IsZero() {
		z.until = FromTime(end)
	}
}

// Local is what the clock shows at an instant.
func (z *Zone) Local(instant int64) int64 {
	if !IsFinite(instant) {
		return instant
	}
	return instant + z.Offset(instant)
}

// Instant is when the clock shows a local timestamp. A time that a clock change skips is read with
// the offset before the change, and one that it repeats with the offset after.
func (z *Zone) Instant(local int64) (int64, error) {
	if !IsFinite(local) {
		return local, nil
	}
	return CheckTimestamp(local - z.offsetOfLocal(local))
}

func (z *Zone) offsetOfLocal(local int64) int64 {
	before, after := z.Offset(local-MicrosPerDay), z.Offset(local+MicrosPerDay)
	if before != after && z.Offset(local-after) != after {
		return before
	}
	return after
}

// NamedLocal is Local, but under an abbreviation it keeps to that: summer time is the same in winter.
func (z *Zone) NamedLocal(instant int64) int64 {
	if z.history == nil || !IsFinite(instant) {
		return z.Local(instant)
	}
	return instant + z.history.at(instant).offset
}

// NamedInstant is Instant, but under an abbreviation it takes what that meant when the zone's clock showed the time.
func (z *Zone) NamedInstant(local int64) (int64, error) {
	instant, err := z.Instant(local)
	if z.history == nil || err != nil || !IsFinite(instant) {
		return instant, err
	}
	return CheckTimestamp(local - z.history.at(instant).offset)
}

// abbreviation is the zone's short name at an instant, such as CEST.
func (z *Zone) abbreviation(instant int64) string {
	name, _ := ToTime(instant).In(z.location).Zone()
	return name
}
