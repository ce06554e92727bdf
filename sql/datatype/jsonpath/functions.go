package jsonpath

import (
	"time"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// NewSearch is the setting of a function's call. It has no variables yet.
func NewSearch(call *builtin.Call, useZone bool) *Search {
	search := &Search{Env: call.Env, Stop: builtin.InterruptionOf(call.Env), UseZone: useZone}
	if call.Indexed {
		search.Env = indexEnv{call.Env}
	}
	return search
}

// indexEnv reads and prints times alike in every session, and at any moment.
type indexEnv struct{ types.Env }

func (indexEnv) Zone() *time.Location               { return time.UTC }
func (indexEnv) Now() time.Time                     { return time.Unix(0, 0) }
func (indexEnv) Setting(name string) (string, bool) { return types.UTC.Setting(name) }

// request is the arguments of one of the functions: a document, a path, and for all but the operators the
// variables and whether to be silent.
type request struct {
	*Search
	document *jsonb.Value
	path     *Path
	silent   bool
}

var noVariables = jsonb.Reopen("{}")

func newRequest(call *builtin.Call, args []types.Value, useZone bool) (q request, err error) {
	q = request{Search: NewSearch(call, useZone), document: types.As[*jsonb.Value](args[0]), silent: true}
	variables := noVariables
	if len(args) > 2 {
		variables, q.silent = types.As[*jsonb.Value](args[2]), args[3].Bool()
	}
	if variables.Kind() != jsonb.Object {
		return q, pgerr.New(pgerr.InvalidParameterValue, `"vars" argument is not an object`).
			WithDetail(`Jsonpath parameters should be encoded as key-value pairs of "vars" object.`)
	}
	q.Variable = func(name string) (Item, bool) {
		value := variables.Field(name)
		return Item{JSON: value}, value != nil
	}
	q.path, err = Load(args[1].Text())
	return q, err
}

func (q request) unlessSilent(err error) error {
	if q.silent && IsMismatch(err) {
		return nil
	}
	return err
}

func (q request) items() ([]Item, error) {
	items, err := q.Query(q.path, q.document)
	return items, q.unlessSilent(err)
}

func (q request) exists() (types.Value, error) {
	found, err := q.Exists(q.path, q.document)
	if err != nil {
		return types.Null, q.unlessSilent(err)
	}
	return types.Of(found), nil
}

func (q request) match() (types.Value, error) {
	switch items, err := q.items(); {
	case err != nil || len(items) == 1 && items[0].is(jsonb.Null):
		return types.Null, err
	case len(items) == 1 && items[0].is(jsonb.Boolean):
		return types.Of(items[0].JSON.Bool()), nil
	}
	return types.Null, q.unlessSilent(Mismatch(pgerr.SingletonSQLJSONItemRequired, "single boolean result is expected"))
}

func (q request) array() (types.Value, error) {
	items, err := q.items()
	if err != nil {
		return types.Null, err
	}
	array, err := Wrap(items)
	return types.Of(array), err
}

func (q request) first() (types.Value, error) {
	items, err := q.items()
	if err != nil || len(items) == 0 {
		return types.Null, err
	}
	return types.Of(items[0].JSON), nil
}

func scalar(answer func(request) (types.Value, error), useZone bool) builtin.Scalar {
	return builtin.OnValues(func(call *builtin.Call, args []types.Value) (types.Value, error) {
		q, err := newRequest(call, args, useZone)
		if err != nil {
			return types.Null, err
		}
		return answer(q)
	})
}

func rows(useZone bool) builtin.RowSource {
	return func(call *builtin.Call, args []types.Value) (builtin.Generator, error) {
		q, err := newRequest(call, args, useZone)
		if err != nil {
			return nil, err
		}
		items, err := q.items()
		return builtin.EachOf(items, func(out []*types.Vector, it Item) { out[0].Append(types.Of(it.JSON)) }), err
	}
}

func functions() []builtin.Function {
	all := []builtin.Function{
		builtin.Fn("@?", types.Bool, scalar(request.exists, false), types.JSONB, Type),
		builtin.Fn("@@", types.Bool, scalar(request.match, false), types.JSONB, Type),
		// JDBC takes ? for a parameter, so its users call the operators by name.
		builtin.Fn("jsonb_path_exists_opr", types.Bool, scalar(request.exists, false), types.JSONB, Type),
		builtin.Fn("jsonb_path_match_opr", types.Bool, scalar(request.match, false), types.JSONB, Type),
	}
	for _, useZone := range []bool{false, true} {
		for _, f := range []builtin.Function{
			builtin.Fn("jsonb_path_exists", types.Bool, scalar(request.exists, useZone)),
			builtin.Fn("jsonb_path_match", types.Bool, scalar(request.match, useZone)),
			builtin.Fn("jsonb_path_query_array", types.JSONB, scalar(request.array, useZone)),
			builtin.Fn("jsonb_path_query_first", types.JSONB, scalar(request.first, useZone)),
			builtin.RowsFn("jsonb_path_query", types.JSONB, rows(useZone)),
		} {
			f.Args = []*types.Type{types.JSONB, Type, types.JSONB, types.Bool}
			f.ArgNames = []string{"target", "path", "vars", "silent"}
			f.Defaults = []types.Value{types.Of(noVariables), types.Of(false)}
			if useZone {
				f.Name, f.Volatility = f.Name+"_tz", builtin.Zoned
			}
			all = append(all, f)
		}
	}
	return all
}
