// Package clause reads the names and the options in the tree of a DDL statement.
package clause

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Options are a statement's options by name.
type Options map[string]*pg.DefElem

// OptionsOf refuses an option that is given twice.
func OptionsOf(nodes []*pg.Node) (Options, error) {
	all := Options{}
	for _, node := range nodes {
		option := node.GetDefElem()
		if all[option.Defname] != nil {
			return nil, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Location)
		}
		all[option.Defname] = option
	}
	return all, nil
}

// OptionText is an option's value as written, or "" if it has none.
func OptionText(option *pg.DefElem) string {
	switch arg := option.GetArg().GetNode().(type) {
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival))
	case *pg.Node_Float:
		return arg.Float.Fval
	case *pg.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval)
	default:
		return strings.Join(NameOf(option.GetArg()), ".")
	}
}

// OptionType reads an option that names a type, perhaps in quotes.
func OptionType(option *pg.DefElem) *pg.TypeName {
	if name := option.Arg.GetTypeName(); name != nil {
		return name
	}
	return &pg.TypeName{Names: []*pg.Node{pg.MakeStrNode(OptionText(option))}, Typemod: -1}
}

// OptionBool reads an option that is true when it has no value.
func OptionBool(option *pg.DefElem) (bool, error) {
	if option.Arg == nil {
		return true, nil
	}
	value, ok := types.ParseBool(OptionText(option))
	if !ok {
		return false, pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", option.Defname)
	}
	return value, nil
}

// ConnectionLimit reads CONNECTION LIMIT. It gives nil for none.
func ConnectionLimit(option *pg.DefElem) (*int32, error) {
	if option.Arg == nil {
		return nil, nil
	}
	switch limit := option.Arg.GetInteger(); {
	case limit == nil || limit.Ival < -1:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "invalid connection limit: %s", OptionText(option))
	case limit.Ival == -1:
		return nil, nil
	default:
		return new(limit.Ival), nil
	}
}

// storageParameters tune PostgreSQL's storage, as does each that starts with autovacuum_ or
// vacuum_. They are accepted and have no effect.
var storageParameters = []string{
	"fillfactor", "deduplicate_items", "parallel_workers", "toast_tuple_target",
	"log_autovacuum_min_duration", "user_catalog_table", "n_distinct", "n_distinct_inherited",
	"fastupdate", "gin_pending_list_limit", "buffering", "pages_per_range", "autosummarize",
}

func CheckStorageParameters(nodes []*pg.Node) error {
	return lists.Each(nodes, func(node *pg.Node) error {
		option := node.GetDefElem()
		name := option.Defname
		if slices.Contains(storageParameters, name) || strings.HasPrefix(name, "autovacuum_") ||
			strings.HasPrefix(name, "vacuum_") {
			return nil
		}
		if name == "oids" {
			if on, err := OptionBool(option); err != nil || !on {
				return err
			}
			return pgerr.New(pgerr.FeatureNotSupported, "tables declared WITH OIDS are not supported")
		}
		return pgerr.New(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, name)
	})
}

func CheckTablespace(name string) error {
	if name != "" && name != "pg_default" {
		return pgerr.New(pgerr.UndefinedObject, `tablespace "%s" does not exist`, name)
	}
	return nil
}

// CheckStorage checks the clauses that say how a table is kept.
func CheckStorage(accessMethod, tablespace string, parameters []*pg.Node) error {
	if accessMethod != "" && accessMethod != "heap" {
		return pgerr.New(pgerr.UndefinedObject, `access method "%s" does not exist`, accessMethod)
	}
	if err := CheckTablespace(tablespace); err != nil {
		return err
	}
	return CheckStorageParameters(parameters)
}

// Language reads the language of a routine or a DO block, as a descriptor has it.
func Language(option *pg.DefElem) (string, error) {
	switch name := OptionText(option); strings.ToLower(name) {
	case "sql":
		return "", nil
	case catalog.PLpgSQL:
		return catalog.PLpgSQL, nil
	case "c", "internal":
		return "", pgerr.Unsupported("a function in language %s", name)
	default:
		return "", pgerr.New(pgerr.UndefinedObject, `language "%s" does not exist`, name).
			WithHint("Routines are written in sql or plpgsql.")
	}
}
