package tables

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

var checkOptions = map[pg.ViewCheckOption]string{
	pg.ViewCheckOption_LOCAL_CHECK_OPTION: "local", pg.ViewCheckOption_CASCADED_CHECK_OPTION: "cascaded",
}

// optionsGiven are those of CREATE VIEW's WITH list and of its CHECK OPTION.
func optionsGiven(stmt *pg.ViewStmt) []*pg.Node {
	level, given := checkOptions[stmt.WithCheckOption]
	if !given {
		return stmt.Options
	}
	return append(slices.Clip(stmt.Options), pg.MakeSimpleDefElemNode(catalog.CheckOption, pg.MakeStrNode(level), -1))
}

// setViewOptions adds options to a view that has its query, in the place of any of the same names.
func setViewOptions(c command.Command, view *catalog.Relation, nodes []*pg.Node) error {
	options := withoutOptions(view, nodes)
	for _, node := range nodes {
		name, value := node.GetDefElem().Defname, "true"
		if node.GetDefElem().Arg != nil {
			value = clause.OptionText(node.GetDefElem())
		}
		if err := checkViewOption(name, value); err != nil {
			return err
		}
		if slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, name+"=") }) {
			return pgerr.New(pgerr.InvalidParameterValue, `parameter "%s" specified more than once`, name)
		}
		options = append(options, name+"="+value)
	}
	view.View().Options = options
	if view.Option(catalog.CheckOption) == "" {
		return nil
	}
	return bind.RequireSimple(c.Env, view)
}

func withoutOptions(view *catalog.Relation, nodes []*pg.Node) []string {
	return slices.DeleteFunc(slices.Clone(view.View().Options), func(option string) bool {
		return slices.ContainsFunc(nodes, func(node *pg.Node) bool {
			return strings.HasPrefix(option, node.GetDefElem().Defname+"=")
		})
	})
}

func checkViewOption(name, value string) error {
	switch name {
	case catalog.CheckOption:
		if !strings.EqualFold(value, "local") && !strings.EqualFold(value, "cascaded") {
			return pgerr.New(pgerr.InvalidParameterValue, `invalid value for enum option "%s": %s`, name, value).
				WithDetail(`Valid values are "local" and "cascaded".`)
		}
	case catalog.SecurityBarrier, catalog.SecurityInvoker:
		if _, ok := types.ParseBool(value); !ok {
			return pgerr.New(pgerr.InvalidParameterValue, `invalid value for boolean option "%s": %s`, name, value)
		}
	default:
		return pgerr.New(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, name)
	}
	return nil
}

// alterViewOptions is ALTER VIEW … SET or RESET.
func alterViewOptions(c command.Command, id catalog.OID, cmd *pg.AlterTableCmd) error {
	if err := c.LockTable(id, lock.AccessExclusive); err != nil {
		return err
	}
	return command.Update(c, id, func(view *catalog.Relation) error {
		nodes := cmd.Def.GetList().GetItems()
		if cmd.Subtype == pg.AlterTableType_AT_SetRelOptions {
			return setViewOptions(c, view, nodes)
		}
		view.View().Options = withoutOptions(view, nodes)
		return nil
	})
}
