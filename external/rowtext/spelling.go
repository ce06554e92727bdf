package rowtext

import (
	"regexp"

	"github.com/freshetdb/freshet/sql/types"
)

var (
	zeroDate  = regexp.MustCompile(`^(\d{4}-00-\d\d|\d{4}-\d\d-00)([ T][\d:.+]+)?$`)
	jdbcYear  = regexp.MustCompile(`^\d{4}-01-01$`)
	anInteger = regexp.MustCompile(`^-?[1-9]\d*$`)
)

// respell translates what MySQL and its JDBC driver write and SQL does not read: a date with zeros for NULL, a boolean
// for a tinyint(1), a date for a year, and any number but zero for true.
func respell(t *types.Type, text string) (field Field, ok bool) {
	isNumber := t.Category == types.CategoryNumeric
	switch {
	case t.Category == types.CategoryDateTime && t != types.Time && zeroDate.MatchString(text):
		return Field{Null: true}, true
	case isNumber && text == "true", t == types.Bool && anInteger.MatchString(text):
		return Field{Text: "1"}, true
	case isNumber && text == "false":
		return Field{Text: "0"}, true
	case isNumber && jdbcYear.MatchString(text):
		return Field{Text: text[:4]}, true
	}
	return Field{}, false
}
