package builtin

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin/regex"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() {
	for _, t := range patternSubjects {
		register([]Function{
			fn("~", types.Bool, regexOperator("", true), t, types.Text),
			fn("!~", types.Bool, regexOperator("", false), t, types.Text),
			fn("~*", types.Bool, regexOperator("i", true), t, types.Text),
			fn("!~*", types.Bool, regexOperator("i", false), t, types.Text),
		})
	}
	register(
		regexScalar("regexp_like", types.Bool, regexpLike, 2, "string pattern flags"),
		regexScalar("regexp_count", types.Int4, regexpCount, 2, "string pattern start flags"),
		regexScalar("regexp_instr", types.Int4, regexpInstr, 2, "string pattern start N endoption flags subexpr"),
		regexScalar("regexp_substr", types.Text, regexpSubstr, 2, "string pattern start N flags subexpr"),
		regexScalar("regexp_match", types.Text.Array, regexpMatch, 2, "string pattern flags"),
		regexScalar("regexp_replace", types.Text, regexpReplace, 3, "string pattern replacement start N flags"),
		regexScalar("regexp_replace", types.Text, regexpReplace, 4, "string pattern replacement flags"),
		regexScalar("regexp_split_to_array", types.Text.Array, regexpSplitToArray, 2, "string pattern flags"),
		regexScalar("substring", types.Text, regexSubstring, 2, "string pattern"),
		regexScalar("substring", types.Text, regexSubstring, 3, "string pattern escape"),
		regexRows("regexp_matches", types.Text.Array, regexpMatches),
		regexRows("regexp_split_to_table", types.Text, regexpSplit),
	)
}

// regexCache keeps the patterns that one call site has compiled lately.
type regexCache struct {
	compiled map[regexKey]*regex.Regex
	bytes    int
}

type regexKey struct {
	pattern string
	options regex.Options
}

func (c *regexCache) compile(env Env, pattern string, options regex.Options) (*regex.Regex, error) {
	const capacity, capacityBytes = 32, 1 << 20
	key := regexKey{pattern, options}
	if compiled, ok := c.compiled[key]; ok {
		return compiled, nil
	}
	compiled, err := regex.Compile(pattern, options, InterruptionOf(env))
	if err != nil {
		return nil, err
	}
	if c.compiled == nil || len(c.compiled) == capacity || c.bytes > capacityBytes {
		*c = regexCache{compiled: map[regexKey]*regex.Regex{}}
	}
	c.compiled[key], c.bytes = compiled, c.bytes+compiled.Bytes()
	return compiled, nil
}

func (call *Call) regexOptions(flags string) (regex.Options, error) {
	if call.ignoresCase {
		flags = "i" + flags
	}
	options, err := regex.ParseFlags(flags)
	options.Unicode = call.letters.KnowsUnicode()
	return options, err
}

func regexOperator(flags string, want bool) Scalar {
	return PerCall(func(call *Call) Scalar {
		options, _ := call.regexOptions(flags) // the operators' own flags are valid
		return Binary(func(text, pattern string) (bool, error) {
			compiled, err := call.patterns.compile(call.Env, pattern, options)
			if err != nil {
				return false, err
			}
			found, err := compiled.Matches(text)
			return found == want, err
		})
	})
}

// regexSearch is the arguments of one call of a regexp function.
type regexSearch struct {
	text, replacement string
	regex             *regex.Regex
	global            bool
	// start counts characters from 1. occurrence is -1 when it was not given.
	start, occurrence, endOption, group int
}

// regexOverloads declares a function for each leading part of its parameters, whose names say what
// they mean.
func regexOverloads(name string, result *types.Type, required int, parameters string) (overloads []Function) {
	names := strings.Fields(parameters)
	var args []*types.Type
	for i, parameter := range names {
		t := types.Text
		if _, numeric := leastRegexArgument[parameter]; numeric {
			t = types.Int4
		}
		args = append(args, t)
		if i+1 >= required {
			overloads = append(overloads, Function{
				Name: name, Result: result, Args: slices.Clone(args), ArgNames: names[:i+1],
			})
		}
	}
	return overloads
}

var leastRegexArgument = map[string]int{"start": 1, "N": 1, "endoption": 0, "subexpr": 0}

func regexScalar(
	name string, result *types.Type, run func(*regexSearch) (types.Value, error), required int, parameters string,
) []Function {
	overloads := regexOverloads(name, result, required, parameters)
	for i := range overloads {
		function := &overloads[i]
		function.Scalar = OnValues(func(call *Call, args []types.Value) (types.Value, error) {
			search, err := call.prepareSearch(function, args)
			if err != nil {
				return types.Null, err
			}
			return run(search)
		})
	}
	return overloads
}

func regexRows(name string, result *types.Type, run func(*regexSearch) ([]types.Value, error)) []Function {
	overloads := regexOverloads(name, result, 2, "string pattern flags")
	for i := range overloads {
		function := &overloads[i]
		function.Rows = func(call *Call, args []types.Value) (Generator, error) {
			search, err := call.prepareSearch(function, args)
			if err != nil {
				return nil, err
			}
			values, err := run(search)
			return Listed(slices.Collect(slices.Chunk(values, 1))), err
		}
	}
	return overloads
}

// prepareSearch reads and checks a call's arguments, and compiles its pattern.
func (call *Call) prepareSearch(function *Function, args []types.Value) (s *regexSearch, err error) {
	s = &regexSearch{text: args[0].Text(), start: 1, occurrence: -1}
	pattern := args[1].Text()
	options, err := call.regexOptions("")
	for i := 2; i < len(args) && err == nil; i++ {
		switch parameter := function.ArgNames[i]; parameter {
		case "replacement":
			s.replacement = args[i].Text()
		case "flags":
			options, err = call.regexOptions(args[i].Text())
		case "escape":
			pattern, err = similarToRegex(pattern, args[i].Text())
		default:
			err = s.setNumber(function.Name, parameter, int(args[i].Int()))
		}
	}
	s.global = options.Global
	if s.global && function.Name != "regexp_replace" && function.Name != "regexp_matches" {
		return nil, errGlobalOption(function.Name)
	}
	if err == nil {
		s.regex, err = call.patterns.compile(call.Env, pattern, options)
	}
	return s, err
}

func errGlobalOption(function string) error {
	err := pgerr.New(pgerr.InvalidParameterValue, "%s() does not support the \"global\" option", function)
	if function == "regexp_match" {
		return err.WithHint("Use the regexp_matches function instead.")
	}
	return err
}

func (s *regexSearch) setNumber(function, parameter string, n int) error {
	everyMatch := function == "regexp_replace" && parameter == "N" && n == 0
	if n < leastRegexArgument[parameter] && !everyMatch || parameter == "endoption" && n > 1 {
		return pgerr.New(pgerr.InvalidParameterValue, "invalid value for parameter \"%s\": %d",
			strings.ToLower(parameter), n)
	}
	switch parameter {
	case "start":
		s.start = n
	case "N":
		s.occurrence = n
	case "endoption":
		s.endOption = n
	default:
		s.group = n
	}
	return nil
}

func (s *regexSearch) all(limit int) ([]regex.Match, error) {
	if s.start > 1 && s.start-1 > utf8.RuneCountInString(s.text) {
		return nil, nil
	}
	return s.regex.FindAll(s.text, types.CharOffset(s.text, s.start-1), limit)
}

// chosen lists the matches that the occurrence or else the g flag asks for.
func (s *regexSearch) chosen() ([]regex.Match, error) {
	if s.occurrence == 0 || s.occurrence < 0 && s.global {
		return s.all(-1)
	}
	n := max(s.occurrence, 1)
	matches, err := s.all(n)
	return matches[min(n-1, len(matches)):], err
}

// span locates the chosen group of the chosen match. Without groups, the first is the whole match.
func (s *regexSearch) span() (start, end int, found bool, err error) {
	matches, err := s.chosen()
	if s.regex.Groups() == 0 && s.group == 1 {
		s.group = 0
	}
	if len(matches) > 0 {
		start, end, found = matches[0].Span(s.group)
	}
	return start, end, found, err
}

func regexpLike(s *regexSearch) (types.Value, error) {
	found, err := s.regex.Matches(s.text)
	return types.Of(found), err
}

func regexpCount(s *regexSearch) (types.Value, error) {
	matches, err := s.all(-1)
	return types.Int(len(matches)), err
}

func regexpInstr(s *regexSearch) (types.Value, error) {
	start, end, found, err := s.span()
	if !found {
		return types.Int(0), err
	}
	return types.Int(utf8.RuneCountInString(s.text[:[...]int{start, end}[s.endOption]]) + 1), err
}

func regexpSubstr(s *regexSearch) (types.Value, error) {
	start, end, found, err := s.span()
	return valueIf(found, s.text[start:end]), err
}

func regexSubstring(s *regexSearch) (types.Value, error) {
	s.group = 1
	return regexpSubstr(s)
}

func regexpMatches(s *regexSearch) ([]types.Value, error) {
	matches, err := s.chosen()
	if err := valuesize.Check(len(matches) * (s.regex.Groups() + 3) * types.BoxBytes); err != nil {
		return nil, err
	}
	arrays := make([]types.Value, len(matches))
	for i, match := range matches {
		var groups []types.Value
		for group := min(1, s.regex.Groups()); group <= s.regex.Groups(); group++ {
			start, end, found := match.Span(group)
			groups = append(groups, valueIf(found, s.text[start:end]))
		}
		arrays[i] = types.Of(types.NewArray(types.Text, groups))
	}
	return arrays, err
}

func regexpMatch(s *regexSearch) (types.Value, error) {
	arrays, err := regexpMatches(s)
	if len(arrays) == 0 {
		return types.Null, err
	}
	return arrays[0], err
}

// regexpSplit ignores an empty match at either end of the text or straight after another match.
func regexpSplit(s *regexSearch) (parts []types.Value, _ error) {
	matches, err := s.all(-1)
	done := 0
	for _, match := range matches {
		if start, end, _ := match.Span(0); start < len(s.text) && end > done {
			parts, done = append(parts, types.Of(s.text[done:start])), end
		}
	}
	return append(parts, types.Of(s.text[done:])), err
}

func regexpSplitToArray(s *regexSearch) (types.Value, error) {
	parts, err := regexpSplit(s)
	return types.Of(types.NewArray(types.Text, parts)), err
}

func regexpReplace(s *regexSearch) (types.Value, error) {
	matches, err := s.chosen()
	var result []byte
	done := 0
	for i := 0; i < len(matches) && err == nil; i++ {
		start, end, _ := matches[i].Span(0)
		result, err = s.appendReplacement(append(result, s.text[done:start]...), matches[i])
		done = end
	}
	return types.Of(string(result) + s.text[done:]), err
}

// appendReplacement expands \1 to \9, \& and \\.
func (s *regexSearch) appendReplacement(buf []byte, match regex.Match) ([]byte, error) {
	for rest := s.replacement; checkValueLength(len(buf)) == nil; {
		plain, after, _ := strings.Cut(rest, `\`)
		if after == "" {
			return append(buf, rest...), nil
		}
		buf, rest = append(buf, plain...), after[1:]
		switch group := strings.IndexByte("&123456789", after[0]); {
		case group >= 0:
			start, end, _ := match.Span(group)
			buf = append(buf, s.text[start:end]...)
		case after[0] == '\\':
			buf = append(buf, '\\')
		default:
			buf = append(buf, '\\', after[0])
		}
	}
	return nil, checkValueLength(len(buf))
}
