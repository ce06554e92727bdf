package collation

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"

	"github.com/freshetdb/freshet/sql/pgerr"
)

func (c *Collation) readBuiltin() error {
	switch c.Locale {
	case "C":
	case "C.UTF-8", "C.UTF8":
		c.Locale, c.letters.casing = "C.UTF-8", oneToOne
	case "PG_UNICODE_FAST":
		c.letters.casing = full
	default:
		return pgerr.New(pgerr.WrongObjectType, `invalid locale name "%s" for builtin provider`, c.Locale)
	}
	return nil
}

func (c *Collation) readLibc() error {
	sorting, _, sortingErr := parseLibc(c.Locale)
	tag, casing, err := parseLibc(c.Ctype)
	c.letters = lettersOf(tag, casing)
	if sorting != language.Und {
		c.order = newOrder(sorting, settings{})
	}
	return cmp.Or(sortingErr, err)
}

var libcName = regexp.MustCompile(`^(C|POSIX|[a-z]{2,3}(?:[_-][A-Z]{2})?)(\.(?i:utf-?8))?$`)

// parseLibc reads a name such as sv_SE.UTF-8. The language of C is undetermined.
func parseLibc(name string) (language.Tag, casing, error) {
	switch parts := libcName.FindStringSubmatch(name); {
	case name == "C" || name == "POSIX":
		return language.Und, asciiOnly, nil
	case parts != nil && parts[1] == "C":
		return language.Und, oneToOne, nil
	case parts != nil:
		if tag, err := language.Parse(parts[1]); err == nil {
			return tag, oneToOne, nil
		}
	}
	return language.Und, 0, pgerr.New(pgerr.InvalidParameterValue, `invalid locale name: "%s"`, name).
		WithHint("A locale is C, C.UTF-8, or a language such as en_US.UTF-8.")
}

// lettersOf keeps the language only if it has cases of its own, so that the others can take short cuts.
func lettersOf(tag language.Tag, casing casing) letters {
	if base, _, _ := tag.Raw(); !slices.Contains([]string{"tr", "az", "lt", "el", "nl"}, base.String()) {
		tag = language.Und
	}
	return letters{casing, tag}
}

// settings are the keys of a language tag's extension -u-, such as ks=level2.
type settings map[string]string

var (
	switches = []string{"true", "false"}
	// settingValues has the keys that are implemented, but for co.
	settingValues = map[string][]string{
		"ks": {"level1", "level2", "level3", "level4", "identic"}, "ka": {"noignore", "shifted"},
		"kf": {"upper", "lower", "false"}, "kb": switches, "kc": switches, "kk": switches, "kn": switches,
	}
	// olderWords are the keys and values of the form de@colStrength=secondary.
	olderWords = map[string]string{
		"colstrength": "ks", "colalternate": "ka", "colcasefirst": "kf", "colbackwards": "kb", "colcaselevel": "kc",
		"colnormalization": "kk", "colnumeric": "kn", "collation": "co", "phonebook": "phonebk",
		"primary": "level1", "secondary": "level2", "tertiary": "level3", "quaternary": "level4",
		"identical": "identic", "non-ignorable": "noignore", "yes": "true", "no": "false",
	}
)

// readICU also puts the locale in its standard form, as PostgreSQL does.
func (c *Collation) readICU() error {
	name, given := splitICU(c.Locale)
	tag, err := language.Raw.Parse(name)
	if err != nil {
		return pgerr.New(pgerr.InvalidParameterValue, `ICU locale "%s" has unknown language "%s"`, c.Locale, name)
	}
	standard := []string{tag.String()}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if err := checkSetting(tag, key, given[key]); err != nil {
			return err
		}
		if len(standard) == 1 {
			standard = append(standard, "u")
		}
		standard = append(standard, strings.TrimSuffix(key+"-"+given[key], "-true"))
	}
	c.Locale, c.letters, c.order = strings.Join(standard, "-"), lettersOf(tag, full), newOrder(tag, given)
	return nil
}

func splitICU(locale string) (name string, given settings) {
	name, older, _ := strings.Cut(strings.ToLower(locale), "@")
	name, extension, _ := strings.Cut(name, "-u-")
	name, _, _ = strings.Cut(name, ".")
	given = settings{}
	for pair := range strings.FieldsFuncSeq(older, func(r rune) bool { return r == ';' }) {
		key, value, _ := strings.Cut(pair, "=")
		given[cmp.Or(olderWords[key], key)] = cmp.Or(olderWords[value], value)
	}
	key := ""
	for part := range strings.FieldsFuncSeq(extension, func(r rune) bool { return r == '-' }) {
		if len(part) == 2 {
			key, part = part, "true"
		}
		given[key] = part
	}
	if name == "" || name == "root" {
		name = "und"
	}
	return name, given
}

func checkSetting(tag language.Tag, key, value string) error {
	switch values := settingValues[key]; {
	case key == "co" && hasVariant(tag, value), slices.Contains(values, value):
		return nil
	case values != nil:
		return pgerr.New(pgerr.InvalidParameterValue, `invalid value "%s" for the collation setting "%s"`, value, key)
	}
	return pgerr.Unsupported(`the collation setting "%s-%s"`, key, value)
}
