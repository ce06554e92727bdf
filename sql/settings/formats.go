package settings

import (
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/types/calendar"
)

// Formats are the settings by which values are read from text and written as text, as they stood at one
// moment. They are equal exactly when they read and write alike.
type Formats struct {
	// values has TimeZone, and then the formatSettings.
	values [1 + len(formatSettings)]string
}

// Formats gives those in force.
func (v *Values) Formats() Formats {
	var f Formats
	f.values[0] = v.Get(TimeZone)
	for i, setting := range formatSettings {
		f.values[1+i] = v.Get(setting)
	}
	return f
}

// Get reads a setting, if it is one of these.
func (f *Formats) Get(setting *Setting) (value string, found bool) {
	if setting == TimeZone {
		return f.values[0], true
	}
	if i := slices.Index(formatSettings[:], setting); i >= 0 {
		return f.values[1+i], true
	}
	return "", false
}

// Zone loads the TimeZone.
func (f *Formats) Zone() *time.Location {
	zone, err := calendar.LoadZone(f.values[0])
	if err != nil {
		return time.UTC // unreachable: the name loaded when it was set
	}
	return zone
}
