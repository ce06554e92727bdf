package textsearch

import (
	"math"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

type headlineOptions struct {
	minWords, maxWords, shortWord, maxFragments int
	startSelection, stopSelection, delimiter    string
	highlightAll                                bool
}

var defaultHeadline = headlineOptions{
	minWords: 15, maxWords: 35, shortWord: 3, startSelection: "<b>", stopSelection: "</b>", delimiter: " ... ",
}

// read takes a list of name=value.
func (o *headlineOptions) read(list string) error {
	r := reader{rest: list}
	for r.takeAny(spaces + ","); r.rest != ""; r.takeAny(spaces + ",") {
		name, named := r.optionWord("=")
		r.skipSpaces()
		if !named || !r.take("=") || !r.skipSpaces() {
			return errOptionList(list)
		}
		value, ended := r.optionWord(",")
		if !ended {
			return errOptionList(list)
		}
		if err := o.set(name, value); err != nil {
			return err
		}
	}
	return o.check()
}

func errOptionList(list string) error {
	return pgerr.New(pgerr.SyntaxError, `invalid parameter list format: "%s"`, list)
}

// optionWord reads up to a space or a separator, or else what is in quotes, within which a quote is doubled.
func (r *reader) optionWord(separator string) (word string, ended bool) {
	if strings.HasPrefix(r.rest, "E'") {
		r.rest = r.rest[1:]
	}
	quote := r.rest[:1]
	if quote != `"` && quote != "'" {
		end := 1 + strings.IndexAny(r.rest[1:]+separator, spaces+separator)
		word, r.rest = r.rest[:end], r.rest[end:]
		return word, true
	}
	var parts []string
	for ended = true; ended && r.take(quote); {
		word, r.rest, ended = strings.Cut(r.rest, quote)
		parts = append(parts, word)
	}
	if word = strings.Join(parts, quote); quote == "'" {
		word = strings.ReplaceAll(word, `\\`, `\`)
	}
	return word, ended
}

func (o *headlineOptions) set(name, value string) error {
	key := strings.ToLower(name)
	number := map[string]*int{
		"maxwords": &o.maxWords, "minwords": &o.minWords, "shortword": &o.shortWord, "maxfragments": &o.maxFragments,
	}[key]
	text := map[string]*string{
		"startsel": &o.startSelection, "stopsel": &o.stopSelection, "fragmentdelimiter": &o.delimiter,
	}[key]
	switch {
	case number != nil:
		parsed, err := types.Int4.Parse(types.UTC, value)
		*number = int(parsed.Int())
		return err
	case text != nil && len(value) > math.MaxInt16:
		return pgerr.New(pgerr.InvalidParameterValue, `value for "%s" is too long`, name)
	case text != nil:
		*text = value
	case key == "highlightall":
		o.highlightAll = slices.Contains([]string{"1", "on", "true", "t", "y", "yes"}, strings.ToLower(value))
	default:
		return pgerr.New(pgerr.InvalidParameterValue, `unrecognized headline parameter: "%s"`, name)
	}
	return nil
}

func (o *headlineOptions) check() error {
	var rule string
	switch {
	case o.highlightAll:
		return nil
	case o.minWords >= o.maxWords:
		rule = "MinWords must be less than MaxWords"
	case o.minWords <= 0:
		rule = "MinWords must be positive"
	case o.shortWord < 0:
		rule = "ShortWord must be >= 0"
	case o.maxFragments < 0:
		rule = "MaxFragments must be >= 0"
	default:
		return nil
	}
	return pgerr.New(pgerr.InvalidParameterValue, "%s", rule)
}
