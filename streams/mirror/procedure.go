package mirror

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/object"
)

const (
	apiSchema = "relationalai.api"
	appSchema = "relationalai.app"
)

// procedure declares something to CALL, which gives one row.
type procedure struct {
	schema, name string
	// role is what the caller must have.
	role catalog.OID
	args []types.Field
	// defaults are for the last arguments, which alone may be NULL.
	defaults []types.Value
	// columns is nil if the result is a message.
	columns []types.Field
	// reads marks a procedure that changes nothing.
	reads bool
	run   func(f *run.Frame, args []types.Value) ([]types.Value, error)
}

func declare(procedures ...procedure) (functions []run.Function) {
	for _, p := range procedures {
		f := builtin.Function{
			Schema: p.schema, Name: p.name, Defaults: p.defaults, Result: types.Text, Columns: p.columns,
			Volatility: builtin.Volatile, SeesNull: true, Procedure: true,
		}
		for _, arg := range p.args {
			f.ArgNames, f.Args = append(f.ArgNames, arg.Name), append(f.Args, arg.Type)
		}
		if p.columns != nil {
			f.Result = types.Row
		}
		if p.reads {
			f.Volatility = builtin.Stable
		}
		functions = append(functions, run.Function{Function: f, RowsIn: run.OnRows(p.call)})
	}
	return functions
}

func (p procedure) call(f *run.Frame, args []types.Value) ([][]types.Value, error) {
	if err := requireRole(f, p.role); err != nil {
		return nil, err
	}
	for i, arg := range p.args[:len(p.args)-len(p.defaults)] {
		if args[i].IsNull() {
			return nil, pgerr.New(pgerr.NullValueNotAllowed, "%s must not be null", arg.Name)
		}
	}
	if !p.reads {
		if err := lockApplication(f); err != nil {
			return nil, err
		}
	}
	result, err := p.run(f, args)
	return [][]types.Value{result}, err
}

// lockApplication has those who change streams and engines take turns, so that what one has
// checked holds until it commits.
func lockApplication(env Env) error {
	return env.LockTable(catalog.RelationalAIApp, lock.Exclusive)
}

func requireRole(env Env, role catalog.OID) error {
	cat := env.Catalog()
	if cat.IsMember(env.Role(), role) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied: this takes the role %s",
		object.NameOf(cat, role)).
		WithHint("Ask an administrator to GRANT %s to you.", object.NameOf(cat, role))
}

func texts(values ...string) []types.Value {
	row := make([]types.Value, len(values))
	for i, value := range values {
		row[i] = types.Of(value)
	}
	return row
}
