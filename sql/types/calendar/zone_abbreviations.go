package calendar

import (
	_ "embed"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
)

// abbreviationList has PostgreSQL's default abbreviations. Each has its seconds east of UTC, and "summer" if it is
// daylight saving time; or else a zone, and then it means whatever it meant there at the time.
//
//go:embed abbreviations.txt
var abbreviationList string

// meaning is what an abbreviation stands for, from an instant on.
type meaning struct {
	since, offset int64
	summer        bool
}

// history is the meanings that an abbreviation has had in a zone, oldest first. The first holds for earlier times too.
type history []meaning

func (h history) at(instant int64) meaning {
	later := sort.Search(len(h), func(i int) bool { return h[i].since > instant })
	return h[max(later-1, 0)]
}

// lastIrregularYear is past the last clock change that any zone lists singly. Yearly rules bring nothing new after it.
const lastIrregularYear = 2100

func abbreviationsSince(start time.Time, location *time.Location) map[string]history {
	histories := map[string]history{}
	for t := start.In(location); t.Year() <= lastIrregularYear; {
		name, seconds := t.Zone()
		now := meaning{FromTime(t), int64(seconds) * MicrosPerSecond, t.IsDST()}
		if h := histories[name]; h == nil || h[len(h)-1].offset != now.offset || h[len(h)-1].summer != now.summer {
			histories[name] = append(h, now)
		}
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		// Package time ends a leap year's last stretch a day early, and so may give an end that has passed.
		if !end.After(t) {
			end = t.Add(24 * time.Hour)
		}
		t = end
	}
	return histories
}

// abbreviationsOf gives the abbreviations that a zone has ever used. One year shows all those of a POSIX rule.
func abbreviationsOf(location *time.Location) map[string]history {
	if zone := ianaZones()[location.String()]; zone != nil {
		return zone.abbreviations()
	}
	return abbreviationsSince(time.Date(lastIrregularYear, time.January, 2, 0, 0, 0, 0, time.UTC), location)
}

var defaultAbbreviations = sync.OnceValue(func() map[string]func() NamedZone {
	zones := map[string]func() NamedZone{}
	for line := range strings.Lines(abbreviationList) {
		fields := strings.Fields(line)
		name, definition, summer := fields[0], fields[1], len(fields) > 2
		zones[name] = sync.OnceValue(func() NamedZone {
			if zone := ianaZones()[definition]; zone != nil {
				return NamedZone{Location: zone.location(), history: zone.abbreviations()[name]}
			}
			offset := int64(embedded(strconv.Atoi(definition))) * MicrosPerSecond
			return fixedAbbreviation(name, meaning{offset: offset, summer: summer})
		})
	}
	return zones
})

func fixedAbbreviation(name string, m meaning) NamedZone {
	return NamedZone{Location: time.FixedZone(name, int(m.offset/MicrosPerSecond)), history: history{m}, fixed: true}
}

// findAbbreviation prefers what the session's zone, which may be nil, means by a word.
func findAbbreviation(word string, session *time.Location) (NamedZone, bool) {
	name := strings.ToUpper(word)
	if session != nil && session != time.UTC {
		switch h := abbreviationsOf(session)[name]; {
		case len(h) == 1:
			return fixedAbbreviation(name, h[0]), true
		case len(h) > 1:
			return NamedZone{Location: session, history: h}, true
		}
	}
	if load := defaultAbbreviations()[name]; load != nil {
		return load(), true
	}
	return NamedZone{}, false
}

// Redefined lists the abbreviations to which a session's zone gives another meaning than they have without it.
func Redefined(session *time.Location) (names []string) {
	for name, own := range abbreviationsOf(session) {
		usual, err := FindZone(name, nil)
		sameOffset := usual.fixed && len(own) == 1 && own[0].offset == usual.history[0].offset
		if err == nil && isWord(name) && !sameOffset && (usual.Location != session || len(own) == 1) {
			names = append(names, name)
		}
	}
	return names
}

// isWord is false for the abbreviations that cannot be read back, such as +03 and ChST.
func isWord(name string) bool {
	return name != "" && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// Abbreviation is a zone's short name, with what it means at some time.
type Abbreviation struct {
	Name   string
	Offset Interval
	Summer bool
}

// Abbreviations lists those that a session knows, in the order of their names.
func Abbreviations(session *time.Location, now time.Time) (list []Abbreviation) {
	names := slices.Collect(maps.Keys(defaultAbbreviations()))
	for name := range abbreviationsOf(session) {
		if isWord(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		zone, _ := findAbbreviation(name, session)
		m := zone.meaningAt(FromTime(now))
		list = append(list, Abbreviation{name, Interval{Micros: m.offset}, m.summer})
	}
	return list
}

// NamedZone is what the name of a zone stands for in a date or an argument.
type NamedZone struct {
	// Location has the rules for arithmetic. Those of an abbreviation with one meaning are fixed.
	Location *time.Location
	fixed    bool
	// history is nil unless the name is an abbreviation that the location has used.
	history history
}

func (n NamedZone) meaningAt(instant int64) meaning {
	if n.history != nil {
		return n.history.at(instant)
	}
	local := ToTime(instant).In(n.Location)
	_, seconds := local.Zone()
	return meaning{offset: int64(seconds) * MicrosPerSecond, summer: local.IsDST()}
}

// Instant is when the clock shows a local timestamp.
func (n NamedZone) Instant(local int64) (int64, error) {
	var zone Zone
	zone.UseNamed(n)
	return zone.NamedInstant(local)
}

// neverChanged reports whether the zone has always had one offset, so that a time in it needs no date.
func (n NamedZone) neverChanged() bool {
	offsets := map[int64]bool{}
	for _, h := range abbreviationsOf(n.Location) {
		for _, m := range h {
			offsets[m.offset] = true
		}
	}
	return len(offsets) == 1
}

// sessionZone is nil without a session.
func sessionZone(env Env) *time.Location {
	if env == nil {
		return nil
	}
	return env.Zone()
}
