package settings

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// postgresNames has a line for each setting of PostgreSQL 18, from pg_settings: its name, and "tuning" if
// it is one by which a session tunes the planner or its use of resources.
//
//go:embed postgres.txt
var postgresNames string

// Unrecognized is the error for a name that is none of Freshet's settings.
func Unrecognized(name string) *pgerr.Error {
	err := pgerr.New(pgerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
	if meant := nearest(name); meant != "" && !strings.EqualFold(meant, name) {
		return err.WithHint(`Perhaps you meant the setting "%s".`, meant)
	}
	return err
}

// Resembles reports whether a name is a setting's, here or in PostgreSQL, or a slip of the hand for one.
func Resembles(name string) bool { return Lookup(name) != nil || nearest(name) != "" }

// nearest is the name of the setting that name is, or could be a slip of the hand for, or "".
func nearest(name string) (best string) {
	const charactersPerSlip, maxSlips = 4, 3
	name = strings.ToLower(name)
	fewest := maxSlips + 1
	for _, candidate := range knownNames() {
		allowed := min(fewest-1, (len(candidate)-1)/charactersPerSlip)
		if max(len(name)-len(candidate), len(candidate)-len(name)) > allowed {
			continue
		}
		if slips := editDistance(name, candidate); slips <= allowed {
			best, fewest = candidate, slips
		}
	}
	return best
}

var knownNames = sync.OnceValue(func() (names []string) {
	for _, setting := range all {
		names = append(names, strings.ToLower(setting.Name))
	}
	for line := range strings.Lines(postgresNames) {
		names = append(names, strings.Fields(line)[0])
	}
	return names
})

// onlyTunes reports whether a name is that of a setting of PostgreSQL's that changes no result.
func onlyTunes(name string) bool {
	return slices.Contains(strings.Split(postgresNames, "\n"), strings.ToLower(name)+" tuning")
}

// undeclarable is the error for setting a name that is neither a setting's nor dotted.
func undeclarable(name string) error {
	if slices.Contains(knownNames(), strings.ToLower(name)) {
		return pgerr.Unsupported(`the setting "%s"`, name)
	}
	return Unrecognized(name)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
