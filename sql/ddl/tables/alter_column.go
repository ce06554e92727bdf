package tables

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/ddl/sequences"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
)

// columnError says that a column is in no state for a change: `column "c" of relation "t" <state>`.
func columnError(e *rewrite.Edit, code pgerr.Code, column *catalog.Column, state string) *pgerr.Error {
	return pgerr.New(code, `column "%s" of relation "%s" %s`, column.Name, e.Table.Name, state)
}

func dropNotNull(e *rewrite.Edit, column *catalog.Column, _ *pg.AlterTableCmd) error {
	if column.Identity != "" {
		return columnError(e, pgerr.SyntaxError, column, "is an identity column")
	}
	if primary := e.Table.PrimaryKey(); primary != nil && slices.Contains(command.KeyColumns(primary), column.ID) {
		return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" is in a primary key`, column.Name)
	}
	column.NotNull = false
	return nil
}

func changeDefault(e *rewrite.Edit, column *catalog.Column, cmd *pg.AlterTableCmd) error {
	switch {
	case column.Identity != "":
		return columnError(e, pgerr.SyntaxError, column, "is an identity column")
	case column.Generated:
		return columnError(e, pgerr.SyntaxError, column, "is a generated column")
	}
	return setDefault(e, column, cmd.Def)
}

func setExpression(e *rewrite.Edit, column *catalog.Column, cmd *pg.AlterTableCmd) error {
	if !column.Generated {
		return columnError(e, pgerr.ObjectNotInPrerequisiteState, column, "is not a generated column")
	}
	e.Values[column.ID] = plan.Null(column.Type) // a rewrite computes it
	column.Recomputed++
	return setDefault(e, column, cmd.Def)
}

func dropExpression(e *rewrite.Edit, column *catalog.Column, cmd *pg.AlterTableCmd) error {
	if !column.Generated {
		return skipState(e.Command, cmd,
			columnError(e, pgerr.ObjectNotInPrerequisiteState, column, "is not a generated column"))
	}
	column.Generated, column.Default = false, nil
	return nil
}

// skipState is IF EXISTS for a property of a column.
func skipState(c command.Command, cmd *pg.AlterTableCmd, refusal *pgerr.Error) error {
	if !cmd.MissingOk {
		return refusal
	}
	c.Noticef(pgerr.SuccessfulCompletion, "%s, skipping", refusal.Message)
	return nil
}

func addIdentity(e *rewrite.Edit, column *catalog.Column, cmd *pg.AlterTableCmd) error {
	switch {
	case !column.NotNull:
		return columnError(e, pgerr.ObjectNotInPrerequisiteState, column,
			"must be declared NOT NULL before identity can be added")
	case column.Identity != "":
		return columnError(e, pgerr.ObjectNotInPrerequisiteState, column, "is already an identity column")
	case column.Default != nil:
		return columnError(e, pgerr.ObjectNotInPrerequisiteState, column, "already has a default value")
	}
	return makeIdentity(e, column, cmd.Def.GetConstraint())
}

func setIdentity(e *rewrite.Edit, column *catalog.Column, cmd *pg.AlterTableCmd) error {
	if column.Identity == "" {
		return columnError(e, pgerr.ObjectNotInPrerequisiteState, column, "is not an identity column")
	}
	given, err := clause.OptionsOf(cmd.Def.GetList().GetItems())
	if err != nil {
		return err
	}
	if when := given["generated"]; when != nil {
		column.Identity = string(when.Arg.GetInteger().Ival)
	}
	return sequences.ChangeSequence(e.Command, column.Sequence, given)
}

func dropIdentity(c command.Command, table catalog.OID, cmd *pg.AlterTableCmd) error {
	var sequence catalog.OID
	err := onIdentity(func(e *rewrite.Edit, column *catalog.Column, _ *pg.AlterTableCmd) error {
		if column.Identity == "" {
			return skipState(e.Command, cmd,
				columnError(e, pgerr.ObjectNotInPrerequisiteState, column, "is not an identity column"))
		}
		sequence, column.Sequence, column.Identity = column.Sequence, 0, ""
		return nil
	})(c, table, cmd)
	if err != nil || sequence == 0 {
		return err
	}
	return depend.Drop(c, depend.RestrictOnly, command.Object{ID: sequence})
}
