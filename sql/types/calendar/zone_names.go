package calendar

import (
	_ "embed"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines without zone files

	"github.com/freshetdb/freshet/sql/pgerr"
)

var (
	// zoneList names the zones of the IANA database, which package time can load but not list.
	//go:embed zones.txt
	zoneList string
	// abbreviationList has PostgreSQL's default abbreviations, each with its seconds east of UTC.
	//go:embed abbreviations.txt
	abbreviationList string
)

const maxZoneHours = 167

// ZoneNames lists the named time zones.
func ZoneNames() []string { return strings.Fields(zoneList) }

// namedZones loads each zone on first use, by its name in lower case.
var namedZones = sync.OnceValue(func() map[string]func() (*time.Location, error) {
	zones := map[string]func() (*time.Location, error){}
	for _, name := range ZoneNames() {
		zones[strings.ToLower(name)] = sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(name) })
	}
	return zones
})

var abbreviations = sync.OnceValue(func() map[string]*time.Location {
	zones := map[string]*time.Location{}
	for line := range strings.Lines(abbreviationList) {
		name, offset, _ := strings.Cut(strings.TrimSpace(line), " ")
		if seconds, err := strconv.Atoi(offset); err == nil {
			zones[name] = time.FixedZone(strings.ToUpper(name), seconds)
		}
	}
	return zones
})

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

// FindZone reads the zone of AT TIME ZONE and its kin: an abbreviation, a name or a POSIX rule.
func FindZone(name string) (*time.Location, error) {
	if location, ok := abbreviations()[strings.ToLower(name)]; ok {
		return location, nil
	}
	if location, ok := zoneByName(name); ok {
		return location, nil
	}
	return nil, pgerr.New(pgerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
}

// FindZoneOrOffset is FindZone, but reads a bare offset as ISO 8601 does: eastwards.
func FindZoneOrOffset(name string) (*time.Location, error) {
	if offset, err := parseOffset(name); err == nil {
		return time.FixedZone(name, int(offset/MicrosPerSecond)), nil
	}
	return FindZone(name)
}

func zoneByName(name string) (*time.Location, bool) {
	if load, ok := namedZones()[strings.ToLower(name)]; ok {
		location, err := load()
		return location, err == nil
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
