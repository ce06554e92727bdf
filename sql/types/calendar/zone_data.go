package calendar

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"strings"
	"sync"
	"time"
)

// zoneFiles is the IANA database, as scripts/update-time-zones compiles it. [time.LoadLocation] is of no use here: it
// prefers the machine's files, so that one query would have different answers on different machines.
//
//go:embed zoneinfo.zip
var zoneFiles string

var zoneArchive = sync.OnceValue(func() *zip.Reader {
	return embedded(zip.NewReader(strings.NewReader(zoneFiles), int64(len(zoneFiles))))
})

// embedded is for the results of reading what is built in, which the tests read whole.
func embedded[T any](value T, err error) T {
	if err != nil {
		panic("the embedded time zones are damaged: " + err.Error())
	}
	return value
}

// ZoneNames lists the named time zones.
func ZoneNames() (names []string) {
	for _, file := range zoneArchive().File {
		names = append(names, file.Name)
	}
	return names
}

// ianaZone is loaded on first use.
type ianaZone struct {
	location      func() *time.Location
	abbreviations func() map[string]history
}

// ianaZones has each zone under its name, and under that in lower case.
var ianaZones = sync.OnceValue(func() map[string]*ianaZone {
	zones := map[string]*ianaZone{}
	for _, name := range ZoneNames() {
		zone := &ianaZone{location: sync.OnceValue(func() *time.Location { return loadLocation(name) })}
		zone.abbreviations = sync.OnceValue(func() map[string]history {
			return abbreviationsSince(time.Time{}, zone.location())
		})
		zones[name], zones[strings.ToLower(name)] = zone, zone
	}
	return zones
})

func loadLocation(name string) *time.Location {
	if name == "UTC" {
		return time.UTC
	}
	return embedded(time.LoadLocationFromTZData(name, embedded(fs.ReadFile(zoneArchive(), name))))
}
