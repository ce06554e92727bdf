package syntax

import (
	"strings"

	"github.com/freshetdb/freshet/internal/clip"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// maxNameBytes is the length at which PostgreSQL cuts a name.
const maxNameBytes = 63

// QuoteName returns name as SQL must spell it, in quotes only where quote_ident would use them.
func QuoteName(name string) string {
	plain := name != "" && !isDigit(name[0])
	for i := 0; plain && i < len(name); i++ {
		c := name[i]
		plain = 'a' <= c && c <= 'z' || isDigit(c) || c == '_'
	}
	if category, isKeyword := keywordCategories()[name]; plain && (!isKeyword || category == Unreserved) {
		return name
	}
	return alwaysQuote(name)
}

func alwaysQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteLiteral returns text as a string constant, as quote_literal does.
func QuoteLiteral(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// ParseName reads a dotted name such as `db."My Schema".t` into its parts, folding those without
// quotes to lower case. The text is never read as SQL. A malformed name is 42602.
func ParseName(text string) ([]string, error) {
	var parts []string
	for rest := text; ; {
		part, after, ok := cutNamePart(strings.TrimLeft(rest, whiteSpace))
		after = strings.TrimLeft(after, whiteSpace)
		if !ok || after != "" && after[0] != '.' {
			return nil, pgerr.New(pgerr.InvalidName, "invalid name syntax")
		}
		parts = append(parts, truncateName(part))
		if after == "" {
			return parts, nil
		}
		rest = after[1:]
	}
}

const whiteSpace = " \t\n\r\f\v"

func cutNamePart(text string) (part, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text, "."+whiteSpace)
		if end < 0 {
			end = len(text)
		}
		return foldCase(text[:end]), text[end:], end > 0
	}
	end := closingQuote(text, 0)
	if end < 0 {
		return "", "", false
	}
	return strings.ReplaceAll(text[1:end-1], `""`, `"`), text[end:], end > 2
}

// closingQuote returns the offset just past the quote that closes the one at start, or -1.
// A doubled quote closes nothing.
func closingQuote(text string, start int) int {
	quote := text[start]
	for i := start + 1; ; i++ {
		next := strings.IndexByte(text[i:], quote)
		if next < 0 {
			return -1
		}
		i += next + 1
		if i == len(text) || text[i] != quote {
			return i
		}
	}
}

// foldCase lowers ASCII letters only, as PostgreSQL does in UTF8.
func foldCase(word string) string {
	first := strings.IndexFunc(word, func(r rune) bool { return 'A' <= r && r <= 'Z' })
	if first < 0 {
		return word
	}
	folded := []byte(word)
	for i := first; i < len(folded); i++ {
		folded[i] = lowerByte(folded[i])
	}
	return string(folded)
}

func lowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + ('a' - 'A')
	}
	return c
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func truncateName(name string) string { return clip.Bytes(name, maxNameBytes) }
