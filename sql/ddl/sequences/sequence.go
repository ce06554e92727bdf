// Package sequences has CREATE SEQUENCE and ALTER SEQUENCE.
package sequences

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

func Create(c command.Command, stmt *pg.CreateSeqStmt) error {
	given, err := clause.OptionsOf(stmt.Options)
	if err != nil {
		return err
	}
	sequence, err := depend.ClaimRelation(c, stmt.Sequence, catalog.SequenceKind, false, stmt.IfNotExists)
	if sequence == nil {
		return err
	}
	sequence.Owner = c.Role()
	return StartSequence(c, sequence, types.Int8, given)
}

// StartSequence gives a new sequence its columns and its counter, and creates it.
func StartSequence(c command.Command, sequence *catalog.Relation, t *types.Type, given clause.Options) error {
	for _, field := range []types.Field{
		{Name: "last_value", Type: types.Int8}, {Name: "log_cnt", Type: types.Int8},
		{Name: "is_called", Type: types.Bool},
	} {
		sequence.AddColumn(catalog.Column{Name: field.Name, Type: field.Type, Mod: types.NoMod, NotNull: true})
	}
	sequence.Sequence().Counter = catalog.Counter{TypeID: t.OID, Increment: 1, Cache: 1}
	defaults := clause.Options{"minvalue": {}, "maxvalue": {}, "start": {}, "restart": {}}
	for name, option := range given {
		defaults[name] = option
	}
	if err := configureSequence(c, sequence, defaults, storage.CounterValue{}); err != nil {
		return err
	}
	return c.Create(sequence)
}

func Alter(c command.Command, stmt *pg.AlterSeqStmt) error {
	given, err := clause.OptionsOf(stmt.Options)
	if err != nil {
		return err
	}
	found, err := c.LockOwned(pg.ObjectType_OBJECT_SEQUENCE, bind.RelationName(stmt.Sequence), lock.ShareRowExclusive)
	if err != nil {
		return c.SkipIf(stmt.MissingOk, err)
	}
	return ChangeSequence(c, found.ID, given)
}

// ChangeSequence locks a sequence and applies options to it.
func ChangeSequence(c command.Command, id catalog.OID, given clause.Options) error {
	if err := c.LockTable(id, lock.ShareRowExclusive); err != nil {
		return err
	}
	return command.Update(c, id, func(sequence *catalog.Relation) error {
		value, err := c.Txn().Store().Counter(sequence.Space(), sequence.Sequence().Start)
		if err != nil {
			return err
		}
		c.Txn().RetireSpace(sequence.Space(), 0)
		return configureSequence(c, sequence, given, value)
	})
}

func RestartOwnedSequence(c command.Command, sequence *catalog.Relation) error {
	if err := c.RequireOwner(sequence); err != nil {
		return err
	}
	return ChangeSequence(c, sequence.ID, clause.Options{"restart": {}})
}

// configureSequence applies options to a sequence that stands at value. The counter moves to new
// storage, so that a rollback finds the old one as it was.
func configureSequence(
	c command.Command, sequence *catalog.Relation, given clause.Options, value storage.CounterValue,
) error {
	counter := sequence.Sequence()
	if err := setSequenceType(c, counter, given["as"]); err != nil {
		return err
	}
	if err := setSeries(counter, given); err != nil {
		return err
	}
	if given["restart"] != nil {
		value.Used = false
		if err := setNumber(&value.Value, given["restart"], counter.Start); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkSeries(counter), checkWithin(counter, "RESTART", value.Value)); err != nil {
		return err
	}
	if option := given["owned_by"]; option != nil {
		if err := setOwningColumn(c, sequence, clause.NameOf(option.Arg)); err != nil {
			return err
		}
	}
	sequence.Sequence().Space = c.Draft().NewSpace()
	if !value.Used && value.Value == counter.Start {
		return nil
	}
	return c.Txn().SetCounter(sequence.Space(), value)
}

// setSequenceType also moves each bound that was the old type's to the new type's.
func setSequenceType(c command.Command, counter *catalog.Sequence, option *pg.DefElem) error {
	if option == nil {
		return nil
	}
	t, _, err := bind.TypeName(c.Env, option.Arg.GetTypeName())
	if err != nil {
		return err
	}
	if !t.IsInteger() {
		return pgerr.New(pgerr.InvalidParameterValue, "sequence type must be smallint, integer, or bigint")
	}
	oldLeast, oldGreatest := types.ByOID(counter.TypeID).Limits()
	least, greatest := t.Limits()
	if counter.Min == oldLeast {
		counter.Min = least
	}
	if counter.Max == oldGreatest {
		counter.Max = greatest
	}
	counter.TypeID = t.OID
	return nil
}

func setSeries(counter *catalog.Sequence, given clause.Options) error {
	if option := given["cycle"]; option != nil {
		counter.Cycle = option.Arg.GetBoolean().GetBoolval()
	}
	if err := cmp.Or(setNumber(&counter.Increment, given["increment"], 1),
		setNumber(&counter.Cache, given["cache"], 1)); err != nil {
		return err
	}
	least, greatest := types.ByOID(counter.TypeID).Limits()
	origin := &counter.Min
	if counter.Increment > 0 {
		least = 1
	} else {
		greatest, origin = -1, &counter.Max
	}
	if err := cmp.Or(setNumber(&counter.Min, given["minvalue"], least),
		setNumber(&counter.Max, given["maxvalue"], greatest)); err != nil {
		return err
	}
	return setNumber(&counter.Start, given["start"], *origin)
}

// setNumber sets a field if its option is given: to the option's value, or without one to usual.
func setNumber(field *int64, option *pg.DefElem, usual int64) error {
	switch {
	case option == nil:
	case option.Arg == nil:
		*field = usual
	default:
		value, err := types.Int8.Parse(nil, clause.OptionText(option))
		if err != nil {
			return err
		}
		*field = value.Int()
	}
	return nil
}

func checkSeries(counter *catalog.Sequence) error {
	t := types.ByOID(counter.TypeID)
	switch least, greatest := t.Limits(); {
	case counter.Increment == 0:
		return pgerr.New(pgerr.InvalidParameterValue, "INCREMENT must not be zero")
	case counter.Max < least || counter.Max > greatest:
		return pgerr.New(pgerr.InvalidParameterValue,
			"MAXVALUE (%d) is out of range for sequence data type %s", counter.Max, t)
	case counter.Min < least || counter.Min > greatest:
		return pgerr.New(pgerr.InvalidParameterValue,
			"MINVALUE (%d) is out of range for sequence data type %s", counter.Min, t)
	case counter.Min >= counter.Max:
		return pgerr.New(pgerr.InvalidParameterValue, "MINVALUE (%d) must be less than MAXVALUE (%d)",
			counter.Min, counter.Max)
	case counter.Cache < 1:
		return pgerr.New(pgerr.InvalidParameterValue, "CACHE (%d) must be greater than zero", counter.Cache)
	}
	return checkWithin(counter, "START", counter.Start)
}

func checkWithin(counter *catalog.Sequence, keyword string, value int64) error {
	switch {
	case value < counter.Min:
		return pgerr.New(pgerr.InvalidParameterValue, "%s value (%d) cannot be less than MINVALUE (%d)", keyword,
			value, counter.Min)
	case value > counter.Max:
		return pgerr.New(pgerr.InvalidParameterValue, "%s value (%d) cannot be greater than MAXVALUE (%d)", keyword,
			value, counter.Max)
	}
	return nil
}

// setOwningColumn is OWNED BY.
func setOwningColumn(c command.Command, sequence *catalog.Relation, name []string) error {
	switch {
	case c.IsIdentitySequence(sequence):
		return pgerr.New(pgerr.FeatureNotSupported, "cannot change ownership of identity sequence")
	case slices.Equal(name, []string{"none"}):
		sequence.Sequence().Table, sequence.Sequence().Column = 0, 0
		return nil
	case len(name) == 1:
		return pgerr.New(pgerr.SyntaxError, "invalid OWNED BY option").
			WithHint("Specify OWNED BY table.column or OWNED BY NONE.")
	}
	table, err := c.LockRelation(clause.Qualifier(name), lock.AccessShare, c.RequirePrivilege(0))
	switch {
	case err != nil:
		return err
	case table.Kind() == catalog.SequenceKind || table.Kind() == catalog.MaterializedViewKind:
		return command.ErrWrongKind(table, `sequence cannot be owned by relation "%s"`, table.Name)
	case table.Owner != sequence.Owner:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "sequence must have same owner as table it is linked to")
	case table.Parent != sequence.Parent:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	}
	column, err := command.FindColumn(table, lists.Last(name))
	if err == nil {
		sequence.Sequence().Table, sequence.Sequence().Column = table.ID, column.ID
	}
	return err
}
