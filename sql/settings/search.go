package settings

import (
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/datatype/textsearch/language"
	"github.com/freshetdb/freshet/sql/pgerr"
)

var searchSettings = []*Setting{
	{
		Name: "default_text_search_config", Default: "pg_catalog.english", Kind: String, Context: User,
		canonical:   canonicalSearchConfig,
		Description: "The language of the text search functions that are not given one.",
	},
	threshold("pg_trgm.similarity_threshold", "0.3", "%"),
	threshold("pg_trgm.word_similarity_threshold", "0.6", "<%"),
	threshold("pg_trgm.strict_word_similarity_threshold", "0.5", "<<%"),
}

func canonicalSearchConfig(value, _ string) (string, error) {
	l, err := language.Named(value)
	if pgerr.Is(err, pgerr.UndefinedObject) {
		return "", invalid("default_text_search_config", value)
	} else if err != nil {
		return "", err
	}
	return "pg_catalog." + l.Name, nil
}

func threshold(name, value, operator string) *Setting {
	return &Setting{
		Name: name, Default: value, Kind: Real, Context: User,
		Description: "The least similarity for which pg_trgm's operator " + operator + " is true.",
		canonical: func(value, _ string) (string, error) {
			share, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			if err != nil || !(0 <= share && share <= 1) {
				return "", invalid(name, value).WithHint("It must be from 0 to 1.")
			}
			return strconv.FormatFloat(share, 'g', -1, 64), nil
		},
	}
}
