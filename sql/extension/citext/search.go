package citext

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// patternFunctions are those of text, taking citext for the subject and the pattern, and blind to case.
func patternFunctions() (functions []builtin.Function) {
	for _, name := range []string{
		"~~", "!~~", "~~*", "!~~*", "~", "!~", "~*", "!~*",
		"regexp_match", "regexp_matches", "regexp_replace", "regexp_split_to_array", "regexp_split_to_table",
	} {
		for _, function := range builtin.Declared(name) {
			if slices.ContainsFunc(function.Args, func(t *types.Type) bool { return t != types.Text }) {
				continue
			}
			function = function.IgnoringCase()
			if function.IsOperator() {
				function.Args = []*types.Type{Type, types.Text}
				functions = append(functions, function)
			}
			function.Args = append([]*types.Type{Type, Type}, function.Args[2:]...)
			functions = append(functions, function)
		}
	}
	return functions
}

var stringFunctions = []builtin.Function{
	builtin.Fn("strpos", types.Int4, builtin.Pure2(position), Type, Type),
	builtin.Fn("replace", types.Text, builtin.Ternary(replace), Type, Type, Type),
	builtin.Fn("split_part", types.Text, builtin.OnValues(splitPart), Type, Type, types.Int4),
	builtin.Fn("translate", types.Text, builtin.Ternary(translate), Type, Type, types.Text),
}

func position(s, wanted string) int64 {
	if before, _, found := strings.Cut(strings.ToLower(s), strings.ToLower(wanted)); found {
		return int64(utf8.RuneCountInString(before)) + 1
	}
	return 0
}

// split gives the parts of s as they are written. Lower case keeps the number of characters, if not of bytes.
func split(s, separator string, each func(part string) (more bool)) {
	if separator == "" {
		each(s)
		return
	}
	skipped := utf8.RuneCountInString(separator)
	for part := range strings.SplitSeq(strings.ToLower(s), strings.ToLower(separator)) {
		end := types.CharOffset(s, utf8.RuneCountInString(part))
		if !each(s[:end]) {
			return
		}
		s = s[end+types.CharOffset(s[end:], skipped):]
	}
}

func replace(s, old, replacement string) (_ string, err error) {
	var result []byte
	split(s, old, func(part string) bool {
		result = append(append(result, part...), replacement...)
		err = valuesize.Check(len(result))
		return err == nil
	})
	return string(result[:len(result)-len(replacement)]), err
}

// splitPart is NULL for a field that is not there, unlike that of text.
func splitPart(_ *builtin.Call, args []types.Value) (found types.Value, _ error) {
	field := args[2].Int()
	split(args[0].Text(), args[1].Text(), func(part string) bool {
		if field--; field == 0 {
			found = types.Of(part)
		}
		return field > 0
	})
	return found, nil
}

func translate(s, from, to string) (string, error) {
	table := builtin.TranslationTable(strings.ToLower(from), to)
	return strings.Map(func(r rune) rune {
		if target, listed := table[unicode.ToLower(r)]; listed {
			return target
		}
		return r
	}, s), valuesize.Check(len(s) * utf8.UTFMax)
}
