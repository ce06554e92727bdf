package ltree

import (
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// test is an operator between a path and something else. Either may be an array, of which some element must pass.
type test struct {
	symbol, commuted string
	other            *types.Type
	// name and commutedName are those of its functions.
	name, commutedName string
	// start sets it up for one call.
	start func(builtin.Env) judge
}

type judge func(path, other string) (bool, error)

func tests() (functions []builtin.Function) {
	for _, t := range []test{
		{"@>", "<@", Type, "ltree_isparent", "ltree_risparent", relating(isAncestor)},
		{"<@", "@>", Type, "ltree_risparent", "ltree_isparent", relating(isDescendant)},
		{"~", "~", Query, "ltq_regex", "ltq_rregex", matching(parseQuery)},
		{"?", "?", Query.Array, "lt_q_regex", "lt_q_rregex", matching(parseQuery)},
		{"@", "@", TextQuery, "ltxtq_exec", "ltxtq_rexec", matching(parseTextQuery)},
	} {
		functions = append(functions, t.functions()...)
	}
	return functions
}

// functions has each operator also after a ^, the spelling that keeps PostgreSQL from using an index.
func (t test) functions() (functions []builtin.Function) {
	add := func(f builtin.Function, name string) {
		functions = append(functions, builtin.Aliases(f, "^"+f.Name, name)...)
	}
	add(builtin.Fn(t.symbol, types.Bool, t.scalar(0), Type, t.other), t.name)
	if t.other != Type {
		add(builtin.Fn(t.commuted, types.Bool, t.scalar(1), t.other, Type), t.commutedName)
	}
	add(builtin.Fn(t.symbol, types.Bool, t.scalar(0), Type.Array, t.other), "_"+t.name)
	add(builtin.Fn(t.commuted, types.Bool, t.scalar(1), t.other, Type.Array), "_"+t.commutedName)
	if t.other.Elem == nil {
		functions = append(functions, builtin.Fn("?"+t.symbol, Type, t.scalar(0), Type.Array, t.other))
	}
	return functions
}

// scalar gives whether a path passes, or if the result is a path, the first that does.
func (t test) scalar(pathArg int) builtin.Scalar {
	return builtin.PerCall(func(call *builtin.Call) builtin.Scalar {
		passes := t.start(call.Env)
		return builtin.OnValues(func(_ *builtin.Call, args []types.Value) (types.Value, error) {
			path, err := passes.first(args[pathArg], args[1-pathArg])
			if call.Result == types.Bool {
				return types.Of(!path.IsNull()), err
			}
			return path, err
		})
	})
}

func (passes judge) first(pathList, otherList types.Value) (types.Value, error) {
	paths, err := listed(pathList)
	if err != nil {
		return types.Null, err
	}
	others, err := listed(otherList)
	for _, other := range others {
		for _, path := range paths {
			if found, err := passes(path.Text(), other.Text()); found || err != nil {
				return path, err
			}
		}
	}
	return types.Null, err
}

// isAncestor holds of a path itself, too.
func isAncestor(path, other string) bool {
	rest, found := strings.CutPrefix(other, path)
	return found && (path == "" || rest == "" || rest[0] == '.')
}

func isDescendant(path, other string) bool { return isAncestor(other, path) }

func relating(holds func(path, other string) bool) func(builtin.Env) judge {
	return func(builtin.Env) judge {
		return func(path, other string) (bool, error) { return holds(path, other), nil }
	}
}

// matching keeps the latest pattern, which is seldom anything but a constant.
func matching(parse func(string) (pattern, error)) func(builtin.Env) judge {
	return func(env builtin.Env) judge {
		var parsed pattern
		source, stop := "", builtin.InterruptionOf(env)
		return func(path, text string) (bool, error) {
			if parsed == nil || text != source {
				fresh, err := parse(text)
				if err != nil {
					return false, err
				}
				source, parsed = text, fresh
			}
			return parsed.matches(labelsOf(path), stop)
		}
	}
}
