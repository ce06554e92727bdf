package write

import (
	"errors"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// drawn is the values that a session has taken from sequences.
type drawn struct {
	values map[catalog.OID]int64
	last   catalog.OID
}

func (d *drawn) set(sequence catalog.OID, value int64) {
	if d.values == nil {
		d.values = map[catalog.OID]int64{}
	}
	d.values[sequence] = value
}

// ForgetSequences is DISCARD SEQUENCES.
func ForgetSequences(session plug.Session) { *plug.Local[drawn](session) = drawn{} }

// nextValue advances a sequence that the caller has locked.
func nextValue(session plug.Session, sequence *catalog.Relation) (int64, error) {
	c := sequence.Counter
	series := storage.Series{Start: c.Start, Increment: c.Increment, Min: c.Min, Max: c.Max, Cycle: c.Cycle}
	value, err := session.Txn().NextCounter(sequence.Space, series)
	if errors.Is(err, storage.ErrExhausted) {
		end, limit := "maximum", c.Max
		if c.Increment < 0 {
			end, limit = "minimum", c.Min
		}
		return 0, pgerr.New(pgerr.SequenceGeneratorLimitExceeded, "nextval: reached %s value of sequence \"%s\" (%d)", end, sequence.Name, limit)
	}
	return value, Error(err)
}

// setValue sets a sequence that the caller has locked. Unless called, value is itself the next one.
func setValue(session plug.Session, sequence *catalog.Relation, value int64, called bool) error {
	if c := sequence.Counter; value < c.Min || value > c.Max {
		return pgerr.New(pgerr.NumericValueOutOfRange, "setval: value %d is out of bounds for sequence \"%s\" (%d..%d)", value, sequence.Name, c.Min, c.Max)
	}
	return Error(session.Txn().SetCounter(sequence.Space, storage.CounterValue{Value: value, Used: called}))
}

// SequenceValue returns where a sequence stands.
func SequenceValue(session plug.Session, sequence *catalog.Relation) (storage.CounterValue, error) {
	value, err := session.Txn().Store().Counter(sequence.Space, sequence.Counter.Start)
	return value, Error(err)
}

func sequenceFunctions() []builtin.Function {
	declare := func(name string, scalar builtin.Scalar, args ...*types.Type) builtin.Function {
		return builtin.Function{Name: name, Args: args, Result: types.Int8, Volatility: builtin.Volatile, Scalar: scalar}
	}
	return []builtin.Function{
		declare("nextval", nextval, types.Regclass),
		declare("currval", builtin.OnValues(currval), types.Regclass),
		declare("lastval", builtin.OnValues(lastval)),
		declare("setval", builtin.OnValues(setval), types.Regclass, types.Int8),
		declare("setval", builtin.OnValues(setval), types.Regclass, types.Int8, types.Bool),
	}
}

// openSequence locks a sequence on which the role has any of the privileges.
func openSequence(session plug.Session, id catalog.OID, anyOf catalog.Privilege) (*catalog.Relation, error) {
	if err := session.LockTable(id, lock.RowExclusive); err != nil {
		return nil, Error(err)
	}
	cat := session.Catalog()
	sequence := cat.Relation(id)
	switch {
	case sequence == nil:
		return nil, pgerr.New(pgerr.UndefinedTable, "could not open relation with OID %d", id)
	case sequence.Kind != catalog.Sequence:
		return nil, pgerr.New(pgerr.WrongObjectType, "cannot open relation \"%s\"", sequence.Name).
			WithDetail("This operation is not supported for %ss.", sequence.Kind)
	case cat.Privileges(session.Role(), sequence)&anyOf == 0 && (anyOf&catalog.Usage == 0 || !suppliesIdentity(session, sequence)):
		return nil, pgerr.New(pgerr.InsufficientPrivilege, "permission denied for sequence %s", sequence.Name)
	}
	return sequence, nil
}

// suppliesIdentity reports whether a sequence is that of an identity column which the role may
// insert into, and so may use without a grant of its own.
func suppliesIdentity(session plug.Session, sequence *catalog.Relation) bool {
	table := session.Catalog().Relation(sequence.Counter.Table)
	if table == nil {
		return false
	}
	p := table.Position(sequence.Counter.Column)
	return p >= 0 && table.Columns[p].Identity != "" && session.Catalog().Allowed(session.Role(), table, catalog.Insert)
}

func openToChange(session plug.Session, id catalog.OID, anyOf catalog.Privilege, function string) (*catalog.Relation, error) {
	sequence, err := openSequence(session, id, anyOf)
	if readOnly, _ := session.Setting("transaction_read_only"); err == nil && readOnly == "on" && !sequence.Temporary {
		return nil, pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s() in a read-only transaction", function)
	}
	return sequence, err
}

// nextval opens a sequence once for a whole batch of rows.
func nextval(call *builtin.Call) builtin.Kernel {
	return func(args []*types.Vector, rows types.Selection, out *types.Vector) (err error) {
		session := plug.SessionOf(call)
		ids, values, state := types.Data[int64](args[0]), types.Data[int64](out), plug.Local[drawn](session)
		var sequence *catalog.Relation
		for _, i := range rows {
			if id := catalog.OID(ids[i]); sequence == nil || sequence.ID != id {
				if sequence, err = openToChange(session, id, catalog.Usage|catalog.Update, "nextval"); err != nil {
					return err
				}
			}
			if values[i], err = nextValue(session, sequence); err != nil {
				return err
			}
			state.last = sequence.ID
			state.set(sequence.ID, values[i])
		}
		return nil
	}
}

func currval(call *builtin.Call, args []types.Value) (types.Value, error) {
	session := plug.SessionOf(call)
	sequence, err := openSequence(session, catalog.OID(args[0].Int()), catalog.Usage|catalog.Select)
	if err != nil {
		return types.Null, err
	}
	value, found := plug.Local[drawn](session).values[sequence.ID]
	if !found {
		return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "currval of sequence \"%s\" is not yet defined in this session", sequence.Name)
	}
	return types.Int(value), nil
}

func lastval(call *builtin.Call, _ []types.Value) (types.Value, error) {
	session := plug.SessionOf(call)
	last := plug.Local[drawn](session).last
	if session.Catalog().Relation(last) == nil {
		return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
	}
	return currval(call, []types.Value{types.Int(last)})
}

func setval(call *builtin.Call, args []types.Value) (types.Value, error) {
	session, called := plug.SessionOf(call), len(args) < 3 || args[2].Bool()
	sequence, err := openToChange(session, catalog.OID(args[0].Int()), catalog.Update, "setval")
	if err == nil {
		err = setValue(session, sequence, args[1].Int(), called)
	}
	if err == nil && called {
		plug.Local[drawn](session).set(sequence.ID, args[1].Int())
	}
	return args[1], err
}
