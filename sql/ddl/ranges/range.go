// Package ranges has CREATE TYPE … AS RANGE, which makes a range type and its multirange type.
package ranges

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/clip"
	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

var attributes = []string{
	"subtype", "subtype_opclass", "collation", "canonical", "subtype_diff", "multirange_type_name",
}

// Create is CREATE TYPE … AS RANGE.
func Create(c command.Command, stmt *pg.CreateRangeStmt) error {
	head, err := c.TypeHeader(clause.StringsOf(stmt.TypeName))
	if err != nil {
		return err
	}
	given, err := readAttributes(stmt.Params)
	if err != nil {
		return err
	}
	single := &catalog.Range{Header: head}
	if err := define(c, single, given); err != nil {
		return err
	}
	if err := add(c, single); err != nil {
		return err
	}
	multi := &catalog.Range{Multi: true, Over: single.ID}
	multi.Parent, multi.Name = head.Parent, multirangeName(head.Name)
	if name := given["multirange_type_name"]; name != nil {
		if multi.Header, err = c.TypeHeader(clause.NameOf(name.Arg)); err != nil {
			return err
		}
	}
	multi.Grants = []catalog.Grant{} // not the defaults, since its range's are those that count
	return add(c, multi)
}

func readAttributes(nodes []*pg.Node) (clause.Options, error) {
	given := clause.Options{}
	for _, node := range nodes {
		switch option := node.GetDefElem(); {
		case !slices.Contains(attributes, option.Defname):
			return nil, pgerr.New(pgerr.SyntaxError, `type attribute "%s" not recognized`, option.Defname)
		case given[option.Defname] != nil:
			return nil, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Location)
		case option.Arg == nil:
			return nil, pgerr.New(pgerr.SyntaxError, "%s requires a parameter", option.Defname)
		default:
			given[option.Defname] = option
		}
	}
	switch {
	case given["subtype"] == nil:
		return nil, pgerr.New(pgerr.SyntaxError, `type attribute "subtype" is required`)
	case given["canonical"] != nil:
		return nil, pgerr.Unsupported("a range type with a canonical function")
	}
	return given, nil
}

func define(c command.Command, single *catalog.Range, given clause.Options) error {
	subtype, _, err := c.UsableType(clause.OptionType(given["subtype"]))
	if err != nil {
		return err
	}
	switch element := cmp.Or(subtype.Elem, subtype); {
	case element.Category == types.CategoryPseudo || element == types.Unknown:
		return pgerr.New(pgerr.DatatypeMismatch, "range subtype cannot be %s", subtype)
	case !subtype.Ordered():
		return pgerr.New(pgerr.UndefinedObject, `data type %s has no default operator class for access method "btree"`,
			subtype)
	}
	single.Over = subtype.OID
	if single.Collation, err = readCollation(c, given["collation"], subtype); err != nil {
		return err
	}
	if single.Diff, err = readDiff(c, given["subtype_diff"], subtype); err != nil {
		return err
	}
	return checkOperatorClass(given["subtype_opclass"], subtype.Base())
}

// readCollation takes those that sort by code point, as all ranges do.
func readCollation(c command.Command, option *pg.DefElem, subtype *types.Type) (string, error) {
	var name []string
	if option != nil {
		name = clause.NameOf(option.Arg)
	}
	if name != nil && !subtype.Collatable() {
		return "", pgerr.New(pgerr.WrongObjectType, "range collation specified but subtype does not support collation")
	}
	named, err := bind.Collation(c.Env, name, subtype)
	if named == collation.Default {
		named = nil
	}
	switch order := cmp.Or(named, subtype.OwnCollation(), c.Catalog().Database(c.Path().Database).Locale()); {
	case err == nil && subtype.Collatable() && !order.SortsByBytes():
		return "", pgerr.Unsupported("a range type in the order of a language").WithHint(`Give it COLLATION = "C".`)
	case named == nil:
		return "", err
	}
	return "C", nil
}

// checkOperatorClass takes the classes that order a type as it is ordered anyway.
func checkOperatorClass(option *pg.DefElem, subtype *types.Type) error {
	if option == nil {
		return nil
	}
	name := lists.Last(clause.NameOf(option.Arg))
	over := types.ByName(strings.TrimSuffix(strings.TrimSuffix(name, "_ops"), "_pattern"))
	if over == nil || !strings.HasSuffix(name, "_ops") || !types.SameKeys(over, subtype) {
		return pgerr.Unsupported(`a range type of %s with the operator class "%s"`, subtype, name)
	}
	return nil
}

func readDiff(c command.Command, option *pg.DefElem, subtype *types.Type) (*catalog.Callee, error) {
	if option == nil {
		return nil, nil
	}
	name := clause.NameOf(option.Arg)
	diff, err := bind.FindSupport(c.Env, name, []*types.Type{subtype, subtype})
	if err != nil {
		return nil, err
	}
	if diff.Result != types.Float8 || diff.Volatility != builtin.Immutable {
		return nil, pgerr.New(pgerr.InvalidObjectDefinition,
			"range subtype diff function %s must be immutable and return type double precision", lists.Last(name))
	}
	return &diff.Callee, nil
}

func multirangeName(name string) string {
	const suffix = "_multirange"
	if strings.Contains(name, "range") {
		return types.ClipName(strings.Replace(name, "range", "multirange", 1))
	}
	return clip.Bytes(name, types.MaxNameBytes-len(suffix)) + suffix
}

func add(c command.Command, r *catalog.Range) error {
	if err := c.RequireTypeNameFree(r); err != nil {
		return err
	}
	if err := c.NewIDs(&r.ArrayID); err != nil {
		return err
	}
	return c.Create(r)
}
