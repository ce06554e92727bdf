// Package routine runs the functions and procedures that users write, in SQL or in PL/pgSQL, and DO.
//
// A call runs in an instance: the routine compiled for the types of its arguments, with a frame and plans of its
// own. An instance serves one call at a time, so each level of a recursion has one. A runner keeps its idle
// instances for as long as what they were compiled from holds.
package routine

import (
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Register plugs routines into SQL.
func Register(r *plug.Registry) {
	r.NewRoutines = func() run.Routines { return &host{memory: memory.Plans.Account()} }
	run.DefineAction(r.Features, run.Kind{}, do)
}

// host implements [run.Routines] for one runner.
type host struct {
	idle   map[variant]*[]*instance
	memory memory.Account
}

// variant tells apart the instances that cannot stand in for each other.
type variant struct {
	routine, trigger catalog.OID
	// types spells out the OIDs of a call's arguments and result.
	types string
}

func variantOf(function *builtin.Function) variant {
	var spelled []byte
	add := func(t *types.Type) { spelled = binary.AppendUvarint(spelled, uint64(t.OID)) }
	for _, t := range function.Args {
		add(t)
	}
	add(function.Result)
	for _, column := range function.Columns {
		add(column.Type)
		spelled = append(append(spelled, column.Name...), 0)
	}
	return variant{routine: function.ID, types: string(spelled)}
}

// Scalar implements [run.Routines].
func (h *host) Scalar(f *run.Frame, function *builtin.Function) builtin.Scalar {
	key := variantOf(function)
	return builtin.OnValues(func(_ *builtin.Call, args []types.Value) (types.Value, error) {
		return h.call(f, key, function, args, nil)
	})
}

// Rows implements [run.Routines]. As in PostgreSQL, the function runs to its end before its first row is read.
func (h *host) Rows(f *run.Frame, function *builtin.Function) builtin.RowSource {
	return func(place *builtin.Call, args []types.Value) (builtin.Generator, error) {
		rows := f.NewRows(function.Result)
		f.KeepResult(place, rows)
		one := types.Batch{Columns: []*types.Vector{types.NewVector(function.Result)}, Rows: types.All(1)}
		_, err := h.call(f, variantOf(function), function, args, func(value types.Value) error {
			one.Columns[0].Fill(1, value)
			return rows.Append(one)
		})
		return func(out []*types.Vector, limit int) (int, error) {
			batch, err := rows.Next(limit)
			if len(batch.Rows) > 0 {
				out[0].Gather(batch.Columns[0], batch.Rows)
			}
			return len(batch.Rows), err
		}, err
	}
}

// Call implements [run.Routines].
func (h *host) Call(f *run.Frame, procedure *builtin.Function, args []types.Value) (types.Value, error) {
	return h.call(f, variantOf(procedure), procedure, args, nil)
}

// Forget implements [run.Routines].
func (h *host) Forget() {
	h.idle = nil
	h.memory.Release()
}

func (h *host) call(
	f *run.Frame, key variant, function *builtin.Function, args []types.Value, emit func(types.Value) error,
) (types.Value, error) {
	in := h.take(f, key)
	if in == nil {
		var err error
		if in, err = newInstance(f, function); err != nil {
			return types.Null, err
		}
	}
	result, err := in.run(f, args, emit)
	h.keep(key, in)
	return result, err
}

// take gives an idle instance that still holds, or nil.
func (h *host) take(f *run.Frame, key variant) *instance {
	for idle := h.idle[key]; idle != nil && len(*idle) > 0; {
		in := lists.Last(*idle)
		*idle = slices.Delete(*idle, len(*idle)-1, len(*idle))
		h.memory.Shrink(in.bytes())
		if f.Draft().Holds(&in.memo) {
			return in
		}
	}
	return nil
}

// A runner keeps idle instances of so many variants, and of so many bytes in all.
const maxVariants, maxIdleBytes = 1 << 10, 16 << 20

func (h *host) keep(key variant, in *instance) {
	if in.body == nil || !in.body.Reusable() {
		return
	}
	if len(h.idle) >= maxVariants || h.memory.Held() > maxIdleBytes {
		h.Forget()
	}
	if h.memory.Grow(in.bytes()) != nil {
		return
	}
	if h.idle == nil {
		h.idle = map[variant]*[]*instance{}
	}
	idle := h.idle[key]
	if idle == nil {
		idle = new([]*instance)
		h.idle[key] = idle
	}
	*idle = append(*idle, in)
}
