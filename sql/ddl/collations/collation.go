// Package collations has CREATE COLLATION, and reads the locale of a database. A collation is renamed, moved and
// dropped like any other object.
package collations

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Create is CREATE COLLATION. A VERSION has no effect, since indexes keep themselves at the program's.
func Create(c command.Command, stmt *pg.DefineStmt) error {
	head, err := c.TypeHeader(clause.StringsOf(stmt.Defnames))
	if err != nil {
		return err
	}
	definition, err := readDefinition(c, stmt.Definition)
	if err != nil {
		return err
	}
	if err := c.NewIDs(&head.ID); err != nil {
		return err
	}
	rules, err := collation.New(uint32(head.ID), definition)
	if err != nil {
		return err
	}
	err = c.Create(&catalog.Collation{Header: head, Rules: rules})
	return c.SkipIf(stmt.IfNotExists && pgerr.Is(err, pgerr.DuplicateObject), err)
}

var attributes = []string{"from", "locale", "lc_collate", "lc_ctype", "provider", "deterministic", "rules", "version"}

func readDefinition(c command.Command, nodes []*pg.Node) (d collation.Definition, _ error) {
	options, err := clause.OptionsOf(nodes)
	if err != nil {
		return d, err
	}
	for _, node := range nodes {
		if option := node.GetDefElem(); !slices.Contains(attributes, option.Defname) {
			return d, pgerr.New(pgerr.SyntaxError, `collation attribute "%s" not recognized`, option.Defname).
				At(option.Location)
		}
	}
	switch {
	case options["from"] != nil && len(options) > 1,
		options["locale"] != nil && cmp.Or(options["lc_collate"], options["lc_ctype"]) != nil:
		return d, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options")
	case options["from"] != nil:
		return copied(c, clause.NameOf(options["from"].Arg))
	case options["rules"] != nil:
		return d, pgerr.Unsupported("a collation with RULES")
	}
	return described(options)
}

func copied(c command.Command, name []string) (d collation.Definition, _ error) {
	original, err := bind.Collation(c.Env, name, types.Text)
	switch {
	case err != nil:
		return d, err
	case original == collation.Default:
		return d, pgerr.New(pgerr.InvalidObjectDefinition, `collation "default" cannot be copied`)
	}
	return original.Definition, nil
}

func described(options clause.Options) (d collation.Definition, err error) {
	if d.Provider, err = readProvider(options["provider"]); err != nil {
		return d, err
	}
	if option := options["deterministic"]; option != nil {
		deterministic, err := clause.OptionBool(option)
		if d.Nondeterministic = !deterministic; err != nil {
			return d, err
		}
	}
	d.Locale = clause.OptionText(options["locale"])
	switch {
	case options["locale"] != nil:
	case d.Provider == collation.Libc && options["lc_collate"] != nil && options["lc_ctype"] != nil:
		d.Locale, d.Ctype = clause.OptionText(options["lc_collate"]), clause.OptionText(options["lc_ctype"])
	default:
		err = pgerr.New(pgerr.InvalidObjectDefinition, `parameter "locale" must be specified`)
	}
	return d, err
}

func readProvider(option *pg.DefElem) (collation.Provider, error) {
	name := cmp.Or(clause.OptionText(option), "libc")
	provider, found := collation.Providers[strings.ToLower(name)]
	if !found {
		return "", pgerr.New(pgerr.InvalidObjectDefinition, "unrecognized collation provider: %s", name)
	}
	return provider, nil
}

// Refresh is ALTER COLLATION … REFRESH VERSION, which finds nothing to do: outdated indexes are rebuilt at the start.
func Refresh(c command.Command, stmt *pg.AlterCollationStmt) error {
	if _, err := bind.Collation(c.Env, clause.StringsOf(stmt.Collname), types.Text); err != nil {
		return err
	}
	c.Noticef(pgerr.SuccessfulCompletion, "version has not changed")
	return nil
}
