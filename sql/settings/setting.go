// Package settings declares the run-time settings and holds one session's values of them, with
// PostgreSQL's transactional rules for SET, SET LOCAL and RESET.
//
// A value is always text in its canonical form, which is what SHOW prints.
package settings

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Kind is a setting's type, as pg_settings.vartype spells it.
type Kind string

// The kinds.
const (
	Bool    Kind = "bool"
	Integer Kind = "integer"
	Real    Kind = "real"
	Enum    Kind = "enum"
	String  Kind = "string"
)

// Context says who may change a setting, as pg_settings.context spells it.
type Context string

// The contexts.
const (
	User      Context = "user"
	Superuser Context = "superuser"
	Internal  Context = "internal"
)

// Setting is the read-only definition of one setting.
type Setting struct {
	Name, Default, Description string
	Kind                       Kind
	Context                    Context
	// Unit, Min and Max belong to an Integer. The unit is "ms", "kB" or empty.
	Unit     string
	Min, Max int64
	// Choices belong to an Enum.
	Choices []string
	// Reported settings reach the client in ParameterStatus when they change.
	Reported bool
	// List settings take several values in one SET. Those of a NameList are quoted as names.
	List, NameList bool
	// Unlisted settings are left out of SHOW ALL, and Kept ones out of RESET ALL.
	Unlisted, Kept bool

	// canonical, if set, checks a value in place of the kind's own rule.
	canonical func(value, current string) (string, error)
	index     int
}

// byName has each setting under its own spelling and in lower case.
var byName = func() map[string]*Setting {
	names := map[string]*Setting{}
	for i, setting := range all {
		setting.index = i
		names[setting.Name], names[strings.ToLower(setting.Name)] = setting, setting
	}
	return names
}()

// Lookup finds a built-in setting by its name in any case. It returns nil if there is none.
func Lookup(name string) *Setting {
	if setting, found := byName[name]; found {
		return setting
	}
	return byName[strings.ToLower(name)]
}

// All lists the built-in settings by name.
func All() []*Setting {
	return slices.SortedFunc(slices.Values(all), func(a, b *Setting) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
}

var reportedSettings = slices.DeleteFunc(All(), func(setting *Setting) bool { return !setting.Reported })

// Reported lists the settings whose changes a client is told of.
func Reported() []*Setting { return reportedSettings }

// Canonical checks a new value and returns it as SHOW will print it.
func (s *Setting) Canonical(value, current string) (string, error) {
	switch {
	case s.Context == Internal:
		return "", pgerr.New(pgerr.CantChangeRuntimeParam, `parameter "%s" cannot be changed`, s.Name)
	case s.canonical != nil:
		return s.canonical(value, current)
	case s.Kind == Bool:
		return canonicalBool(s.Name, value)
	case s.Kind == Integer:
		return s.canonicalInteger(value)
	case s.Kind == Enum:
		return s.canonicalChoice(value)
	}
	return value, nil
}

func invalid(name, value string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, name, value)
}

// FormatBool writes a Boolean as SHOW does.
func FormatBool(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func canonicalBool(name, value string) (string, error) {
	on, ok := types.ParseBool(value)
	if !ok {
		return "", pgerr.New(pgerr.InvalidParameterValue, `parameter "%s" requires a Boolean value`, name)
	}
	return FormatBool(on), nil
}

func (s *Setting) canonicalChoice(value string) (string, error) {
	choice := strings.ToLower(value)
	if on, isBool := types.ParseBool(choice); isBool && slices.Contains(s.Choices, "on") {
		choice = FormatBool(on)
	}
	if !slices.Contains(s.Choices, choice) {
		return "", invalid(s.Name, value).WithHint("Available values: %s.", strings.Join(s.Choices, ", "))
	}
	return choice, nil
}

func (s *Setting) canonicalInteger(value string) (string, error) {
	n, ok := parseQuantity(value, s.Unit)
	if !ok {
		return "", invalid(s.Name, value)
	}
	if n < s.Min || n > s.Max {
		quantity := func(n int64) string { return strings.TrimSpace(strconv.FormatInt(n, 10) + " " + s.Unit) }
		return "", pgerr.New(pgerr.InvalidParameterValue, `%s is outside the valid range for parameter "%s" (%s .. %s)`,
			quantity(n), s.Name, quantity(s.Min), quantity(s.Max))
	}
	return formatQuantity(n, s.Unit), nil
}

// Number reads the canonical value of an Integer setting, in its Unit.
func (s *Setting) Number(value string) int64 {
	n, _ := parseQuantity(value, s.Unit)
	return n
}
