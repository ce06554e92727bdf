// Package triggers has CREATE TRIGGER, and the ways to change one. Package write fires them.
package triggers

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// The grammar's bits for a trigger's timing. Those for its events are a [catalog.Event].
const (
	beforeBit  = 2
	insteadBit = 64
)

// Create is CREATE [OR REPLACE] [CONSTRAINT] TRIGGER.
func Create(c command.Command, stmt *pg.CreateTrigStmt) error {
	table, err := c.LockRelation(bind.RelationName(stmt.Relation), lock.ShareRowExclusive,
		c.RequirePrivilege(catalog.Trigger))
	if err != nil {
		return err
	}
	t := catalog.TableTrigger{
		Name: stmt.Trigname, Args: clause.StringsOf(stmt.Args), Timing: timingOf(stmt), ForRow: stmt.Row,
		Events: catalog.Event(stmt.Events), Enabled: catalog.FiresOnOrigin,
	}
	for _, define := range []func(command.Command, *catalog.Relation, *catalog.TableTrigger, *pg.CreateTrigStmt) error{
		checkForm, setTransitions, setCondition, setFunction, setColumns, setConstraint,
	} {
		if err := define(c, table, &t, stmt); err != nil {
			return err
		}
	}
	return rewrite.Table(c, table.ID, func(e *rewrite.Edit) error { return add(c, e.Table, t, stmt.Replace) })
}

func timingOf(stmt *pg.CreateTrigStmt) catalog.Timing {
	switch stmt.Timing {
	case beforeBit:
		return catalog.Before
	case insteadBit:
		return catalog.InsteadOf
	}
	return catalog.After
}

// checkForm refuses the timings, levels and events that do not go together, or not with the relation.
func checkForm(_ command.Command, table *catalog.Relation, t *catalog.TableTrigger, stmt *pg.CreateTrigStmt) error {
	isView, instead, truncates := table.Kind() == catalog.ViewKind, t.Timing == catalog.InsteadOf, t.Events&catalog.OnTruncate != 0
	wrongKind := pgerr.New(pgerr.WrongObjectType, `"%s" is a %s`, table.Name, table.Kind())
	switch {
	case table.Kind() != catalog.TableKind && !isView:
		return command.ErrWrongKind(table, `relation "%s" cannot have triggers`, table.Name)
	case !isView && instead:
		return wrongKind.WithDetail("Tables cannot have INSTEAD OF triggers.")
	case isView && !instead && t.ForRow:
		return wrongKind.WithDetail("Views cannot have row-level BEFORE or AFTER triggers.")
	case isView && truncates:
		return wrongKind.WithDetail("Views cannot have TRUNCATE triggers.")
	case truncates && t.ForRow:
		return pgerr.New(pgerr.FeatureNotSupported, "TRUNCATE FOR EACH ROW triggers are not supported")
	case instead && !t.ForRow:
		return pgerr.New(pgerr.FeatureNotSupported, "INSTEAD OF triggers must be FOR EACH ROW")
	case instead && stmt.WhenClause != nil:
		return pgerr.New(pgerr.FeatureNotSupported, "INSTEAD OF triggers cannot have WHEN conditions")
	case instead && len(stmt.Columns) > 0:
		return pgerr.New(pgerr.FeatureNotSupported, "INSTEAD OF triggers cannot have column lists")
	}
	return nil
}

func setTransitions(_ command.Command, table *catalog.Relation, t *catalog.TableTrigger, stmt *pg.CreateTrigStmt) error {
	for _, node := range stmt.TransitionRels {
		written := node.GetTriggerTransition()
		if err := checkTransition(table, t, written, len(stmt.Columns) > 0); err != nil {
			return err
		}
		version, name, without := "OLD", &t.OldTable, catalog.OnInsert
		if written.IsNew {
			version, name, without = "NEW", &t.NewTable, catalog.OnDelete
		}
		switch {
		case t.Events == without:
			return pgerr.New(pgerr.InvalidObjectDefinition, "%s TABLE cannot be specified for a trigger on %s",
				version, without)
		case *name != "":
			return pgerr.New(pgerr.InvalidObjectDefinition, "%s TABLE cannot be specified multiple times", version)
		case written.Name == t.OldTable || written.Name == t.NewTable:
			return pgerr.New(pgerr.InvalidObjectDefinition, "OLD TABLE name and NEW TABLE name cannot be the same")
		}
		*name = written.Name
	}
	return nil
}

func checkTransition(table *catalog.Relation, t *catalog.TableTrigger, written *pg.TriggerTransition, hasColumns bool) error {
	switch {
	case !written.IsTable:
		return pgerr.Unsupported("ROW variable naming in the REFERENCING clause").
			WithHint("Use OLD TABLE or NEW TABLE for naming transition tables.")
	case table.Kind() == catalog.ViewKind:
		return pgerr.New(pgerr.WrongObjectType, `"%s" is a view`, table.Name).
			WithDetail("Triggers on views cannot have transition tables.")
	case t.ForRow && (table.IsPartitioned() || table.Partition() != nil):
		return pgerr.Unsupported("a row trigger with transition tables on a partition or a partitioned table")
	case t.Timing != catalog.After:
		return pgerr.New(pgerr.InvalidObjectDefinition, "transition table name can only be specified for an AFTER trigger")
	case t.Events&catalog.OnTruncate != 0:
		return pgerr.Unsupported("a transition table of a TRUNCATE trigger")
	case len(t.Events.Each()) > 1:
		return pgerr.Unsupported("a transition table of a trigger with more than one event")
	case hasColumns:
		return pgerr.Unsupported("a transition table of a trigger with a column list")
	}
	return nil
}

func setCondition(c command.Command, table *catalog.Relation, t *catalog.TableTrigger, stmt *pg.CreateTrigStmt) error {
	if stmt.WhenClause == nil {
		return nil
	}
	text, err := bind.FreezeCondition(c.Env, table, t, stmt.WhenClause)
	t.When = &text
	return err
}

func setFunction(c command.Command, table *catalog.Relation, t *catalog.TableTrigger, stmt *pg.CreateTrigStmt) error {
	name := clause.StringsOf(stmt.Funcname)
	written := strings.Join(name, ".")
	for id, builtIn := range catalog.BuiltInTriggers {
		if strings.TrimPrefix(written, "pg_catalog.") == builtIn {
			t.Function = id
			return nil
		}
	}
	function, err := c.FindRoutine(name, nil)
	switch {
	case err != nil:
		return err
	case function == nil:
		return pgerr.New(pgerr.UndefinedFunction, "function %s() does not exist", written)
	case function.Result != types.Trigger.OID:
		return pgerr.New(pgerr.InvalidObjectDefinition, "function %s must return type trigger", written)
	case c.Catalog().Schema(function.Parent).Temporary && !table.Temporary:
		return pgerr.Unsupported("a temporary function in a trigger of a permanent %s", table.Kind())
	}
	t.Function = function.ID
	return c.Catalog().Authorize(c.Role(), function, catalog.Execute)
}

func setColumns(_ command.Command, table *catalog.Relation, t *catalog.TableTrigger, stmt *pg.CreateTrigStmt) error {
	for _, name := range clause.StringsOf(stmt.Columns) {
		column, err := command.FindColumn(table, name)
		if err != nil {
			return err
		}
		if slices.Contains(t.Columns, column.ID) {
			return pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, name)
		}
		t.Columns = append(t.Columns, column.ID)
	}
	return nil
}

func setConstraint(c command.Command, table *catalog.Relation, t *catalog.TableTrigger, stmt *pg.CreateTrigStmt) error {
	if !stmt.Isconstraint {
		return nil
	}
	t.Deferral = catalog.Deferral{Deferrable: stmt.Deferrable, InitiallyDeferred: stmt.Initdeferred}
	if stmt.Constrrel != nil {
		from, err := c.LockRelation(bind.RelationName(stmt.Constrrel), lock.AccessShare, c.RequirePrivilege(catalog.Trigger))
		if err != nil {
			return err
		}
		if from.Temporary && !table.Temporary {
			return pgerr.Unsupported("a temporary table in the FROM of a permanent table's trigger")
		}
		t.From = from.ID
	}
	return c.NewIDs(&t.Constraint)
}

// add puts a trigger among a relation's, or with replace in the place of one of its name.
func add(c command.Command, table *catalog.Relation, t catalog.TableTrigger, replace bool) error {
	switch existing := table.TriggerNamed(t.Name); {
	case existing == nil:
	case !replace:
		return errExists(table, t.Name)
	case existing.Inherits != 0:
		return pgerr.New(pgerr.DuplicateObject, `trigger "%s" for relation "%s" is inherited`, t.Name, table.Name)
	case existing.Constraint != 0:
		return pgerr.New(pgerr.DuplicateObject, `trigger "%s" for relation "%s" is a constraint trigger`, t.Name, table.Name)
	default:
		t.ID, t.Comment = existing.ID, existing.Comment
		*existing = t
		return nil
	}
	if t.Constraint != 0 {
		if err := command.RequireConstraintNameFree(table, t.Name); err != nil {
			return err
		}
	}
	err := c.NewIDs(&t.ID)
	table.Triggers = append(table.Triggers, t)
	table.SortTriggers()
	return err
}

func errExists(table *catalog.Relation, name string) error {
	return pgerr.New(pgerr.DuplicateObject, `trigger "%s" for relation "%s" already exists`, name, table.Name)
}
