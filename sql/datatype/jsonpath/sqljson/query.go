// Package sqljson computes SQL's JSON_EXISTS, JSON_VALUE, JSON_QUERY and JSON_TABLE. The binder describes each
// use, and gets a function that is made for it.
package sqljson

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/jsonpath"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// Op is one of the three query functions, by its name.
type Op string

// The functions.
const (
	Exists Op = "JSON_EXISTS"
	Value  Op = "JSON_VALUE"
	JSON   Op = "JSON_QUERY"
)

// Wrapper says when JSON_QUERY puts what it finds in an array.
type Wrapper uint8

// The wrappers.
const (
	Never Wrapper = iota
	IfSeveral
	Always
)

// Behavior is what to do ON EMPTY or ON ERROR, as SQL spells it.
type Behavior string

// The behaviours.
const (
	GiveNull        Behavior = "NULL"
	GiveUnknown     Behavior = "UNKNOWN"
	GiveTrue        Behavior = "TRUE"
	GiveFalse       Behavior = "FALSE"
	GiveEmptyArray  Behavior = "EMPTY ARRAY"
	GiveEmptyObject Behavior = "EMPTY OBJECT"
	GiveDefault     Behavior = "DEFAULT"
	RaiseError      Behavior = "ERROR"
)

// Query is one use of a query function. Its arguments are the document, the path, the value of each variable, and
// then each DEFAULT, which is of the result's type or else jsonb.
type Query struct {
	Op        Op
	Variables []string
	Result    *types.Type
	Mod       types.Mod
	// Guard has the constraints of the domains in Result, and may be nil.
	Guard *plan.Guard

	Wrapper          Wrapper
	OmitQuotes       bool
	OnEmpty, OnError Behavior
	// Column is the name of JSON_TABLE's column, if the query is one.
	Column string
}

// Function implements the query.
func (q *Query) Function() *builtin.Function {
	f := &builtin.Function{Name: string(q.Op), Result: q.Result, SeesNull: true, Scalar: q.kernel}
	if q.Guard != nil {
		f.Volatility = q.Guard.Volatility
	}
	for _, behavior := range []Behavior{q.OnEmpty, q.OnError} {
		if behavior == GiveDefault {
			f.Deferred++
		}
	}
	return f
}

// answerer is a query at one place in a plan.
type answerer struct {
	*Query
	call    *builtin.Call
	search  *jsonpath.Search
	args    []types.Value
	checker *eval.Checker
}

func (q *Query) kernel(call *builtin.Call) builtin.Kernel {
	a := answerer{q, call, jsonpath.NewSearch(call, true), make([]types.Value, 2+len(q.Variables)), nil}
	if q.Guard != nil {
		a.checker = eval.NewChecker(call.Env, q.Guard)
	}
	return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
		defer clear(a.args)
		for _, row := range rows {
			for n, arg := range args {
				arg.GetInto(&a.args[n], int(row))
			}
			value, err := a.answer(row)
			if err != nil {
				return err
			}
			out.Set(int(row), value)
		}
		return nil
	}
}

// passVariables gives a search the values of PASSING.
func passVariables(search *jsonpath.Search, names []string, argTypes []*types.Type, args []types.Value) (err error) {
	items := make([]jsonpath.Item, len(names))
	for i := range items {
		if items[i], err = jsonpath.ItemOf(search.Env, argTypes[i], args[i]); err != nil {
			return err
		}
	}
	search.Variable = func(name string) (jsonpath.Item, bool) {
		if i := slices.Index(names, name); i >= 0 {
			return items[i], true
		}
		return jsonpath.Item{}, false
	}
	return nil
}

func (a *answerer) answer(row int32) (types.Value, error) {
	value, isEmpty, err := a.find()
	switch {
	case jsonpath.IsMismatch(err) && a.OnError != RaiseError:
		return a.substitute(a.OnError, "ERROR", len(a.call.Args)-1, row)
	case err != nil || !isEmpty:
		return value, err
	case a.OnEmpty != RaiseError:
		return a.substitute(a.OnEmpty, "EMPTY", len(a.args), row)
	}
	return value, pgerr.New(pgerr.NoSQLJSONItem, "no SQL/JSON item found for specified path%s", a.place())
}

func (a *answerer) place() string {
	if a.Column == "" {
		return ""
	}
	return ` of column "` + a.Column + `"`
}

func (a *answerer) find() (value types.Value, isEmpty bool, err error) {
	switch {
	case a.args[0].IsNull() && a.Column != "": // the row is another NESTED PATH's
		return types.Null, false, nil
	case a.args[0].IsNull() || a.args[1].IsNull():
		value, err = a.fit(types.Null, nil)
		return value, false, err
	}
	path, err := jsonpath.Load(a.args[1].Text())
	if err == nil {
		err = passVariables(a.search, a.Variables, a.call.Args[2:], a.args[2:])
	}
	if err != nil {
		return value, false, err
	}
	document := types.As[*jsonb.Value](a.args[0])
	if a.Op == Exists {
		value, err = a.exists(path, document)
		return value, false, err
	}
	switch items, err := a.search.Query(path, document); {
	case err != nil || len(items) == 0:
		return value, err == nil, err
	case a.Op == Value:
		value, err = a.scalar(items)
		return value, false, err
	default:
		value, err = a.document(items)
		return value, false, err
	}
}

func (a *answerer) exists(path *jsonpath.Path, document *jsonb.Value) (types.Value, error) {
	found, err := a.search.Exists(path, document)
	if err != nil {
		return types.Null, err
	}
	return a.fromBool(found)
}

func (a *answerer) scalar(items []jsonpath.Item) (types.Value, error) {
	const problem = "JSON path expression%s must return single scalar item"
	switch it := items[0]; {
	case len(items) > 1:
		return types.Null, jsonpath.Mismatch(pgerr.MoreThanOneSQLJSONItem, problem, a.place())
	case !it.JSON.IsScalar():
		return types.Null, jsonpath.Mismatch(pgerr.SQLJSONScalarRequired, problem, a.place())
	case it.JSON.Kind() == jsonb.Null:
		return a.fit(types.Null, nil)
	case a.Result == types.JSON || a.Result == types.JSONB:
		return a.fromJSON(it.JSON)
	case a.Guard != nil:
		return a.fromText(it.JSON.Text())
	default:
		return a.fromText(it.SQLText(a.search.Env))
	}
}

func (a *answerer) document(items []jsonpath.Item) (_ types.Value, err error) {
	found := items[0].JSON
	if a.Wrapper == Always || a.Wrapper == IfSeveral && len(items) > 1 {
		found, err = jsonpath.Wrap(items)
	} else if len(items) > 1 {
		err = jsonpath.Mismatch(pgerr.MoreThanOneSQLJSONItem,
			"JSON path expression%s must return single item when no wrapper is requested", a.place())
	}
	if err != nil {
		return types.Null, err
	}
	return a.fromJSON(found)
}

var emptyArray, emptyObject = jsonb.Reopen("[]"), jsonb.Reopen("{}")

// substitute gives the value that a behaviour asks for. defaultArg is where its DEFAULT would be.
func (a *answerer) substitute(behavior Behavior, event string, defaultArg int, row int32) (v types.Value, err error) {
	switch behavior {
	case GiveTrue, GiveFalse:
		v, err = a.fromBool(behavior == GiveTrue)
	case GiveEmptyArray:
		v, err = a.fromJSON(emptyArray)
	case GiveEmptyObject:
		v, err = a.fromJSON(emptyObject)
	case GiveDefault:
		v, err = a.fromDefault(defaultArg, row)
	default:
		v, err = a.fit(types.Null, nil)
	}
	if jsonpath.IsMismatch(err) && a.OnError != RaiseError {
		return v, pgerr.New(pgerr.DatatypeMismatch, "could not coerce ON %s expression (%s) to the RETURNING type",
			event, behavior).WithDetail("%s", err)
	}
	return v, err
}
