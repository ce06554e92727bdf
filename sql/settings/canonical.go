package settings

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// canonicalDefault accepts only the setting's default.
func (s *Setting) canonicalDefault(value, _ string) (canonical string, err error) {
	if s.Kind == Bool {
		if value, err = canonicalBool(s.Name, value); err != nil {
			return "", err
		}
	}
	if !strings.EqualFold(value, s.Default) {
		return "", pgerr.Unsupported("%s = %s", s.Name, syntax.QuoteLiteral(value))
	}
	return s.Default, nil
}

// canonicalApplicationName keeps the name short and printable, as it is shown to other users.
func canonicalApplicationName(value, _ string) (string, error) {
	const maxBytes = 63
	var name strings.Builder
	for _, c := range []byte(value[:min(len(value), maxBytes)]) {
		if c < ' ' || c > '~' {
			fmt.Fprintf(&name, `\x%02x`, c)
		} else {
			name.WriteByte(c)
		}
	}
	return name.String(), nil
}

// canonicalEncoding takes the encodings that need no conversion.
func canonicalEncoding(value, _ string) (string, error) {
	switch strings.NewReplacer("-", "", "_", "", "'", "").Replace(strings.ToLower(value)) {
	case "utf8", "unicode":
		return "UTF8", nil
	case "sqlascii":
		return "SQL_ASCII", nil
	}
	return "", pgerr.Unsupported("conversion between %s and UTF8", value).WithHint("Set client_encoding to UTF8.")
}

func canonicalDateStyle(value, current string) (string, error) {
	style, order, _ := strings.Cut(current, ", ")
	hasOrder := false
	for word := range strings.SplitSeq(strings.ToUpper(value), ",") {
		word = strings.TrimSpace(word)
		switch word {
		case "ISO", "SQL":
			style = word
		case "POSTGRES":
			style = "Postgres"
		case "GERMAN":
			style = "German"
			if !hasOrder {
				order = "DMY"
			}
		case "YMD":
			order, hasOrder = word, true
		case "DMY", "EURO", "EUROPEAN":
			order, hasOrder = "DMY", true
		case "MDY", "US", "NONEURO", "NONEUROPEAN":
			order, hasOrder = "MDY", true
		default:
			return "", invalid("DateStyle", value).WithDetail(`Unrecognized key word: "%s".`, strings.ToLower(word))
		}
	}
	return style + ", " + order, nil
}

func canonicalTimeZone(value, _ string) (string, error) {
	zone, err := calendar.LoadZone(value)
	if err != nil {
		return "", err
	}
	return zone.String(), nil
}

func canonicalSearchPath(value, _ string) (string, error) {
	if strings.Count(value, `"`)%2 != 0 {
		return "", invalid("search_path", value).WithDetail("List syntax is invalid.")
	}
	return value, nil
}
