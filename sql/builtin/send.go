package builtin

import "github.com/freshetdb/freshet/sql/types"

// The functions that give a value's binary form are how SQL takes a number or a UUID apart into bytes.
func init() {
	send := OnValues(func(call *Call, args []types.Value) (types.Value, error) {
		return types.Of(string(call.Args[0].AppendBinary(call.Env, nil, args[0]))), nil
	})
	for _, t := range []*types.Type{
		types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Oid, types.Text, types.Bytea,
	} {
		register([]Function{fn(t.Name+"send", types.Bytea, send, t)})
	}
	for _, t := range []*types.Type{
		types.Numeric, types.Date, types.Time, types.Timestamp, types.Timestamptz, types.Interval, types.UUID,
		types.JSON, types.JSONB,
	} {
		register([]Function{fn(t.Name+"_send", types.Bytea, send, t)})
	}
}
