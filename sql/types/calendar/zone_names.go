package calendar

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
)

const maxZoneHours = 167

// LoadZone reads a value of the TimeZone setting: a zone's name in any case, a POSIX rule, hours
// east of UTC, or INTERVAL '…'. The result's String is what SHOW prints.
func LoadZone(name string) (*time.Location, error) {
	invalid := pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "TimeZone": "%s"`, name)
	hours, err := strconv.ParseFloat(name, 64)
	if quoted, ok := strings.CutPrefix(strings.ToLower(name), "interval"); ok {
		var span Interval
		span, err = ParseInterval(strings.Trim(quoted, " '"), FullRange, nil)
		if err != nil || span.Months != 0 || span.Days != 0 {
			return nil, invalid
		}
		hours = float64(span.Micros) / MicrosPerHour
	}
	if err == nil && math.Abs(hours) < maxZoneHours+1 {
		return offsetZone(int64(math.Round(hours * 3600))), nil
	}
	if location, ok := zoneByName(name); ok {
		return location, nil
	}
	return nil, invalid
}

// FindZone reads the zone of AT TIME ZONE and its kin: an abbreviation, a name or a POSIX rule. The session's zone
// has the first say on an abbreviation.
func FindZone(name string, session *time.Location) (NamedZone, error) {
	if zone, ok := findAbbreviation(name, session); ok {
		return zone, nil
	}
	if location, ok := zoneByName(name); ok {
		return NamedZone{Location: location}, nil
	}
	return NamedZone{}, pgerr.New(pgerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
}

// FindZoneOrOffset is FindZone, but reads a bare offset as ISO 8601 does: eastwards.
func FindZoneOrOffset(name string, session *time.Location) (NamedZone, error) {
	offset, err := parseOffset(name)
	switch {
	case err == nil:
		return fixedAbbreviation(name, meaning{offset: offset}), nil
	case name != "" && isDigit(name[0]):
		return NamedZone{}, pgerr.New(pgerr.InvalidParameterValue,
			`invalid input syntax for type numeric time zone: "%s"`, name).
			WithHint(`Numeric time zones must have "-" or "+" as first character.`)
	case errors.Is(err, errDisplacement):
		return NamedZone{}, pgerr.New(pgerr.InvalidParameterValue, `numeric time zone "%s" out of range`, name)
	}
	return FindZone(name, session)
}

func zoneByName(name string) (*time.Location, bool) {
	if zone := ianaZones()[strings.ToLower(name)]; zone != nil {
		return zone.location(), true
	}
	return posixZone(strings.ToUpper(name))
}

// offsetZone is a fixed zone, under the name of its POSIX rule, such as <+02>-02.
func offsetZone(secondsEast int64) *time.Location {
	east, west := string(appendOffset(nil, secondsEast, false)), "+"
	if secondsEast > 0 {
		west = "-"
	} else if secondsEast == 0 {
		east, west = "+00", "-"
	}
	return ruleZone("<"+east+">"+west+east[1:], east, secondsEast, "")
}

// posixZone reads a rule such as UTC+3 or CET-1CEST,M3.5.0,M10.5.0/3, whose offsets count westwards.
func posixZone(rule string) (*time.Location, bool) {
	text := scanner{rest: rule}
	var name string
	if text.skip('<') {
		name, text.rest, _ = strings.Cut(text.rest, ">")
	} else {
		name = text.while(func(c byte) bool { return !isDigit(c) && c != ',' && c != '+' && c != '-' })
	}
	sign := text.sign()
	west, ok := text.colonSeconds()
	if !ok || west >= (maxZoneHours+1)*3600 {
		return nil, false
	}
	if text.rest == "" {
		return ruleZone(rule, name, -sign*west, ""), true
	}
	// Package time falls back on the fixed part of a rule that it cannot read.
	const unread = "?"
	location := ruleZone(rule, unread, 0, rule)
	name, _ = ToTime(0).In(location).Zone()
	return location, name != unread
}

// ruleZone goes through the zone file format (RFC 8536), the only way to give package time a POSIX
// rule, or an abbreviation that differs from the zone's name.
func ruleZone(name, abbreviation string, secondsEast int64, rule string) *time.Location {
	var file []byte
	for range 2 { // the 32-bit block and the 64-bit block
		file = append(file, "TZif2"...)
		file = append(file, make([]byte, 15+4*4)...) // reserved; no indicators, leap seconds or transitions
		file = binary.BigEndian.AppendUint32(file, 1)
		file = binary.BigEndian.AppendUint32(file, uint32(len(abbreviation)+1))
		file = binary.BigEndian.AppendUint32(file, uint32(secondsEast))
		file = append(file, "\x00\x00"+abbreviation+"\x00"...)
	}
	location, err := time.LoadLocationFromTZData(name, append(file, "\n"+rule+"\n"...))
	if err != nil {
		return time.FixedZone(name, int(secondsEast))
	}
	return location
}
