package session

import (
	"fmt"
	"runtime"
	"time"

	"github.com/freshetdb/freshet/internal/version"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/datatype/xid8"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// functions are those that read or steer sessions.
func (d *Directory) functions() []run.Function {
	set := action("set_config", types.Text, setConfig, types.Text, types.Text, types.Bool)
	set.SeesNull = true
	return []run.Function{
		fact("version", types.Text, func(*run.Frame) types.Value { return types.Of(versionText) }),
		fact("pg_backend_pid", types.Int4, func(f *run.Frame) types.Value { return types.Int(f.Runner().ProcessID()) }),
		fact("current_user", types.Name, func(f *run.Frame) types.Value { return nameOf(f, f.Role()) }),
		fact("session_user", types.Name, func(f *run.Frame) types.Value { return nameOf(f, f.Runner().SessionRole()) }),
		fact("current_database", types.Name, func(f *run.Frame) types.Value { return nameOf(f, f.Path().Database) }),
		fact("current_schema", types.Name, func(f *run.Frame) types.Value { return nameOf(f, f.Path().Creation) }),
		fact("pg_my_temp_schema", types.Oid, func(f *run.Frame) types.Value { return types.Int(f.Path().Temporary) }),
		transactionID("txid_current", types.Int8, types.Int[uint64], true),
		transactionID("txid_current_if_assigned", types.Int8, types.Int[uint64], false),
		transactionID("pg_current_xact_id", xid8.Type, xid8.Of, true),
		transactionID("pg_current_xact_id_if_assigned", xid8.Type, xid8.Of, false),
		fact("pg_conf_load_time", types.Timestamptz, func(*run.Frame) types.Value { return timeValue(d.started) }),
		action("current_query", types.Text, d.currentQuery),
		fact("pg_postmaster_start_time", types.Timestamptz, func(*run.Frame) types.Value {
			return timeValue(d.started)
		}),
		reading("current_schemas", types.Name.Array, currentSchemas, types.Bool),
		reading("current_setting", types.Text, currentSetting, types.Text),
		reading("current_setting", types.Text, currentSetting, types.Text, types.Bool),
		set, allSettings(),
		action("pg_sleep", types.Void, sleepSeconds, types.Float8),
		action("pg_sleep_for", types.Void, sleepFor, types.Interval),
		action("pg_sleep_until", types.Void, sleepUntil, types.Timestamptz),
		action("pg_cancel_backend", types.Bool,
			d.signal("cancel query", backend.cancelStatement, errCancelled), types.Int4),
		action("pg_terminate_backend", types.Bool,
			d.signal("terminate process", backend.Terminate, errTerminated), types.Int4),
	}
}

var versionText = fmt.Sprintf("PostgreSQL %s (Freshet %s) on %s-%s, compiled by %s, 64-bit",
	settings.Lookup("server_version").Default, version.Release, runtime.GOARCH, runtime.GOOS, runtime.Version())

type sessionFunction func(f *run.Frame, args []types.Value) (types.Value, error)

// action declares a volatile function.
func action(name string, result *types.Type, compute sessionFunction, args ...*types.Type) run.Function {
	declared := builtin.Function{Name: name, Args: args, Result: result, Volatility: builtin.Volatile}
	return run.Function{Function: declared, ScalarIn: run.OnValues(compute)}
}

// reading declares a stable function.
func reading(name string, result *types.Type, compute sessionFunction, args ...*types.Type) run.Function {
	function := action(name, result, compute, args...)
	function.Volatility = builtin.Stable
	return function
}

// fact declares a stable function of no arguments.
func fact(name string, result *types.Type, read func(*run.Frame) types.Value) run.Function {
	return reading(name, result, func(f *run.Frame, _ []types.Value) (types.Value, error) { return read(f), nil })
}

// transactionID declares a function that gives the transaction's id. Unless it is to assign one, that is NULL
// for a transaction that has neither written nor been asked.
func transactionID(name string, result *types.Type, value func(uint64) types.Value, assign bool) run.Function {
	return fact(name, result, func(f *run.Frame) types.Value {
		if !assign && !f.Txn().NeedsID() {
			return types.Null
		}
		return value(f.Txn().ID())
	})
}

func (d *Directory) currentQuery(f *run.Frame, _ []types.Value) (types.Value, error) {
	if s := d.sessionOf(f); s != nil {
		return types.Of(s.snapshot().query), nil
	}
	return types.Null, nil
}

// nameOf is NULL for an object that does not exist.
func nameOf(f *run.Frame, id catalog.OID) types.Value {
	if object := f.Catalog().Get(id); object != nil {
		return types.Of(object.Head().Name)
	}
	return types.Null
}

func currentSchemas(f *run.Frame, args []types.Value) (types.Value, error) {
	schemas := f.Path().Explicit
	if includeImplicit := args[0].Bool(); includeImplicit {
		schemas = f.Path().Schemas
	}
	names := make([]types.Value, len(schemas))
	for i, schema := range schemas {
		names[i] = nameOf(f, schema)
	}
	return types.Of(types.NewArray(types.Name, names)), nil
}

func currentSetting(f *run.Frame, args []types.Value) (types.Value, error) {
	if value, found := f.Setting(args[0].Text()); found {
		return types.Of(value), nil
	}
	if missingOK := len(args) > 1 && args[1].Bool(); missingOK {
		return types.Null, nil
	}
	return types.Null, settings.Unrecognized(args[0].Text())
}

func setConfig(f *run.Frame, args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "SET requires parameter name")
	}
	setting, err := f.Runner().Settings().Declare(args[0].Text())
	if err != nil {
		return types.Null, err
	}
	value := args[1].Text()
	if args[1].IsNull() {
		value = f.Runner().Settings().ResetValue(setting)
	}
	value, err = f.Runner().Set(setting, value, args[2].Bool())
	return types.Of(value), err
}

func sleepSeconds(f *run.Frame, args []types.Value) (types.Value, error) {
	const longestSeconds = 1e9 // within a Duration
	seconds := max(0, min(args[0].Float(), longestSeconds))
	return types.Of(""), sleep(f.Context(), time.Duration(seconds*float64(time.Second)))
}

func sleepFor(f *run.Frame, args []types.Value) (types.Value, error) {
	const secondsPerDay, daysPerMonth = 86400, 30
	span := types.As[calendar.Interval](args[0])
	days := float64(span.Months)*daysPerMonth + float64(span.Days)
	return sleepSeconds(f, []types.Value{types.Of(days*secondsPerDay + float64(span.Micros)/1e6)})
}

func sleepUntil(f *run.Frame, args []types.Value) (types.Value, error) {
	micros := float64(args[0].Int()) - float64(calendar.FromTime(time.Now()))
	return sleepSeconds(f, []types.Value{types.Of(micros / 1e6)})
}

func (d *Directory) signal(verb string, send func(backend, *pgerr.Error), reason *pgerr.Error) sessionFunction {
	return func(f *run.Frame, args []types.Value) (types.Value, error) {
		target := d.backend(uint32(args[0].Int()))
		if target == nil {
			f.Notice(pgerr.New(pgerr.Warning, "PID %d is not a PostgreSQL backend process", args[0].Int()))
			return types.Of(false), nil
		}
		if err := maySignal(f, target, verb); err != nil {
			return types.Null, err
		}
		send(target, reason)
		return types.Of(true), nil
	}
}

func maySignal(f *run.Frame, target backend, verb string) error {
	cat := f.Catalog()
	_, role := target.identity()
	if cat.IsSuperuser(f.Role()) || !cat.IsSuperuser(role) && (isIn(f, role) || isIn(f, catalog.SignalBackend)) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s", verb).
		WithDetail("That takes the privileges of the other session's role, or of a superuser if that is one.")
}

func isIn(f *run.Frame, role catalog.OID) bool { return f.Catalog().IsMember(f.Role(), role) }
