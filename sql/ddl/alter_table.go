package ddl

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// action is one kind of ALTER TABLE subcommand. Each is carried out whole before the next.
type action struct {
	// pass orders a statement's actions, so that drops come before the additions that replace them.
	pass pass
	// kinds are the kinds of relation that have the action, as their letters; an index is i.
	kinds string
	// mode is the lock needed, when that is not AccessExclusive.
	mode lock.Mode
	run  func(c command, table catalog.OID, cmd *pg.AlterTableCmd) error
}

type pass uint8

const (
	dropPass pass = iota
	typePass
	columnPass
	attributePass
	constraintPass
	foreignKeyPass
	lastPass
)

var actions = map[pg.AlterTableType]action{
	pg.AlterTableType_AT_DropColumn:      {pass: dropPass, kinds: "rf", run: command.dropColumn},
	pg.AlterTableType_AT_DropConstraint:  {pass: dropPass, kinds: "rf", run: command.dropConstraint},
	pg.AlterTableType_AT_DropNotNull:     {pass: dropPass, kinds: "rf", run: onColumn((*tableEdit).dropNotNull)},
	pg.AlterTableType_AT_DropIdentity:    {pass: dropPass, kinds: "r", run: command.dropIdentity},
	pg.AlterTableType_AT_DropExpression:  {pass: dropPass, kinds: "r", run: onColumn((*tableEdit).dropExpression)},
	pg.AlterTableType_AT_AlterColumnType: {pass: typePass, kinds: "rf", run: onColumn((*tableEdit).changeType)},
	pg.AlterTableType_AT_AddColumn:       {pass: columnPass, kinds: "rf", run: command.addColumn},
	pg.AlterTableType_AT_SetExpression:   {pass: attributePass, kinds: "r", run: onColumn((*tableEdit).setExpression)},
	pg.AlterTableType_AT_ColumnDefault:   {pass: constraintPass, kinds: "rfv", run: onColumn((*tableEdit).changeDefault)},
	pg.AlterTableType_AT_SetNotNull: {pass: attributePass, kinds: "rf", run: onColumn(func(_ *tableEdit, column *catalog.Column, _ *pg.AlterTableCmd) error {
		column.NotNull = true
		return nil
	})},
	pg.AlterTableType_AT_AddIdentity: {pass: constraintPass, kinds: "r", run: onColumn((*tableEdit).addIdentity)},
	pg.AlterTableType_AT_SetIdentity: {pass: lastPass, kinds: "r", run: onColumn((*tableEdit).setIdentity)},
	pg.AlterTableType_AT_AddConstraint: {pass: constraintPass, kinds: "rf", run: onTable(func(e *tableEdit, cmd *pg.AlterTableCmd) error {
		return e.define([]*pg.Node{cmd.Def})
	})},
	pg.AlterTableType_AT_AlterConstraint: {pass: lastPass, kinds: "r", run: onTable(func(e *tableEdit, cmd *pg.AlterTableCmd) error {
		return e.alterConstraint(cmd.Def.GetConstraint())
	})},
	pg.AlterTableType_AT_ValidateConstraint: {pass: lastPass, kinds: "rf", mode: lock.ShareRowExclusive, run: onTable(func(e *tableEdit, cmd *pg.AlterTableCmd) error {
		return e.validateConstraint(cmd.Name)
	})},
	pg.AlterTableType_AT_SetLogged:   {pass: lastPass, kinds: "rS", run: onTable(setLogged)},
	pg.AlterTableType_AT_SetUnLogged: {pass: lastPass, kinds: "rS", run: onTable(setLogged)},
	pg.AlterTableType_AT_ChangeOwner: {pass: lastPass, kinds: "rfvmS", run: func(c command, table catalog.OID, cmd *pg.AlterTableCmd) error {
		return c.giveTo(table, cmd.Newowner)
	}},

	pg.AlterTableType_AT_SetRelOptions:   tuning,
	pg.AlterTableType_AT_ResetRelOptions: tuning,
	pg.AlterTableType_AT_SetOptions:      tuning,
	pg.AlterTableType_AT_ResetOptions:    tuning,
	pg.AlterTableType_AT_SetStatistics:   tuning,
	pg.AlterTableType_AT_SetStorage:      tuning,
	pg.AlterTableType_AT_SetCompression:  tuning,
	pg.AlterTableType_AT_SetTableSpace:   tuning,
	pg.AlterTableType_AT_SetAccessMethod: tuning,
	pg.AlterTableType_AT_DropOids:        tuning,
}

// tuning is any action that sets a storage parameter. It is checked, and has no effect.
var tuning = action{pass: lastPass, kinds: "rfvmi", mode: lock.ShareUpdateExclusive, run: command.checkTuning}

func onTable(change func(*tableEdit, *pg.AlterTableCmd) error) func(command, catalog.OID, *pg.AlterTableCmd) error {
	return func(c command, table catalog.OID, cmd *pg.AlterTableCmd) error {
		return c.editTable(table, func(e *tableEdit) error { return change(e, cmd) })
	}
}

func onColumn(change func(*tableEdit, *catalog.Column, *pg.AlterTableCmd) error) func(command, catalog.OID, *pg.AlterTableCmd) error {
	return onTable(func(e *tableEdit, cmd *pg.AlterTableCmd) error {
		column, err := findColumn(e.table, cmd.Name)
		if err != nil {
			return err
		}
		return change(e, column, cmd)
	})
}

// actionOf finds a subcommand's action, allowing for the two whose place depends on their argument.
func actionOf(cmd *pg.AlterTableCmd) action {
	found := actions[cmd.Subtype]
	switch {
	case cmd.Subtype == pg.AlterTableType_AT_ColumnDefault && cmd.Def == nil:
		found.pass = dropPass
	case cmd.Subtype == pg.AlterTableType_AT_AddConstraint && cmd.Def.GetConstraint().Contype == pg.ConstrType_CONSTR_FOREIGN:
		found.pass, found.mode = foreignKeyPass, lock.ShareRowExclusive
	}
	found.mode = cmp.Or(found.mode, lock.AccessExclusive)
	return found
}

// actionName spells AT_AddColumn as ADD COLUMN.
func actionName(cmd *pg.AlterTableCmd) string {
	var words strings.Builder
	for _, r := range strings.TrimPrefix(cmd.Subtype.String(), "AT_") {
		if unicode.IsUpper(r) && words.Len() > 0 {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToUpper(r))
	}
	return words.String()
}

func (c command) alterTable(stmt *pg.AlterTableStmt) error {
	var cmds []*pg.AlterTableCmd
	var mode lock.Mode
	for _, node := range stmt.Cmds {
		cmd := node.GetAlterTableCmd()
		if actionOf(cmd).run == nil {
			return pgerr.Unsupported("ALTER action %s", actionName(cmd))
		}
		cmds, mode = append(cmds, cmd), max(mode, actionOf(cmd).mode)
	}
	slices.SortStableFunc(cmds, func(a, b *pg.AlterTableCmd) int { return cmp.Compare(actionOf(a).pass, actionOf(b).pass) })
	target, err := c.lockOwned(stmt.Objtype, bind.RelationName(stmt.Relation), mode)
	if err != nil {
		return c.skipIf(stmt.MissingOk, err)
	}
	if err := write.RequireSettled(c.Session, c.Catalog().Relation(target.id), "ALTER TABLE"); err != nil {
		return err
	}
	return each(cmds, func(cmd *pg.AlterTableCmd) error {
		if err := c.checkApplies(target, cmd); err != nil {
			return err
		}
		return actionOf(cmd).run(c, target.id, cmd)
	})
}

func (c command) checkApplies(target object, cmd *pg.AlterTableCmd) error {
	table, action := c.Catalog().Relation(target.id), actionOf(cmd)
	switch {
	case target.part == indexPart && !strings.Contains(action.kinds, "i"):
		return pgerr.New(pgerr.WrongObjectType, `ALTER action %s cannot be performed on relation "%s"`, actionName(cmd), target.index(table).Name).
			WithDetail("This operation is not supported for indexes.")
	case !strings.Contains(action.kinds, string(table.Kind)):
		return errWrongKind(table, `ALTER action %s cannot be performed on relation "%s"`, actionName(cmd), table.Name)
	case table.ReadOnly && action.pass != lastPass:
		return errReadOnly(table)
	}
	return nil
}

func (c command) checkTuning(id catalog.OID, cmd *pg.AlterTableCmd) error {
	table, parameters := c.Catalog().Relation(id), cmd.Def.GetList().GetItems()
	switch cmd.Subtype {
	case pg.AlterTableType_AT_SetTableSpace:
		return checkTablespace(cmd.Name)
	case pg.AlterTableType_AT_SetAccessMethod:
		return checkStorage(cmd.Name, "", nil)
	case pg.AlterTableType_AT_ResetRelOptions, pg.AlterTableType_AT_ResetOptions:
		parameters = nil
	}
	if cmd.Name != "" {
		if _, err := findColumn(table, cmd.Name); err != nil {
			return err
		}
	}
	if table.Kind == catalog.View {
		return checkViewOptions(parameters)
	}
	return checkStorageParameters(parameters)
}

func setLogged(e *tableEdit, cmd *pg.AlterTableCmd) error {
	if e.table.Temporary {
		return pgerr.New(pgerr.InvalidTableDefinition, `cannot change logged status of table "%s" because it is temporary`, e.table.Name)
	}
	e.table.Unlogged = cmd.Subtype == pg.AlterTableType_AT_SetUnLogged
	return nil
}

func (c command) addColumn(id catalog.OID, cmd *pg.AlterTableCmd) error {
	if err := requireColumnNameFree(c.Catalog().Relation(id), cmd.Def.GetColumnDef().Colname); err != nil {
		return c.skipIf(cmd.MissingOk, err)
	}
	return c.editTable(id, func(e *tableEdit) error { return e.define([]*pg.Node{cmd.Def}) })
}

func requireColumnNameFree(table *catalog.Relation, name string) error {
	if table.Column(name) != nil {
		return pgerr.New(pgerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, name, table.Name)
	}
	return nil
}

func (c command) dropColumn(id catalog.OID, cmd *pg.AlterTableCmd) error {
	column, err := findColumn(c.Catalog().Relation(id), cmd.Name)
	if err != nil {
		return c.skipIf(cmd.MissingOk, err)
	}
	return c.drop(writtenBehavior(cmd.Behavior), columnObject(id, columnPart, column.ID))
}

func (c command) dropConstraint(id catalog.OID, cmd *pg.AlterTableCmd) error {
	found, err := findConstraint(c.Catalog().Relation(id), cmd.Name)
	if err != nil {
		return c.skipIf(cmd.MissingOk, err)
	}
	if found.part == notNullPart {
		return c.editTable(id, func(e *tableEdit) error { return e.dropNotNull(found.column(e.table), cmd) })
	}
	return c.drop(writtenBehavior(cmd.Behavior), found)
}
