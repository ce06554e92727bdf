// Package sequences has nextval and its kin.
package sequences

import (
	"errors"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// Env is what the functions need of the statement that calls them.
type Env interface {
	Txn() *storage.Txn
	Catalog() *catalog.Catalog
	LockTable(table catalog.OID, mode lock.Mode) error
	Role() catalog.OID
	Setting(name string) (string, bool)
	Drawn() *run.Drawn
}

// Register adds the functions.
func Register(registry *plug.Registry) {
	registry.AddFunctions(
		declare("nextval", func(f *run.Frame) builtin.Scalar { return nextval(f) }, types.Regclass),
		seeingEffects(declare("currval", onValues(currval), types.Regclass)),
		seeingEffects(declare("lastval", onValues(lastval))),
		declare("setval", onValues(setval), types.Regclass, types.Int8),
		declare("setval", onValues(setval), types.Regclass, types.Int8, types.Bool),
	)
}

func declare(name string, scalar func(*run.Frame) builtin.Scalar, args ...*types.Type) run.Function {
	declared := builtin.Function{Name: name, Args: args, Result: types.Int8, Volatility: builtin.Volatile}
	return run.Function{Function: declared, ScalarIn: scalar}
}

func seeingEffects(f run.Function) run.Function {
	f.SeesEffects = true
	return f
}

func onValues(compute func(Env, []types.Value) (types.Value, error)) func(*run.Frame) builtin.Scalar {
	return run.OnValues(func(f *run.Frame, args []types.Value) (types.Value, error) { return compute(f, args) })
}

// nextValue advances a sequence that the caller has locked.
func nextValue(env Env, sequence *catalog.Relation) (int64, error) {
	c := sequence.Sequence()
	series := storage.Series{Start: c.Start, Increment: c.Increment, Min: c.Min, Max: c.Max, Cycle: c.Cycle}
	value, err := env.Txn().NextCounter(sequence.Space(), series)
	if errors.Is(err, storage.ErrExhausted) {
		end, limit := "maximum", c.Max
		if c.Increment < 0 {
			end, limit = "minimum", c.Min
		}
		return 0, pgerr.New(pgerr.SequenceGeneratorLimitExceeded, "nextval: reached %s value of sequence \"%s\" (%d)",
			end, sequence.Name, limit)
	}
	return value, write.Error(err)
}

// setValue sets a sequence that the caller has locked. Unless called, value is itself the next one.
func setValue(env Env, sequence *catalog.Relation, value int64, called bool) error {
	if c := sequence.Sequence(); value < c.Min || value > c.Max {
		return pgerr.New(pgerr.NumericValueOutOfRange,
			"setval: value %d is out of bounds for sequence \"%s\" (%d..%d)", value, sequence.Name, c.Min, c.Max)
	}
	return write.Error(env.Txn().SetCounter(sequence.Space(), storage.CounterValue{Value: value, Used: called}))
}

// Value returns where a sequence stands.
func Value(store *storage.Store, sequence *catalog.Relation) (storage.CounterValue, error) {
	value, err := store.Counter(sequence.Space(), sequence.Sequence().Start)
	return value, write.Error(err)
}

// openSequence locks a sequence on which the role has any of the privileges.
func openSequence(env Env, id catalog.OID, anyOf catalog.Privilege) (*catalog.Relation, error) {
	if err := env.LockTable(id, lock.RowExclusive); err != nil {
		return nil, write.Error(err)
	}
	cat := env.Catalog()
	sequence := cat.Relation(id)
	switch {
	case sequence == nil:
		return nil, pgerr.New(pgerr.UndefinedTable, "could not open relation with OID %d", id)
	case sequence.Kind() != catalog.SequenceKind:
		return nil, pgerr.New(pgerr.WrongObjectType, "cannot open relation \"%s\"", sequence.Name).
			WithDetail("This operation is not supported for %ss.", sequence.Kind())
	case cat.Privileges(env.Role(), sequence)&anyOf == 0 &&
		(anyOf&catalog.Usage == 0 || !suppliesIdentity(env, sequence)):
		return nil, pgerr.New(pgerr.InsufficientPrivilege, "permission denied for sequence %s", sequence.Name)
	}
	return sequence, nil
}

// suppliesIdentity reports whether a sequence is that of an identity column which the role may
// insert into, and so may use without a grant of its own.
func suppliesIdentity(env Env, sequence *catalog.Relation) bool {
	table := env.Catalog().Relation(sequence.Sequence().Table)
	if table == nil {
		return false
	}
	p := table.Position(sequence.Sequence().Column)
	return p >= 0 && table.Columns[p].Identity != "" &&
		env.Catalog().PrivilegesOnAny(env.Role(), table)&catalog.Insert != 0
}

func openToChange(env Env, id catalog.OID, anyOf catalog.Privilege, function string) (*catalog.Relation, error) {
	sequence, err := openSequence(env, id, anyOf)
	if readOnly, _ := env.Setting("transaction_read_only"); err == nil && readOnly == "on" && !sequence.Temporary {
		return nil, pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s() in a read-only transaction", function)
	}
	return sequence, err
}

// nextval opens a sequence once for a whole batch of rows.
func nextval(env Env) builtin.Scalar {
	kernel := func(args []*types.Vector, rows types.Selection, out *types.Vector) (err error) {
		ids, values, drawn := types.Data[int64](args[0]), types.Data[int64](out), env.Drawn()
		var sequence *catalog.Relation
		for _, i := range rows {
			if id := catalog.OID(ids[i]); sequence == nil || sequence.ID != id {
				if sequence, err = openToChange(env, id, catalog.Usage|catalog.Update, "nextval"); err != nil {
					return err
				}
			}
			if values[i], err = nextValue(env, sequence); err != nil {
				return err
			}
			drawn.Last = sequence.ID
			drawn.Set(sequence.ID, values[i])
		}
		return nil
	}
	return func(*builtin.Call) builtin.Kernel { return kernel }
}

func currval(env Env, args []types.Value) (types.Value, error) {
	sequence, err := openSequence(env, catalog.OID(args[0].Int()), catalog.Usage|catalog.Select)
	if err != nil {
		return types.Null, err
	}
	value, found := env.Drawn().Values[sequence.ID]
	if !found {
		return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"currval of sequence \"%s\" is not yet defined in this session", sequence.Name)
	}
	return types.Int(value), nil
}

func lastval(env Env, _ []types.Value) (types.Value, error) {
	last := env.Drawn().Last
	if env.Catalog().Relation(last) == nil {
		return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
	}
	return currval(env, []types.Value{types.Int(last)})
}

func setval(env Env, args []types.Value) (types.Value, error) {
	called := len(args) < 3 || args[2].Bool()
	sequence, err := openToChange(env, catalog.OID(args[0].Int()), catalog.Update, "setval")
	if err == nil {
		err = setValue(env, sequence, args[1].Int(), called)
	}
	if err == nil && called {
		env.Drawn().Set(sequence.ID, args[1].Int())
	}
	return args[1], err
}
