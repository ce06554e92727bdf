package ltree

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func pathFunctions() []builtin.Function {
	integer, alias := types.Int4, builtin.Aliases
	ancestor := builtin.Fn("lca", Type, builtin.OnValues(commonAncestor), Type, Type)
	ancestor.Variadic = true
	return slices.Concat(
		alias(builtin.Fn("||", Type, builtin.Binary(join), Type, Type), "ltree_addltree"),
		alias(builtin.Fn("||", Type, builtin.Binary(joinText), Type, types.Text), "ltree_addtext"),
		alias(builtin.Fn("||", Type, builtin.Binary(joinText), types.Text, Type), "ltree_textadd"),
		[]builtin.Function{
			builtin.Fn("nlevel", integer, builtin.Pure(levelCount), Type),
			builtin.Fn("text2ltree", Type, builtin.Unary(parsePath), types.Text),
			builtin.Fn("ltree2text", types.Text, builtin.Pure(func(path string) string { return path }), Type),
			builtin.Fn("subltree", Type, builtin.Ternary(between), Type, integer, integer),
			builtin.Fn("subpath", Type, builtin.Ternary(part), Type, integer, integer),
			builtin.Fn("subpath", Type, builtin.Binary(func(path string, start int64) (string, error) {
				return part(path, start, maxLevels)
			}), Type, integer),
			builtin.Fn("index", integer, builtin.Ternary(position), Type, Type, integer),
			builtin.Fn("index", integer, builtin.Binary(func(path, wanted string) (int64, error) {
				return position(path, wanted, 0)
			}), Type, Type),
			builtin.Fn("lca", Type, builtin.OnValues(func(call *builtin.Call, args []types.Value) (types.Value, error) {
				paths, err := listed(args[0])
				if err != nil || len(paths) == 0 {
					return types.Null, err
				}
				return commonAncestor(call, paths)
			}), Type.Array),
			ancestor,
		})
}

func join(a, b string) (string, error) {
	if a == "" || b == "" {
		return a + b, nil
	}
	return a + "." + b, checkLevels(Type, levelCount(a)+levelCount(b))
}

func joinText(a, b string) (string, error) {
	_, errA := parsePath(a)
	_, errB := parsePath(b)
	joined, err := join(a, b)
	return joined, cmp.Or(errA, errB, err)
}

func between(path string, start, end int64) (string, error) {
	labels := labelsOf(path)
	if start < 0 || start >= int64(len(labels)) || start > end {
		return "", pgerr.New(pgerr.InvalidParameterValue, "invalid positions")
	}
	return strings.Join(labels[start:min(end, int64(len(labels)))], "."), nil
}

// part counts a negative start or length from the end. As in PostgreSQL, the start may go round twice.
func part(path string, start, length int64) (string, error) {
	for range 2 {
		if start < 0 {
			start += levelCount(path)
		}
	}
	if length < 0 {
		return between(path, start, levelCount(path)+length)
	}
	return between(path, start, start+length)
}

func position(path, wanted string, start int64) (int64, error) {
	labels := labelsOf(path)
	if start < 0 {
		start = max(start+int64(len(labels)), 0)
	}
	rest := "." + strings.Join(labels[min(start, int64(len(labels))):], ".") + "."
	if before, _, found := strings.Cut(rest, "."+wanted+"."); found && wanted != "" {
		return start + int64(strings.Count(before, ".")), nil
	}
	return -1, nil
}

// commonAncestor is never one of the paths itself, and is NULL if one is empty.
func commonAncestor(_ *builtin.Call, paths []types.Value) (types.Value, error) {
	common := labelsOf(paths[0].Text())
	for _, path := range paths {
		labels, shared := labelsOf(path.Text()), 0
		if len(labels) == 0 {
			return types.Null, nil
		}
		for shared < min(len(common), len(labels)-1) && common[shared] == labels[shared] {
			shared++
		}
		common = common[:shared]
	}
	return types.Of(strings.Join(common, ".")), nil
}

// listed is the elements of an array, or else the one value.
func listed(value types.Value) ([]types.Value, error) {
	if value.Rep() != types.RepArray {
		return []types.Value{value}, nil
	}
	switch array := types.As[*types.Array](value); {
	case len(array.Dims) > 1:
		return nil, pgerr.New(pgerr.ArraySubscriptError, "array must be one-dimensional")
	case slices.ContainsFunc(array.Values, types.Value.IsNull):
		return nil, pgerr.New(pgerr.NullValueNotAllowed, "array must not contain nulls")
	default:
		return array.Values, nil
	}
}
