package builtin

import (
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// patternSubjects are matched as they are, so char(n) keeps its padding.
var patternSubjects = []*types.Type{types.Text, types.Bpchar, types.Name}

func init() {
	for _, t := range patternSubjects {
		register([]Function{
			fn("~~", types.Bool, like(likeMode{}), t, types.Text),
			fn("!~~", types.Bool, like(likeMode{negated: true}), t, types.Text),
			fn("~~*", types.Bool, like(likeMode{ignoreCase: true}), t, types.Text),
			fn("!~~*", types.Bool, like(likeMode{ignoreCase: true, negated: true}), t, types.Text),
		})
	}
	register([]Function{
		fn("~~", types.Bool, like(likeMode{bytewise: true}), types.Bytea, types.Bytea),
		fn("!~~", types.Bool, like(likeMode{bytewise: true, negated: true}), types.Bytea, types.Bytea),
		fn("like_escape", types.Text, Binary(likeEscape), types.Text, types.Text),
		fn("like_escape", types.Bytea, Binary(likeEscape), types.Bytea, types.Bytea),
		fn("similar_to_escape", types.Text,
			Unary(func(pattern string) (string, error) { return similarToRegex(pattern, `\`) }), types.Text),
		fn("similar_to_escape", types.Text, Binary(similarToRegex), types.Text, types.Text),
	})
}

type likeMode struct {
	negated, ignoreCase, bytewise bool
	stop                          Interruption
	letters                       *collation.Collation
}

func like(mode likeMode) Scalar {
	return PerCall(func(call *Call) Scalar {
		mode := mode
		mode.stop, mode.ignoreCase = InterruptionOf(call.Env), mode.ignoreCase || call.ignoresCase
		mode.letters = call.letters
		if loose := call.Args[0].Order; loose != nil {
			return Binary(func(text, pattern string) (bool, error) {
				matches, err := mode.matchLoosely(loose, text, pattern)
				return matches != mode.negated, err
			})
		}
		source, matcher := "", mode.compile("")
		return Binary(func(text, pattern string) (bool, error) {
			if pattern != source {
				source, matcher = pattern, mode.compile(pattern)
			}
			if mode.ignoreCase {
				text = mode.letters.Lower(text)
			}
			matches, err := matcher(text)
			return matches != mode.negated, err
		})
	})
}

// compile searches for whole substrings when % is the pattern's only special character.
func (mode likeMode) compile(pattern string) func(text string) (bool, error) {
	if mode.ignoreCase {
		pattern = mode.letters.Lower(pattern)
	}
	const mostParts = 1 << 10
	parts := strings.SplitN(pattern, "%", mostParts)
	if len(parts) == 1 || len(parts) == mostParts || strings.ContainsAny(pattern, `_\`) {
		return func(text string) (bool, error) { return mode.match(text, pattern) }
	}
	first, middle, last := parts[0], parts[1:len(parts)-1], parts[len(parts)-1]
	return func(text string) (bool, error) {
		text, found := strings.CutPrefix(text, first)
		for i := 0; found && i < len(middle); i++ {
			_, text, found = strings.Cut(text, middle[i])
		}
		return found && strings.HasSuffix(text, last), nil
	}
}

// match goes back only to the latest %, since whatever an earlier one could absorb, that one can too.
func (mode likeMode) match(text, pattern string) (bool, error) {
	const longRetry = 16
	var retryText, retryPattern string
	for text != "" {
		literal := strings.TrimPrefix(pattern, `\`)
		switch {
		case pattern == "%":
			return true, nil
		case pattern == `\`:
			return false, errTrailingEscape()
		case strings.HasPrefix(pattern, "%"):
			pattern = pattern[1:]
			retryText, retryPattern = text, pattern
		case strings.HasPrefix(pattern, "_"):
			text, pattern = mode.skipOne(text), pattern[1:]
		case literal != "" && literal[0] == text[0]:
			text, pattern = text[1:], literal[1:]
		case retryText == "":
			return false, nil
		case len(retryText)-len(text) > longRetry && mode.stop() != nil:
			return false, mode.stop()
		default:
			retryText = mode.skipOne(retryText)
			text, pattern = retryText, retryPattern
		}
	}
	return strings.Trim(pattern, "%") == "", nil
}

func errTrailingEscape() error {
	return pgerr.New(pgerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
}

func (mode likeMode) skipOne(text string) string {
	if mode.bytewise {
		return text[1:]
	}
	_, size := utf8.DecodeRuneInString(text)
	return text[size:]
}

func checkEscapeString(escape string) error {
	if utf8.RuneCountInString(escape) > 1 {
		return pgerr.New(pgerr.InvalidEscapeSequence, "invalid escape string").
			WithHint("Escape string must be empty or one character.")
	}
	return nil
}

// likeEscape rewrites a pattern to use the backslash as its escape character.
func likeEscape(pattern, escape string) (string, error) {
	var result strings.Builder
	for escaped := false; pattern != ""; {
		character := pattern[:types.CharOffset(pattern, 1)]
		pattern = pattern[len(character):]
		switch {
		case escaped:
			escaped = false
		case character == escape:
			character, escaped = `\`, true
		case character == `\`:
			character = `\\`
		}
		result.WriteString(character)
	}
	return result.String(), checkEscapeString(escape)
}

var (
	similarOperators = map[string]string{"%": ".*", "_": ".", "(": "(?:", `\`: `\\`, ".": `\.`, "^": `\^`, "$": `\$`}
	// similarSeparators surround the part that substring returns, and keep what precedes it short.
	similarSeparators = []string{"){1,1}?(", "){1,1}(?:"}
)

// similarToRegex rewrites the pattern of SIMILAR TO as a regular expression.
func similarToRegex(pattern, escape string) (string, error) {
	var result strings.Builder
	separators, brackets, escaped := similarSeparators, bracketTracker{}, false
	for character := range strings.SplitSeq(pattern, "") {
		switch {
		case escaped && character == `"` && brackets.depth == 0:
			if len(separators) == 0 {
				return "", pgerr.New(pgerr.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			character, separators, escaped = separators[0], separators[1:], false
		case escaped:
			character, escaped, brackets.hasMember = `\`+character, false, true
		case character == escape:
			character, escaped = "", true
		case brackets.inside(character):
			character = strings.ReplaceAll(character, `\`, `\\`)
		case similarOperators[character] != "":
			character = similarOperators[character]
		}
		result.WriteString(character)
	}
	return "^(?:" + result.String() + ")$", checkEscapeString(escape)
}

// bracketTracker follows a bracket expression, in which a leading ] is a member and not the end.
type bracketTracker struct {
	depth              int
	negated, hasMember bool
}

// inside reports whether the next character belongs to a bracket expression.
func (b *bracketTracker) inside(character string) bool {
	switch {
	case b.depth == 0:
		if character != "[" {
			return false
		}
		*b = bracketTracker{depth: 1}
	case character == "^" && !b.negated && !b.hasMember:
		b.negated = true
	case character == "]" && b.hasMember:
		b.depth--
	case character == "[":
		b.depth, b.hasMember = b.depth+1, true
	default:
		b.hasMember = true
	}
	return true
}
