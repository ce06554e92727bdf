package object

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
)

// Options are the settings of a statement or a definition, by key in lower case.
type Options map[string]string

// Invalid is the error for an option. A value may be a secret, so the reason should not quote it.
func Invalid(key, reason string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, `option "%s" %s`, key, fmt.Sprintf(reason, args...))
}

// NewOptions collects a statement's options, none of which may be repeated.
func NewOptions(list []syntax.Option) (Options, error) {
	options, seen := Options{}, map[string]bool{}
	for _, option := range list {
		folded := strings.ToLower(option.Key) // a header's name keeps its case
		if seen[folded] {
			return nil, Invalid(option.Key, "is given more than once")
		}
		options[option.Key], seen[folded] = option.Value, true
	}
	return options, nil
}

// Keys lists the keys in order.
func (o Options) Keys() []string { return slices.Sorted(maps.Keys(o)) }

// Take removes an option and returns its value.
func (o Options) Take(key string) (value string, given bool) {
	value, given = o[key]
	delete(o, key)
	return value, given
}

// SQL writes the options as a statement takes them.
func (o Options) SQL() string {
	var items []string
	for _, key := range o.Keys() {
		written := strings.ToUpper(key)
		if strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_ ") != "" {
			written = syntax.QuoteLiteral(key)
		}
		items = append(items, written+" = "+syntax.QuoteLiteral(o[key]))
	}
	return strings.Join(items, ", ")
}

// Clause is " WITH OPTIONS (…)", or empty if there are none.
func (o Options) Clause() string {
	if len(o) == 0 {
		return ""
	}
	return " WITH OPTIONS (" + o.SQL() + ")"
}

// Parser reads options one by one, and keeps the first error for Finish.
type Parser struct {
	unread Options
	err    error
}

// Parser starts reading the options, which it leaves as they are.
func (o Options) Parser() *Parser { return &Parser{unread: maps.Clone(o)} }

// Fail records that an option is wrong.
func (p *Parser) Fail(key, reason string, args ...any) {
	if p.err == nil {
		p.err = Invalid(key, reason, args...)
	}
}

// Text reads an option that is empty only when it is not given.
func (p *Parser) Text(key string) string {
	value, given := p.unread.Take(key)
	if given && value == "" {
		p.Fail(key, "cannot be empty")
	}
	return value
}

// Optional reads an option that may be empty.
func (p *Parser) Optional(key string) (value string, given bool) { return p.unread.Take(key) }

// Choice reads one of some words, in any case. The first is the default.
func (p *Parser) Choice(key string, choices ...string) string {
	value := p.Text(key)
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, value) }); i >= 0 {
		return choices[i]
	}
	if value != "" {
		p.Fail(key, "must be one of %s", strings.Join(choices, ", "))
	}
	return choices[0]
}

// Bool reads true or false.
func (p *Parser) Bool(key string, byDefault bool) bool {
	return p.Choice(key, strconv.FormatBool(byDefault), strconv.FormatBool(!byDefault)) == "true"
}

// Int reads a whole number from least to most.
func (p *Parser) Int(key string, byDefault, least, most int) int {
	text := p.Text(key)
	if text == "" {
		return byDefault
	}
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < least || n > most {
		p.Fail(key, "must be a whole number from %d to %d", least, most)
	}
	return n
}

// Name reads the possibly qualified name of an object. It is nil when not given.
func (p *Parser) Name(key string) []string {
	text := p.Text(key)
	if text == "" {
		return nil
	}
	name, err := syntax.ParseName(text)
	if err != nil || len(name) > 3 {
		p.Fail(key, "must be a name, with or without a schema")
	}
	return name
}

// Finish returns the first error. An option that was not read does not apply to the subject.
func (p *Parser) Finish(subject string) error {
	if keys := p.unread.Keys(); len(keys) > 0 {
		p.Fail(keys[0], "is not an option of %s", subject)
	}
	return p.err
}
