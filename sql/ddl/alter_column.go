package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// columnError says that a column is in no state for a change: `column "c" of relation "t" <state>`.
func (e *tableEdit) columnError(code pgerr.Code, column *catalog.Column, state string) *pgerr.Error {
	return pgerr.New(code, `column "%s" of relation "%s" %s`, column.Name, e.table.Name, state)
}

func (e *tableEdit) dropNotNull(column *catalog.Column, _ *pg.AlterTableCmd) error {
	if column.Identity != "" {
		return e.columnError(pgerr.SyntaxError, column, "is an identity column")
	}
	if primary := e.table.PrimaryKey(); primary != nil && slices.Contains(keyColumns(primary), column.ID) {
		return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" is in a primary key`, column.Name)
	}
	column.NotNull = false
	return nil
}

func (e *tableEdit) changeDefault(column *catalog.Column, cmd *pg.AlterTableCmd) error {
	switch {
	case column.Identity != "":
		return e.columnError(pgerr.SyntaxError, column, "is an identity column")
	case column.Generated:
		return e.columnError(pgerr.SyntaxError, column, "is a generated column")
	}
	return e.setDefault(column, cmd.Def)
}

func (e *tableEdit) setExpression(column *catalog.Column, cmd *pg.AlterTableCmd) error {
	if !column.Generated {
		return e.columnError(pgerr.ObjectNotInPrerequisiteState, column, "is not a generated column")
	}
	e.values[column.ID] = plan.Null(column.Type) // a rewrite computes it
	return e.setDefault(column, cmd.Def)
}

func (e *tableEdit) dropExpression(column *catalog.Column, cmd *pg.AlterTableCmd) error {
	if !column.Generated {
		return e.skipState(cmd, e.columnError(pgerr.ObjectNotInPrerequisiteState, column, "is not a generated column"))
	}
	column.Generated, column.Default = false, nil
	return nil
}

// skipState is IF EXISTS for a property of a column.
func (c command) skipState(cmd *pg.AlterTableCmd, refusal *pgerr.Error) error {
	if !cmd.MissingOk {
		return refusal
	}
	c.notice(pgerr.SuccessfulCompletion, "%s, skipping", refusal.Message)
	return nil
}

func (e *tableEdit) addIdentity(column *catalog.Column, cmd *pg.AlterTableCmd) error {
	switch {
	case !column.NotNull:
		return e.columnError(pgerr.ObjectNotInPrerequisiteState, column, "must be declared NOT NULL before identity can be added")
	case column.Identity != "":
		return e.columnError(pgerr.ObjectNotInPrerequisiteState, column, "is already an identity column")
	case column.Default != nil:
		return e.columnError(pgerr.ObjectNotInPrerequisiteState, column, "already has a default value")
	}
	return e.makeIdentity(column, cmd.Def.GetConstraint())
}

func (e *tableEdit) setIdentity(column *catalog.Column, cmd *pg.AlterTableCmd) error {
	if column.Identity == "" {
		return e.columnError(pgerr.ObjectNotInPrerequisiteState, column, "is not an identity column")
	}
	given, err := optionsOf(cmd.Def.GetList().GetItems())
	if err != nil {
		return err
	}
	if when := given["generated"]; when != nil {
		column.Identity = string(when.Arg.GetInteger().Ival)
	}
	return e.changeSequence(column.Sequence, given)
}

func (c command) dropIdentity(table catalog.OID, cmd *pg.AlterTableCmd) error {
	var sequence catalog.OID
	err := onColumn(func(e *tableEdit, column *catalog.Column, _ *pg.AlterTableCmd) error {
		if column.Identity == "" {
			return e.skipState(cmd, e.columnError(pgerr.ObjectNotInPrerequisiteState, column, "is not an identity column"))
		}
		sequence, column.Sequence, column.Identity = column.Sequence, 0, ""
		return nil
	})(c, table, cmd)
	if err != nil || sequence == 0 {
		return err
	}
	return c.drop(restrict, object{id: sequence})
}

func (e *tableEdit) changeType(column *catalog.Column, cmd *pg.AlterTableCmd) error {
	definition, old := cmd.Def.GetColumnDef(), *column
	t, mod, err := e.columnType(definition)
	if err != nil {
		return err
	}
	if err := checkColumnType(column.Name, t); err != nil {
		return err
	}
	if err := e.requireRetypable(column); err != nil {
		return err
	}
	column.Type, column.TypeID, column.Mod = t, t.OID, mod
	if definition.RawDefault != nil || !holdsAll(column, &old) {
		if e.values[column.ID], err = e.conversion(column, definition.RawDefault); err != nil {
			return err
		}
		// The log does not carry the new values, so to its readers this is a change even if the type stays.
		e.table.Version = e.before.Version + 1
	}
	if column.Sequence != 0 {
		if !t.IsInteger() {
			return errIdentityType()
		}
		as := &pg.DefElem{Arg: &pg.Node{Node: &pg.Node_TypeName{TypeName: definition.TypeName}}}
		if err := e.changeSequence(column.Sequence, options{"as": as}); err != nil {
			return err
		}
	}
	if err := e.retypeDefault(column, &old); err != nil {
		return err
	}
	return e.recheckKeys(column)
}

// holdsAll reports whether every value of an old column is, as stored, a value of the new one.
func holdsAll(column, old *catalog.Column) bool {
	isText := func(t *types.Type) bool { return t == types.Text || t == types.Varchar }
	if isText(column.Type) && isText(old.Type) {
		return column.Mod == types.NoMod || old.Mod != types.NoMod && column.Mod >= old.Mod
	}
	return column.TypeID == old.TypeID && (column.Mod == old.Mod || column.Mod == types.NoMod)
}

// requireRetypable refuses a column whose type a view or a generated column has taken on.
func (e *tableEdit) requireRetypable(column *catalog.Column) error {
	for _, d := range e.dependents(columnObject(e.table.ID, columnPart, column.ID)) {
		switch relation := e.Catalog().Relation(d.dependent.id); {
		case relation != nil && relation.Query != nil:
			return pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
				WithDetail(`rule _RETURN on %s depends on column "%s"`, e.describe(d.dependent), column.Name)
		case d.dependent.part == columnPart:
			return pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a generated column").
				WithDetail(`Column "%s" is used by generated column "%s".`, column.Name, d.dependent.column(relation).Name)
		}
	}
	return nil
}

// conversion is the expression of a retyped column's new value: USING, or else an assignment cast.
func (e *tableEdit) conversion(column *catalog.Column, using *pg.Node) (plan.Expr, error) {
	node := using
	switch {
	case using == nil:
		node = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(column.Name)}, -1)
	case column.Generated:
		return nil, pgerr.New(pgerr.InvalidColumnDefinition, "cannot specify USING when altering type of generated column")
	case e.table.Kind != catalog.Table:
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, e.table.Name)
	}
	if e.table.Kind != catalog.Table {
		return nil, nil
	}
	use := bind.Use{Kind: bind.Transform}
	if node.GetAConst().GetSval() != nil || node.GetAConst().GetIsnull() {
		use.Column = column // the literal takes its type from there
	}
	_, bound, err := bind.FreezeExpr(e.Session, e.before, node, use)
	if err != nil {
		return nil, err
	}
	value, err := bind.Assign(bound.Expr, column)
	switch {
	case !pgerr.Is(err, pgerr.DatatypeMismatch):
		return value, err
	case using != nil:
		return nil, pgerr.New(pgerr.DatatypeMismatch, `result of USING clause for column "%s" cannot be cast automatically to type %s`, column.Name, column.Type).
			WithHint("You might need to add an explicit cast.")
	default:
		return nil, pgerr.New(pgerr.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`, column.Name, column.Type).
			WithHint(`You might need to specify "USING %s::%s".`, quote(column.Name), column.Type.Format(column.Mod))
	}
}

// retypeDefault checks that a column's default still fits. A bare literal keeps the type that it
// was read as.
func (e *tableEdit) retypeDefault(column, old *catalog.Column) error {
	if column.Default == nil {
		return nil
	}
	node, err := e.thaw(e.before, *column.Default)
	if err != nil {
		return err
	}
	if node.GetAConst().GetSval() != nil {
		_, err = bind.Assign(plan.Null(old.Type), column)
	}
	if err == nil {
		err = e.setDefault(column, node)
	}
	if pgerr.Is(err, pgerr.DatatypeMismatch) {
		return pgerr.New(pgerr.DatatypeMismatch, `default for column "%s" cannot be cast automatically to type %s`, column.Name, column.Type)
	}
	return err
}

// recheckKeys checks that the indexes and foreign keys on a retyped column can still work.
func (e *tableEdit) recheckKeys(column *catalog.Column) error {
	current := func(id catalog.OID) *catalog.Relation {
		if id == e.table.ID {
			return e.table
		}
		return e.Catalog().Relation(id)
	}
	return each(e.dependents(columnObject(e.table.ID, columnPart, column.ID)), func(d dependency) error {
		switch table := current(d.dependent.id); {
		case d.dependent.part == indexPart && slices.Contains(keyColumns(d.dependent.index(table)), column.ID):
			return requireOrdered(column.Type)
		case d.dependent.part == foreignKeyPart:
			key := d.dependent.foreignKey(table)
			return checkKeyColumns(table, current(key.Table), key)
		}
		return nil
	})
}
