package calendar

import (
	"testing"
	"time"
)

func TestTheEmbeddedZonesAreWhole(t *testing.T) {
	for _, name := range ZoneNames() {
		location, err := LoadZone(name)
		if err != nil || location.String() != name || len(abbreviationsOf(location)) == 0 {
			t.Fatalf("%s: got %v, %v", name, location, err)
		}
		if got := len(Abbreviations(location, time.Unix(0, 0))); got < len(defaultAbbreviations()) {
			t.Errorf("%s: got only %d abbreviations", name, got)
		}
	}
}
