package tables

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/ddl/partitions"
	"github.com/freshetdb/freshet/sql/ddl/policies"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/ddl/roles"
	"github.com/freshetdb/freshet/sql/ddl/triggers"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// action is one kind of ALTER TABLE subcommand. Each is carried out whole before the next, but
// for the changes of type, which are carried out together and so have no run.
type action struct {
	// pass orders a statement's actions, so that drops come before the additions that replace them.
	pass pass
	// kinds are the kinds of relation that have the action, as their letters; an index is i. A partitioned
	// table is also p.
	kinds string
	// mode is the lock needed, when that is not AccessExclusive.
	mode lock.Mode
	run  func(c command.Command, table catalog.OID, cmd *pg.AlterTableCmd) error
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
	pg.AlterTableType_AT_DropColumn:      {pass: dropPass, kinds: "rfc", run: dropColumn},
	pg.AlterTableType_AT_DropConstraint:  {pass: dropPass, kinds: "rf", run: dropConstraint},
	pg.AlterTableType_AT_DropNotNull:     {pass: dropPass, kinds: "rf", run: onColumn(dropNotNull)},
	pg.AlterTableType_AT_DropIdentity:    {pass: dropPass, kinds: "r", run: dropIdentity},
	pg.AlterTableType_AT_DropExpression:  {pass: dropPass, kinds: "r", run: onColumn(dropExpression)},
	pg.AlterTableType_AT_AlterColumnType: {pass: typePass, kinds: "rfc"},
	pg.AlterTableType_AT_AddColumn:       {pass: columnPass, kinds: "rfc", run: addColumn},
	pg.AlterTableType_AT_SetExpression:   {pass: attributePass, kinds: "r", run: onColumn(setExpression)},
	pg.AlterTableType_AT_ColumnDefault:   {pass: constraintPass, kinds: "rfv", run: onColumn(changeDefault)},
	pg.AlterTableType_AT_SetNotNull: {pass: attributePass, kinds: "rf",
		run: onColumn(func(_ *rewrite.Edit, column *catalog.Column, _ *pg.AlterTableCmd) error {
			column.NotNull = true
			return nil
		})},
	pg.AlterTableType_AT_AddIdentity: {pass: constraintPass, kinds: "r", run: onIdentity(addIdentity)},
	pg.AlterTableType_AT_SetIdentity: {pass: lastPass, kinds: "r", run: onIdentity(setIdentity)},
	pg.AlterTableType_AT_AddConstraint: {pass: constraintPass, kinds: "rf",
		run: onTable(func(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
			return Define(e, []*pg.Node{cmd.Def})
		})},
	pg.AlterTableType_AT_AlterConstraint: {pass: lastPass, kinds: "r",
		run: onTable(func(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
			return alterConstraint(e, cmd.Def.GetConstraint())
		})},
	pg.AlterTableType_AT_ValidateConstraint: {pass: lastPass, kinds: "rf", mode: lock.ShareRowExclusive,
		run: onTable(func(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
			return validateConstraint(e, cmd.Name)
		})},
	pg.AlterTableType_AT_SetLogged:       {pass: lastPass, kinds: "rS", run: onTable(setLogged)},
	pg.AlterTableType_AT_SetUnLogged:     {pass: lastPass, kinds: "rS", run: onTable(setLogged)},
	pg.AlterTableType_AT_ClusterOn:       {pass: lastPass, kinds: "r", run: onTable(setCluster)},
	pg.AlterTableType_AT_DropCluster:     {pass: lastPass, kinds: "r", run: onTable(setCluster)},
	pg.AlterTableType_AT_ReplicaIdentity: {pass: lastPass, kinds: "r", run: onTable(setReplicaIdentity)},
	pg.AlterTableType_AT_ChangeOwner: {pass: lastPass, kinds: "rfvmS",
		run: func(c command.Command, table catalog.OID, cmd *pg.AlterTableCmd) error {
			return roles.GiveTo(c, table, cmd.Newowner)
		}},

	pg.AlterTableType_AT_AttachPartition:         {kinds: "p", mode: lock.ShareRowExclusive, run: partitions.Attach},
	pg.AlterTableType_AT_DetachPartition:         {kinds: "p", run: partitions.Detach},
	pg.AlterTableType_AT_DetachPartitionFinalize: {kinds: "p", run: partitions.Detach},
	pg.AlterTableType_AT_EnableRowSecurity:       rowSecurity, pg.AlterTableType_AT_DisableRowSecurity: rowSecurity,
	pg.AlterTableType_AT_ForceRowSecurity: rowSecurity, pg.AlterTableType_AT_NoForceRowSecurity: rowSecurity,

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

var rowSecurity = action{pass: lastPass, kinds: "r", run: policies.Switch}

// tuning is any action that sets a storage parameter. It is checked, and has no effect but on a view.
var tuning = action{pass: lastPass, kinds: "rfvmi", mode: lock.ShareUpdateExclusive, run: checkTuning}

func onTable(change func(*rewrite.Edit, *pg.AlterTableCmd) error) func(command.Command, catalog.OID, *pg.AlterTableCmd) error {
	return func(c command.Command, table catalog.OID, cmd *pg.AlterTableCmd) error {
		return rewrite.Table(c, table, func(e *rewrite.Edit) error { return change(e, cmd) })
	}
}

// columnChange is an action on the column that its subcommand names.
type columnChange func(*rewrite.Edit, *catalog.Column, *pg.AlterTableCmd) error

func (change columnChange) apply(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
	column, err := command.FindColumn(e.Table, cmd.Name)
	if err != nil {
		return err
	}
	return change(e, column, cmd)
}

// onColumn makes the change in each partition too.
func onColumn(change columnChange) func(command.Command, catalog.OID, *pg.AlterTableCmd) error {
	return onTable(func(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
		e.Repeat = func(e *rewrite.Edit) error { return change.apply(e, cmd) }
		return e.Repeat(e)
	})
}

// onIdentity leaves the partitions to inherit the change, since they share the table's sequence.
func onIdentity(change columnChange) func(command.Command, catalog.OID, *pg.AlterTableCmd) error {
	return onTable(func(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
		if e.Table.Partition() != nil || e.Table.IsPartitioned() && e.Only {
			return pgerr.New(pgerr.InvalidTableDefinition,
				"an identity column is changed in a partitioned table and all its partitions at once")
		}
		return change.apply(e, cmd)
	})
}

// actionOf finds a subcommand's action, allowing for the switches of triggers, and for the two whose place
// depends on their argument.
func actionOf(cmd *pg.AlterTableCmd) action {
	found := actions[cmd.Subtype]
	switch {
	case triggers.Switches[cmd.Subtype] != "":
		found = action{pass: lastPass, kinds: "r", mode: lock.ShareRowExclusive, run: triggers.Switch}
	case cmd.Subtype == pg.AlterTableType_AT_ColumnDefault && cmd.Def == nil:
		found.pass = dropPass
	case cmd.Subtype == pg.AlterTableType_AT_AddConstraint &&
		cmd.Def.GetConstraint().Contype == pg.ConstrType_CONSTR_FOREIGN:
		found.pass, found.mode = foreignKeyPass, lock.ShareRowExclusive
	}
	found.mode = cmp.Or(found.mode, lock.AccessExclusive)
	return found
}

// irregularActions has the actions that SQL does not spell as the grammar does, by the grammar's name.
var irregularActions = map[string]string{
	"ColumnDefault": "ALTER COLUMN ... SET DEFAULT", "ChangeOwner": "OWNER TO", "SetUnLogged": "SET UNLOGGED",
	"SetRelOptions": "SET", "ResetRelOptions": "RESET", "SetTableSpace": "SET TABLESPACE",
	"SetOptions": "ALTER COLUMN ... SET", "ResetOptions": "ALTER COLUMN ... RESET",
	"GenericOptions": "OPTIONS", "AlterColumnGenericOptions": "ALTER COLUMN ... OPTIONS",
	"DropCluster": "SET WITHOUT CLUSTER", "DropOids": "SET WITHOUT OIDS",
	"AddInherit": "INHERIT", "DropInherit": "NO INHERIT", "AddOf": "OF", "DropOf": "NOT OF",
	"EnableTrig": "ENABLE TRIGGER", "EnableTrigAll": "ENABLE TRIGGER ALL", "EnableTrigUser": "ENABLE TRIGGER USER",
	"EnableAlwaysTrig": "ENABLE ALWAYS TRIGGER", "EnableReplicaTrig": "ENABLE REPLICA TRIGGER",
	"DisableTrig": "DISABLE TRIGGER", "DisableTrigAll": "DISABLE TRIGGER ALL",
	"DisableTrigUser":   "DISABLE TRIGGER USER",
	"EnableRowSecurity": "ENABLE ROW LEVEL SECURITY", "DisableRowSecurity": "DISABLE ROW LEVEL SECURITY",
	"ForceRowSecurity": "FORCE ROW LEVEL SECURITY", "NoForceRowSecurity": "NO FORCE ROW LEVEL SECURITY",
}

// actionName spells AT_AddColumn as ADD COLUMN.
func actionName(cmd *pg.AlterTableCmd) string {
	name := strings.TrimPrefix(cmd.Subtype.String(), "AT_")
	if words, ok := irregularActions[name]; ok {
		return words
	}
	var words strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) && words.Len() > 0 {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToUpper(r))
	}
	return words.String()
}

func Alter(c command.Command, stmt *pg.AlterTableStmt) error {
	var cmds []*pg.AlterTableCmd
	var mode lock.Mode
	for _, node := range stmt.Cmds {
		cmd := node.GetAlterTableCmd()
		if actionOf(cmd).kinds == "" {
			return pgerr.Unsupported("ALTER action %s", actionName(cmd))
		}
		cmds, mode = append(cmds, cmd), max(mode, actionOf(cmd).mode)
	}
	slices.SortStableFunc(cmds, func(a, b *pg.AlterTableCmd) int {
		return cmp.Compare(actionOf(a).pass, actionOf(b).pass)
	})
	cmds = dropAfterUse(cmds)
	c.Only = !stmt.Relation.Inh || actionOf(cmds[0]).kinds == "p"
	target, err := c.LockOwned(stmt.Objtype, bind.RelationName(stmt.Relation), mode)
	if err != nil {
		return c.SkipIf(stmt.MissingOk, err)
	}
	if err := requireAlterable(c, target, stmt.Objtype); err != nil {
		return err
	}
	if err := requireSettled(c, c.Catalog().Relation(target.ID), "ALTER TABLE"); err != nil {
		return err
	}
	if target.Part == command.IndexPart && cmds[0].Subtype == pg.AlterTableType_AT_AttachPartition &&
		c.Catalog().Relation(target.ID).IsPartitioned() && stmt.Objtype == pg.ObjectType_OBJECT_INDEX {
		return partitions.AttachIndex(c, target, cmds[0])
	}
	if err := lists.Each(cmds, func(cmd *pg.AlterTableCmd) error { return checkApplies(c, target, cmd) }); err != nil {
		return err
	}
	return runActions(c, target.ID, cmds)
}

// dropAfterUse puts off, until the types have changed, the drops of the columns that a USING reads.
func dropAfterUse(cmds []*pg.AlterTableCmd) []*pg.AlterTableCmd {
	read, end := map[string]bool{}, 0
	for i, cmd := range cmds {
		if actionOf(cmd).pass == typePass {
			end = i + 1
			for _, name := range clause.ColumnsNamedIn(cmd.Def.GetColumnDef().RawDefault) {
				read[name] = read[name] || name != cmd.Name
			}
		}
	}
	var early, late []*pg.AlterTableCmd
	for _, cmd := range cmds[:end] {
		if cmd.Subtype == pg.AlterTableType_AT_DropColumn && read[cmd.Name] {
			late = append(late, cmd)
		} else {
			early = append(early, cmd)
		}
	}
	return slices.Concat(early, late, cmds[end:])
}

// requireSettled refuses a table with checks that are still put off, in it or in one of its tree that has its rows.
func requireSettled(c command.Command, table *catalog.Relation, statement string) error {
	kin := append(c.Catalog().Tree(table), c.Catalog().Ancestors(table)...)
	return lists.Each(kin, func(t *catalog.Relation) error { return c.Deferred().RequireSettled(t, statement) })
}

func runActions(c command.Command, table catalog.OID, cmds []*pg.AlterTableCmd) error {
	keepsTypes := func(cmd *pg.AlterTableCmd) bool { return actionOf(cmd).pass != typePass }
	retypes := slices.DeleteFunc(slices.Clone(cmds), keepsTypes)
	return lists.Each(cmds, func(cmd *pg.AlterTableCmd) error {
		switch slices.Index(retypes, cmd) {
		case -1:
			return actionOf(cmd).run(c, table, cmd)
		case 0:
			return rewrite.Table(c, table, func(e *rewrite.Edit) error {
				e.Repeat = func(e *rewrite.Edit) error { return changeTypes(e, retypes) }
				return e.Repeat(e)
			})
		}
		return nil
	})
}

func checkApplies(c command.Command, target command.Object, cmd *pg.AlterTableCmd) error {
	table, action := c.Catalog().Relation(target.ID), actionOf(cmd)
	switch {
	case target.Part == command.IndexPart && !strings.Contains(action.kinds, "i"):
		return pgerr.New(pgerr.WrongObjectType, `ALTER action %s cannot be performed on relation "%s"`,
			actionName(cmd), target.Index(table).Name).
			WithDetail("This operation is not supported for indexes.")
	case !strings.Contains(action.kinds, string(table.Kind())) && (action.kinds != "p" || !table.IsPartitioned()):
		return command.ErrWrongKind(table, `ALTER action %s cannot be performed on relation "%s"`,
			actionName(cmd), table.Name)
	case table.ReadOnly() && action.pass != lastPass:
		return command.ErrReadOnly(table)
	}
	return nil
}

func checkTuning(c command.Command, id catalog.OID, cmd *pg.AlterTableCmd) error {
	table, parameters := c.Catalog().Relation(id), cmd.Def.GetList().GetItems()
	switch cmd.Subtype {
	case pg.AlterTableType_AT_SetTableSpace:
		return clause.CheckTablespace(cmd.Name)
	case pg.AlterTableType_AT_SetAccessMethod:
		return clause.CheckStorage(cmd.Name, "", nil)
	case pg.AlterTableType_AT_ResetRelOptions, pg.AlterTableType_AT_ResetOptions:
		parameters = nil
	}
	if cmd.Name != "" {
		if _, err := command.FindColumn(table, cmd.Name); err != nil {
			return err
		}
	}
	if table.Kind() == catalog.ViewKind && cmd.Name == "" {
		return alterViewOptions(c, id, cmd)
	}
	if table.IsPartitioned() && cmd.Subtype == pg.AlterTableType_AT_SetRelOptions {
		return errPartitionedStorage()
	}
	return clause.CheckStorageParameters(parameters)
}

func addColumn(c command.Command, id catalog.OID, cmd *pg.AlterTableCmd) error {
	if c.Catalog().Relation(id).Partition() != nil {
		return pgerr.New(pgerr.WrongObjectType, "cannot add column to a partition")
	}
	if err := RequireColumnNameFree(c.Catalog().Relation(id), cmd.Def.GetColumnDef().Colname); err != nil {
		return c.SkipIf(cmd.MissingOk, err)
	}
	return rewrite.Table(c, id, func(e *rewrite.Edit) error { return Define(e, []*pg.Node{cmd.Def}) })
}

func RequireColumnNameFree(table *catalog.Relation, name string) error {
	if table.Column(name) != nil {
		return pgerr.New(pgerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, name, table.Name)
	}
	return nil
}

func dropColumn(c command.Command, id catalog.OID, cmd *pg.AlterTableCmd) error {
	column, err := command.FindColumn(c.Catalog().Relation(id), cmd.Name)
	if err != nil {
		return c.SkipIf(cmd.MissingOk, err)
	}
	return dropPart(c, command.ColumnObject(id, command.ColumnPart, column.ID), cmd)
}

func dropPart(c command.Command, part command.Object, cmd *pg.AlterTableCmd) error {
	if err := c.RequireOwn(part); err != nil {
		return err
	}
	return depend.Drop(c, depend.WrittenBehavior(cmd.Behavior), part)
}

func dropConstraint(c command.Command, id catalog.OID, cmd *pg.AlterTableCmd) error {
	found, err := command.FindConstraint(c.Catalog().Relation(id), cmd.Name)
	if err != nil {
		return c.SkipIf(cmd.MissingOk, err)
	}
	if found.Part == command.NotNullPart {
		return onColumn(dropNotNull)(c, id, &pg.AlterTableCmd{Name: found.Column(c.Catalog().Relation(id)).Name})
	}
	if found.Part == command.ForeignKeyPart {
		parent := c.Catalog().Relation(found.ForeignKey(c.Catalog().Relation(id)).Table)
		if err := requireSettled(c, parent, "ALTER TABLE"); err != nil {
			return err
		}
	}
	return dropPart(c, found, cmd)
}
