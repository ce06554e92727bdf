package collations

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/collation"
)

var localeOptions = []string{"locale", "lc_collate", "lc_ctype", "locale_provider", "builtin_locale", "icu_locale"}

// IsLocaleOption reports whether [Locale] reads a database's option.
func IsLocaleOption(name string) bool { return slices.Contains(localeOptions, name) }

// Locale reads a database's options. What they leave out is as in inherited, which is the result if they have none.
func Locale(options clause.Options, inherited *collation.Collation) (_ *collation.Collation, err error) {
	if !slices.ContainsFunc(localeOptions, func(name string) bool { return options[name].GetArg() != nil }) {
		return inherited, nil
	}
	given := func(name string) string {
		return cmp.Or(clause.OptionText(options[name]), clause.OptionText(options["locale"]))
	}
	d := inherited.Definition
	if option := options["locale_provider"]; option.GetArg() != nil {
		if d.Provider, err = readProvider(option); err != nil {
			return nil, err
		}
	}
	if d.Provider != inherited.Provider {
		d.Locale, d.Ctype = "", ""
	}
	for _, other := range []collation.Provider{collation.Builtin, collation.ICU} {
		if name := other.String() + "_locale"; d.Provider != other && options[name].GetArg() != nil {
			return nil, pgerr.New(pgerr.InvalidObjectDefinition,
				"%s cannot be specified unless locale provider is %s", name, other.String())
		}
	}
	if d.Provider == collation.Libc {
		d.Locale = cmp.Or(given("lc_collate"), d.Locale, collation.Initial.Locale)
		d.Ctype = cmp.Or(given("lc_ctype"), d.Ctype, collation.Initial.Ctype)
	} else if d.Locale = cmp.Or(given(d.Provider.String()+"_locale"), d.Locale); d.Locale == "" {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "LOCALE must be specified")
	}
	locale, err := collation.New(0, d)
	if pgerr.Is(err, pgerr.InvalidParameterValue) && d.Provider == collation.Libc {
		refusal := pgerr.From(err)
		refusal.Code = pgerr.WrongObjectType // as PostgreSQL has it for a database
		return nil, refusal
	}
	return locale, err
}
