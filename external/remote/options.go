package remote

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
)

// OptionSet is the options of an engine, in the order in which they are checked and shown.
type OptionSet struct {
	// Engine is in lower case.
	Engine  string
	Options []Option
	// Check, if set, names an option that the others make necessary, and that is missing.
	Check func(options map[string]string) (missing string)
	// ofSchema is set in what ForSchema gives.
	ofSchema bool
}

// ForSchema gives the options of an engine's external schemas.
func (s *OptionSet) ForSchema() *OptionSet {
	options := slices.DeleteFunc(slices.Clone(s.Options), func(option Option) bool {
		return option.Key == "table" || option.Key == Discovered.Key
	})
	return &OptionSet{Engine: s.Engine, Options: append(options, Option{Key: "schema"}), Check: s.Check, ofSchema: true}
}

// Option describes one option.
type Option struct {
	Key      string
	Kind     Kind
	Required bool
	// Default, unless empty, is stored when the option is left out.
	Default string
	// Secret options are kept in [catalog.Relation.Secrets], and may be references.
	Secret bool
}

// Kind is the values that an option takes. The zero Kind takes any.
type Kind struct {
	// Expected ends the sentence "must be …".
	Expected string
	// Normal gives the spelling to store.
	Normal func(value string) (string, bool)
}

// The common kinds.
var (
	Port = Kind{"a port number", func(value string) (string, bool) {
		port, err := strconv.ParseUint(value, 10, 16)
		return strconv.FormatUint(port, 10), err == nil && port > 0
	}}
	Boolean = Kind{"true or false", func(value string) (string, bool) {
		truth, err := strconv.ParseBool(strings.ToLower(value))
		return strconv.FormatBool(truth), err == nil
	}}
	SSLMode = Kind{"one of " + strings.Join(SSLModes, ", "), func(value string) (string, bool) {
		return value, slices.Contains(SSLModes, value)
	}}
	Seconds = Kind{"a positive number of seconds", func(value string) (string, bool) {
		seconds, err := strconv.ParseFloat(value, 64)
		return value, err == nil && seconds > 0 && seconds <= math.MaxInt32
	}}
)

// Apply checks a statement's options and lays them over those that a table or a schema has.
func (s *OptionSet) Apply(external *catalog.External, given []syntax.Option) error {
	options, secrets, noun := map[string]string{}, map[string]string{}, "table"
	maps.Copy(options, external.Options)
	maps.Copy(secrets, external.Secrets)
	if s.ofSchema {
		noun = "schema"
	}
	for i, option := range given {
		if slices.ContainsFunc(given[:i], func(earlier syntax.Option) bool { return earlier.Key == option.Key }) {
			return invalidInput("duplicate %s option '%s'", s.Engine, option.Key)
		}
		if err := s.set(options, secrets, option); err != nil {
			return err
		}
	}
	for _, option := range s.Options {
		if options[option.Key] == "" && option.Required {
			return invalidInput("%s external %s requires the '%s' option", s.Engine, noun, option.Key)
		}
		if options[option.Key] == "" && option.Default != "" {
			options[option.Key] = option.Default
		}
	}
	if s.Check != nil && s.Check(options) != "" {
		return invalidInput("%s external %s requires the '%s' option", s.Engine, noun, s.Check(options))
	}
	external.Options, external.Secrets = options, secrets
	return nil
}

func (s *OptionSet) set(options, secrets map[string]string, given syntax.Option) error {
	at := slices.IndexFunc(s.Options, func(option Option) bool { return option.Key == given.Key })
	if at < 0 {
		return s.unknown(given.Key)
	}
	switch option := s.Options[at]; {
	case option.Secret:
		secrets[given.Key] = given.Value
	case option.Kind.Normal != nil:
		normal, ok := option.Kind.Normal(strings.TrimSpace(given.Value))
		if !ok {
			return invalidInput("%s option '%s' must be %s, got '%s'", s.Engine, given.Key,
				option.Kind.Expected, given.Value)
		}
		options[given.Key] = normal
	case strings.TrimSpace(given.Value) == "":
		return invalidInput("%s option '%s' must not be empty", s.Engine, given.Key)
	default:
		options[given.Key] = given.Value
	}
	return nil
}

func (s *OptionSet) unknown(key string) error {
	var keys []string
	for _, option := range s.Options {
		keys = append(keys, option.Key)
	}
	return invalidInput("unknown %s option '%s' (supported: %s)", s.Engine, key, strings.Join(keys, ", "))
}

func invalidInput(format string, args ...any) error {
	return pgerr.New(pgerr.InvalidParameterValue, "invalid input: "+format, args...)
}

// Definition implements [run.Definer].
func (s *OptionSet) Definition(table *catalog.Relation) string {
	var pairs []string
	for _, option := range s.Options {
		if value, set := table.External().Options[option.Key]; set {
			pairs = append(pairs, `"`+option.Key+`" = `+syntax.QuoteLiteral(value))
		}
	}
	return "ENGINE = " + strings.ToUpper(s.Engine) + " WITH (" + strings.Join(pairs, ", ") + ")"
}
