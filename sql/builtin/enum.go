package builtin

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(enumFunctions) }

// Most of these look only at their argument's type, so it may be NULL.
var enumFunctions = []Function{
	fn("enum_first", types.AnyEnum, outermostLabel(func([]types.Label) int { return 0 }), types.AnyEnum).
		seesNull().stable(),
	fn("enum_last", types.AnyEnum, outermostLabel(func(labels []types.Label) int { return len(labels) - 1 }),
		types.AnyEnum).seesNull().stable(),
	fn("enum_range", types.AnyArray, OnValues(func(call *Call, _ []types.Value) (types.Value, error) {
		return labelsBetween(call.Args[0], types.Null, types.Null), nil
	}), types.AnyEnum).seesNull().stable(),
	fn("enum_range", types.AnyArray, OnValues(func(call *Call, args []types.Value) (types.Value, error) {
		return labelsBetween(call.Args[0], args[0], args[1]), nil
	}), types.AnyEnum, types.AnyEnum).seesNull().stable(),
}

func outermostLabel(index func([]types.Label) int) Scalar {
	return OnValues(func(call *Call, _ []types.Value) (types.Value, error) {
		enum := call.Args[0]
		if len(enum.Labels) == 0 {
			return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "enum %s contains no values", enum)
		}
		return types.Of(enum.Labels[index(enum.Labels)].Order), nil
	})
}

// labelsBetween takes a NULL bound as no bound.
func labelsBetween(enum *types.Type, low, high types.Value) types.Value {
	var values []types.Value
	for _, label := range enum.Labels {
		if (low.IsNull() || label.Order >= low.Float()) && (high.IsNull() || label.Order <= high.Float()) {
			values = append(values, types.Of(label.Order))
		}
	}
	return types.Of(types.NewArray(enum, values))
}
