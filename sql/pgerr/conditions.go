package pgerr

import (
	_ "embed"
	"strings"
	"sync"
)

// conditionList has a line for each error condition of PostgreSQL 18: its SQLSTATE and its name.
//
//go:embed conditions.txt
var conditionList string

var conditions = sync.OnceValue(func() map[string][]Code {
	byName := map[string][]Code{}
	for line := range strings.Lines(conditionList) {
		code, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		byName[name] = append(byName[name], Code(code))
	}
	return byName
})

// Named gives the codes of a condition, such as division_by_zero. A few names have two.
func Named(condition string) []Code { return conditions()[condition] }

// Valid reports whether a code is five digits and capital letters.
func (c Code) Valid() bool {
	return len(c) == 5 && strings.Trim(string(c), "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// Covers reports whether c is the other code, or stands for its whole class.
func (c Code) Covers(other Code) bool { return c == other || c[2:] == "000" && c[:2] == other[:2] }
