package triggers

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Rename is ALTER TRIGGER … RENAME, on a copy of the relation.
func Rename(table *catalog.Relation, id catalog.OID, name string) error {
	if other := table.TriggerNamed(name); other != nil && other.ID != id {
		return errExists(table, name)
	}
	if t := table.Trigger(id); t.Constraint != 0 && t.Name != name {
		if err := command.RequireConstraintNameFree(table, name); err != nil {
			return err
		}
	}
	table.Trigger(id).Name = name
	table.SortTriggers()
	return nil
}

// Switches has the state in which each action of ALTER TABLE leaves the triggers that it names.
var Switches = map[pg.AlterTableType]catalog.Enablement{
	pg.AlterTableType_AT_EnableTrig: catalog.FiresOnOrigin, pg.AlterTableType_AT_DisableTrig: catalog.Disabled,
	pg.AlterTableType_AT_EnableTrigAll: catalog.FiresOnOrigin, pg.AlterTableType_AT_DisableTrigAll: catalog.Disabled,
	pg.AlterTableType_AT_EnableTrigUser: catalog.FiresOnOrigin, pg.AlterTableType_AT_DisableTrigUser: catalog.Disabled,
	pg.AlterTableType_AT_EnableAlwaysTrig: catalog.FiresAlways, pg.AlterTableType_AT_EnableReplicaTrig: catalog.FiresOnReplica,
}

// Switch is ALTER TABLE … ENABLE or DISABLE TRIGGER.
func Switch(c command.Command, id catalog.OID, cmd *pg.AlterTableCmd) error {
	return rewrite.Table(c, id, func(e *rewrite.Edit) error {
		if cmd.Name != "" && e.Table.TriggerNamed(cmd.Name) == nil {
			return command.ErrNoTrigger(e.Table, cmd.Name)
		}
		e.Repeat = func(e *rewrite.Edit) error { return switchTriggers(e, cmd) }
		return e.Repeat(e)
	})
}

func switchTriggers(e *rewrite.Edit, cmd *pg.AlterTableCmd) error {
	for i, t := range e.Table.Triggers {
		if (cmd.Name == "" || t.Name == cmd.Name) && (t.Inherits != 0 || !e.IsPassedDown()) {
			e.Table.Triggers[i].Enabled = Switches[cmd.Subtype]
		}
	}
	if cmd.Subtype != pg.AlterTableType_AT_EnableTrigAll && cmd.Subtype != pg.AlterTableType_AT_DisableTrigAll {
		return nil
	}
	return switchForeignKeys(e.Command, e.Table, Switches[cmd.Subtype] == catalog.Disabled)
}

// switchForeignKeys gives ALL its meaning in PostgreSQL, where foreign keys are triggers too. Data-only dumps and
// test fixtures rely on that.
func switchForeignKeys(c command.Command, table *catalog.Relation, off bool) error {
	var keys []catalog.OID
	for _, key := range table.ForeignKeys() {
		keys = append(keys, key.ID)
	}
	for _, key := range c.Catalog().ReferencesTo(table) {
		keys = append(keys, key.ID)
	}
	if keys != nil && !c.IsSuperuser() {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied: "%s" has foreign keys`, table.Name).
			WithHint("Only a superuser can switch those. Use TRIGGER USER for the rest.")
	}
	table.Table().IdleKeys = nil
	if off {
		table.Table().IdleKeys = keys
	}
	return nil
}
