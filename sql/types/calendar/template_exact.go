package calendar

import "strings"

// Shape is that of the values which the template describes.
func (t *Template) Shape() (shape Shape) {
	for _, it := range t.items {
		switch it.keyword {
		case "", "FX":
		case "TZ", "TZH", "TZM", "OF":
			shape.HasZone = true
		case "AM", "PM", "A.M.", "P.M.", "HH", "HH12", "HH24", "MI", "SS", "SSSS", "SSSSS",
			"MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
			shape.HasClock = true
		default:
			shape.HasDate = true
		}
	}
	return shape
}

// CheckSeparators refuses literal text that the SQL standard would have in quotes.
func (t *Template) CheckSeparators() error {
	for _, it := range t.items {
		if it.keyword == "" && !it.quoted && !strings.Contains("-./,':; ", it.text) {
			return badFormat(`invalid datetime format separator: "%s"`, it.text)
		}
	}
	return nil
}

// ParseExactly reads a text as the SQL standard does: it must have every part of the template, and no more.
func (t *Template) ParseExactly(text string, env Env) (Stamp, error) {
	r := newReading(text, env)
	if err := t.matchExactly(r); err != nil {
		return Stamp{}, inputError(err, "timestamp", text)
	}
	m, err := r.moment()
	shape := t.Shape()
	switch {
	case err != nil:
		return Stamp{}, inputError(err, "timestamp", text)
	case !shape.HasClock && shape.HasZone:
		return Stamp{}, badFormat("datetime format is zoned but not timed")
	case !shape.HasClock && !shape.HasDate:
		return Stamp{}, badFormat("datetime format is not dated and not timed")
	}
	stamp := Stamp{shape, m.date, m.clock, m.offset}.cut(shape)
	if err := stamp.Check(); err != nil {
		return stamp, err
	}
	if m.zone.Location != nil {
		instant, err := m.zone.Instant(stamp.local())
		if stamp.Offset = stamp.local() - instant; err != nil {
			return stamp, err
		}
	}
	return stamp.Round(r.fractionDigits), nil
}

func (t *Template) matchExactly(r *reading) error {
	r.exact = true
	for i := range t.items {
		switch it := &t.items[i]; {
		case r.rest == "":
			return badFormat("input string is too short for datetime format")
		case it.keyword != "":
			if err := r.field(it, t.isGreedy(i)); err != nil {
				return err
			}
		case r.exactly(it.text) == "":
			return badFormat(`unmatched format character "%s"`, it.text)
		}
	}
	if r.while(isSpace); r.rest != "" {
		return badFormat("trailing characters remain in input string after datetime format")
	}
	return nil
}
