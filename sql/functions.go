package sql

import (
	"fmt"
	"runtime"
	"time"

	"github.com/freshetdb/freshet/internal/version"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/types"
)

// registerSessionFunctions adds the functions that read or steer sessions.
func registerSessionFunctions(registry *plug.Registry) {
	setConfig := action("set_config", types.Text, (*Session).setConfig, types.Text, types.Text, types.Bool)
	setConfig.SeesNull = true
	registry.Functions.Add(
		fact("version", types.Text, func(*Session) types.Value { return types.Of(versionText) }),
		fact("pg_backend_pid", types.Int4, func(s *Session) types.Value { return types.Int(s.processID) }),
		fact("current_user", types.Name, func(s *Session) types.Value { return s.nameOf(s.Role()) }),
		fact("session_user", types.Name, func(s *Session) types.Value { return s.nameOf(s.config.sessionRole) }),
		fact("current_database", types.Name, func(s *Session) types.Value { return s.nameOf(s.database) }),
		fact("current_schema", types.Name, func(s *Session) types.Value { return s.nameOf(s.Path().Creation) }),
		fact("pg_my_temp_schema", types.Oid, func(s *Session) types.Value { return types.Int(s.Path().Temporary) }),
		fact("txid_current", types.Int8, func(s *Session) types.Value { return types.Int(s.Txn().ID()) }),
		fact("pg_postmaster_start_time", types.Timestamptz, func(s *Session) types.Value { return timeValue(s.engine.started) }),
		reading("current_schemas", types.Name.Array, (*Session).currentSchemas, types.Bool),
		reading("current_setting", types.Text, (*Session).currentSetting, types.Text),
		reading("current_setting", types.Text, (*Session).currentSetting, types.Text, types.Bool),
		setConfig,
		action("pg_sleep", types.Void, (*Session).sleepSeconds, types.Float8),
		action("pg_cancel_backend", types.Bool, signal("cancel query", (*Session).cancelStatement, errCancelled), types.Int4),
		action("pg_terminate_backend", types.Bool, signal("terminate process", (*Session).Terminate, errTerminated), types.Int4),
	)
}

var versionText = fmt.Sprintf("PostgreSQL %s (Freshet %s) on %s-%s, compiled by %s, 64-bit",
	settings.Lookup("server_version").Default, version.Release, runtime.GOARCH, runtime.GOOS, runtime.Version())

type sessionFunction func(s *Session, args []types.Value) (types.Value, error)

// action declares a volatile function.
func action(name string, result *types.Type, run sessionFunction, args ...*types.Type) builtin.Function {
	return builtin.Function{
		Name: name, Args: args, Result: result, Volatility: builtin.Volatile,
		Scalar: builtin.OnValues(func(call *builtin.Call, values []types.Value) (types.Value, error) {
			return run(call.Env.(*Session), values)
		}),
	}
}

// reading declares a stable function.
func reading(name string, result *types.Type, run sessionFunction, args ...*types.Type) builtin.Function {
	function := action(name, result, run, args...)
	function.Volatility = builtin.Stable
	return function
}

// fact declares a stable function of no arguments.
func fact(name string, result *types.Type, read func(*Session) types.Value) builtin.Function {
	return reading(name, result, func(s *Session, _ []types.Value) (types.Value, error) { return read(s), nil })
}

// nameOf is NULL for an object that does not exist.
func (s *Session) nameOf(id catalog.OID) types.Value {
	if object := s.Catalog().Get(id); object != nil {
		return types.Of(object.Head().Name)
	}
	return types.Null
}

// StatementStart is when the client's present message arrived.
func (s *Session) StatementStart() time.Time { return s.activity.queryStart }

func (s *Session) currentSchemas(args []types.Value) (types.Value, error) {
	schemas := s.Path().Explicit
	if includeImplicit := args[0].Bool(); includeImplicit {
		schemas = s.Path().Schemas
	}
	names := make([]types.Value, len(schemas))
	for i, schema := range schemas {
		names[i] = s.nameOf(schema)
	}
	return types.Of(types.NewArray(types.Name, names)), nil
}

func (s *Session) currentSetting(args []types.Value) (types.Value, error) {
	if value, found := s.Setting(args[0].Text()); found {
		return types.Of(value), nil
	}
	if missingOK := len(args) > 1 && args[1].Bool(); missingOK {
		return types.Null, nil
	}
	return types.Null, settings.Unrecognized(args[0].Text())
}

func (s *Session) setConfig(args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "SET requires parameter name")
	}
	setting, err := s.settings.Declare(args[0].Text())
	if err != nil {
		return types.Null, err
	}
	value := args[1].Text()
	if args[1].IsNull() {
		value = s.settings.ResetValue(setting)
	}
	value, err = s.set(setting, value, args[2].Bool())
	return types.Of(value), err
}

func (s *Session) sleepSeconds(args []types.Value) (types.Value, error) {
	const longestSeconds = 1e9 // within a Duration
	return types.Of(""), sleep(s.Context(), time.Duration(min(args[0].Float(), longestSeconds)*float64(time.Second)))
}

func signal(verb string, send func(*Session, *pgerr.Error), reason *pgerr.Error) sessionFunction {
	return func(s *Session, args []types.Value) (types.Value, error) {
		target := s.engine.session(uint32(args[0].Int()))
		if target == nil {
			s.warn(pgerr.New(pgerr.Warning, "PID %d is not a PostgreSQL backend process", args[0].Int()))
			return types.Of(false), nil
		}
		if err := s.maySignal(target, verb); err != nil {
			return types.Null, err
		}
		send(target, reason)
		return types.Of(true), nil
	}
}

func (s *Session) maySignal(target *Session, verb string) error {
	cat := s.Catalog()
	if cat.IsSuperuser(s.Role()) || !cat.IsSuperuser(target.loginRole) && (s.isIn(target.loginRole) || s.isIn(catalog.SignalBackend)) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s", verb).
		WithDetail("That takes the privileges of the other session's role, or of a superuser if that is one.")
}

func (s *Session) isIn(role catalog.OID) bool { return s.Catalog().IsMember(s.Role(), role) }
