package hstore

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// comparisons spell the order, which means little, with operators of their own.
func comparisons() (functions []builtin.Function) {
	for _, operator := range builtin.Comparisons(Type) {
		if operator.Comparison >= builtin.Less {
			operator.Name, operator.Comparison = "#"+operator.Name+"#", 0
		}
		functions = append(functions, operator)
	}
	return append(functions, builtin.NamedComparisons("hstore_", Type)...)
}

func operators() []builtin.Function {
	text, texts := types.Text, types.Text.Array
	alias := builtin.Aliases
	return slices.Concat(
		alias(builtin.Fn("->", text, fetch, Type, text), "fetchval"),
		alias(builtin.Fn("->", texts, builtin.Pure2(fetchAll), Type, texts), "slice_array"),
		alias(builtin.Fn("?", types.Bool, builtin.Pure2(exists), Type, text), "exist", "isexists"),
		alias(builtin.Fn("defined", types.Bool, builtin.Pure2(isDefined), Type, text), "isdefined"),
		alias(builtin.Fn("?|", types.Bool, builtin.Pure2(hasAny), Type, texts), "exists_any"),
		alias(builtin.Fn("?&", types.Bool, builtin.Pure2(hasAll), Type, texts), "exists_all"),
		alias(builtin.Fn("@>", types.Bool, builtin.Pure2(contains), Type, Type), "hs_contains"),
		alias(builtin.Fn("<@", types.Bool, builtin.Pure2(isContained), Type, Type), "hs_contained"),
		alias(builtin.Fn("||", Type, builtin.Binary(concatenate), Type, Type), "hs_concat"),
		alias(builtin.Fn("-", Type, builtin.Binary(withoutKey), Type, text), "delete"),
		alias(builtin.Fn("-", Type, builtin.Binary(withoutKeys), Type, texts), "delete"),
		alias(builtin.Fn("-", Type, builtin.Binary(withoutPairs), Type, Type), "delete"),
		alias(builtin.Fn("slice", Type, builtin.Binary(onlyKeys), Type, texts)),
		alias(builtin.Fn("#=", types.AnyElement, builtin.OnValues(populate), types.AnyElement, Type).CalledOnNull(),
			"populate_record"),
	)
}

var fetch = builtin.OnValues(func(_ *builtin.Call, args []types.Value) (types.Value, error) {
	value, _ := find(args[0].Text(), args[1].Text())
	return value, nil
})

// assign is h[key] := value, for which NULL is an empty hstore.
var assign = builtin.Fn("hstore_assign", Type, builtin.OnValues(
	func(_ *builtin.Call, args []types.Value) (types.Value, error) {
		if args[1].IsNull() {
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "hstore subscript in assignment must not be null")
		}
		h, err := pack(append([]pair{{args[1].Text(), args[2]}}, unpack(args[0].Text())...))
		return types.Of(h), err
	}), Type, types.Text, types.Text).CalledOnNull()

func fetchAll(h string, keys *types.Array) *types.Array {
	pairs, values := index(unpack(h)), make([]types.Value, len(keys.Values))
	for i, key := range keys.Values {
		if !key.IsNull() {
			values[i], _ = pairs.find(key.Text())
		}
	}
	return &types.Array{Elem: types.Text, Dims: keys.Dims, Values: values}
}

func exists(h, key string) bool {
	_, found := find(h, key)
	return found
}

func isDefined(h, key string) bool {
	value, _ := find(h, key)
	return !value.IsNull()
}

// someKey reports whether a key that is not NULL is present, or if that is asked, absent.
func someKey(h string, keys *types.Array, present bool) bool {
	pairs := index(unpack(h))
	return slices.ContainsFunc(keys.Values, func(key types.Value) bool {
		_, found := pairs.find(key.Text())
		return !key.IsNull() && found == present
	})
}

func hasAny(h string, keys *types.Array) bool { return someKey(h, keys, true) }
func hasAll(h string, keys *types.Array) bool { return !someKey(h, keys, false) }

func contains(h, part string) bool {
	pairs := index(unpack(h))
	return !slices.ContainsFunc(unpack(part), func(p pair) bool { return !pairs.has(p) })
}

func isContained(part, h string) bool { return contains(h, part) }

func concatenate(a, b string) (string, error) { return pack(append(unpack(b), unpack(a)...)) }

func without(h string, drops func(pair) bool) (string, error) {
	return pack(slices.DeleteFunc(unpack(h), drops))
}

func withoutKey(h, key string) (string, error) {
	return without(h, func(p pair) bool { return p.key == key })
}

func withoutPairs(h, pairs string) (string, error) { return without(h, index(unpack(pairs)).has) }

func withoutKeys(h string, keys *types.Array) (string, error) {
	listed := setOf(keys)
	return without(h, func(p pair) bool { return listed[p.key] })
}

func onlyKeys(h string, keys *types.Array) (string, error) {
	listed := setOf(keys)
	return without(h, func(p pair) bool { return !listed[p.key] })
}

func setOf(keys *types.Array) map[string]bool {
	set := map[string]bool{}
	for _, key := range keys.Values {
		if !key.IsNull() {
			set[key.Text()] = true
		}
	}
	return set
}
