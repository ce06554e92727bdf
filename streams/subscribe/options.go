package subscribe

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/clip"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/object"
)

// standingOptions are those of PostgreSQL's that last, each with its values, the default first. Only the first three
// change anything here. The others choose how PostgreSQL's own subscriber does its work.
var standingOptions = map[string][]string{
	"disable_on_error":   {"false", "true"},
	"origin":             {"any", "none"},
	"failover":           {"false", "true"},
	"binary":             {"false", "true"},
	"streaming":          {"false", "true", "parallel"},
	"synchronous_commit": {"true", "false", "local", "remote_write", "remote_apply"},
	"two_phase":          {"false", "true"},
	"password_required":  {"false", "true"},
	"run_as_owner":       {"true", "false"},
}

func (d *definition) option(key string) string {
	return cmp.Or(d.Options[key], standingOptions[key][0])
}

func (d *definition) isOn(key string) bool { return d.option(key) == "true" }

// parameters reads a statement's options with PostgreSQL's rules, and keeps the first error for finish.
type parameters struct {
	unread object.Options
	err    error
}

func readParameters(list []syntax.Option) *parameters {
	p := &parameters{unread: object.Options{}}
	for _, option := range list {
		if p.has(option.Key) {
			p.fail(pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Location))
		}
		p.unread[option.Key] = option.Value
	}
	return p
}

func (p *parameters) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *parameters) has(key string) bool {
	_, given := p.unread[key]
	return given
}

// choice reads one of some words, among which true and false may be spelled in any way.
func (p *parameters) choice(key, byDefault string, choices ...string) string {
	text, given := p.unread.Take(key)
	if !given {
		return byDefault
	}
	text = strings.ToLower(text)
	if flag, isBool := types.ParseBool(text); isBool {
		text = strconv.FormatBool(flag)
	}
	switch {
	case slices.Contains(choices, text):
	case slices.Contains(choices, "true") && len(choices) == 2:
		p.fail(pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", key))
	default:
		p.fail(object.Invalid(key, "must be one of %s", strings.Join(choices, ", ")))
	}
	return text
}

func (p *parameters) flag(key string, byDefault bool) bool {
	return p.choice(key, strconv.FormatBool(byDefault), "true", "false") == "true"
}

// firstFill reads copy_data.
func (p *parameters) firstFill() fill {
	fills := map[string]fill{"true": appendRows, "false": noRows, "resync": replaceRows}
	return fills[p.choice("copy_data", "true", "true", "false", "resync")]
}

func (p *parameters) readStanding(d *definition) {
	for _, key := range slices.Sorted(maps.Keys(standingOptions)) {
		if !p.has(key) {
			continue
		}
		if d.Options == nil {
			d.Options = object.Options{}
		}
		d.Options[key] = p.choice(key, "", standingOptions[key]...)
	}
	if d.isOn("two_phase") {
		p.fail(pgerr.Unsupported("two_phase").WithHint("A prepared transaction is applied when it commits."))
	}
}

// slotName reads slot_name, which is empty for NONE.
func (p *parameters) slotName() (name string, given bool) {
	name, given = p.unread.Take("slot_name")
	switch {
	case isNone(name):
		return "", true
	case given && (name == "" || slotNameFor(name) != name):
		p.fail(pgerr.New(pgerr.InvalidName, `replication slot name "%s" is invalid`, name).
			WithHint("Use up to 63 lower-case letters, digits and underscores."))
	}
	return name, given
}

func (p *parameters) finish() error {
	if keys := p.unread.Keys(); len(keys) > 0 {
		p.fail(pgerr.New(pgerr.SyntaxError, `unrecognized subscription parameter: "%s"`, keys[0]))
	}
	return p.err
}

// slotNameFor spells a name with the characters that a slot's may have.
func slotNameFor(name string) string {
	return types.ClipName(strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(name)))
}

// unusedName gives a name, for a slot or a publication, that no other subscriber has.
func unusedName(stem string) string {
	const randomLength = 8
	return clip.Bytes(stem, types.MaxNameBytes-randomLength-1) + "_" + strings.ToLower(rand.Text()[:randomLength])
}

func isNone(value string) bool { return strings.EqualFold(value, "none") }
