package routine

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/routine/plpgsql"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// instance is a routine that is ready for one call at a time.
type instance struct {
	routine  *catalog.Routine
	function *builtin.Function
	frame    *run.Activation
	// body is compiled within the first call, under the routine's own settings. memo is what it was compiled from.
	body body
	memo catalog.Memo
	// fields are those that a row among the results must have, if the routine says.
	fields []types.Field
	// triggerArgs is reused by [Fire].
	triggerArgs []types.Value
}

// body is the code of a routine, in any language.
type body interface {
	// Run gives the result, or else has emit take the rows of a set.
	Run(args []types.Value, emit func(types.Value) error) (types.Value, error)
	// Where describes the place that the call has reached.
	Where() string
	Reusable() bool
	// CheckSyntax finds the mistakes that need no call to show.
	CheckSyntax() error
}

func newInstance(f *run.Frame, function *builtin.Function) (*instance, error) {
	routine := f.Catalog().Routine(function.ID)
	switch {
	case routine == nil:
		return nil, pgerr.New(pgerr.UndefinedFunction, "function with OID %d does not exist", function.ID)
	case function.Result == types.Trigger:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "trigger functions can only be called as triggers")
	}
	return instanceOf(f, routine, function), nil
}

func instanceOf(f *run.Frame, routine *catalog.Routine, function *builtin.Function) *instance {
	in := &instance{routine: routine, function: function, frame: f.NewActivation(routine)}
	in.frame.Where = func() string {
		if in.body == nil {
			return "function " + routine.Name
		}
		return in.body.Where()
	}
	return in
}

// bytes estimates the memory of the body's trees and plans.
func (in *instance) bytes() int {
	const leastBytes, bytesPerCharacter = 8 << 10, 100
	return leastBytes + bytesPerCharacter*len(in.routine.Body)
}

func (in *instance) run(caller *run.Frame, args []types.Value, emit func(types.Value) error) (types.Value, error) {
	if ctx := caller.Context(); ctx.Err() != nil {
		return types.Null, context.Cause(ctx)
	}
	if err := in.frame.Enter(caller); err != nil {
		return types.Null, err
	}
	defer in.frame.Leave()
	if in.body == nil {
		if err := in.compile(); err != nil {
			return types.Null, err
		}
	}
	if in.fields == nil {
		return in.body.Run(args, emit)
	}
	if emit != nil {
		return in.body.Run(args, in.fitting(emit))
	}
	result, err := in.body.Run(args, nil)
	if err != nil {
		return types.Null, err
	}
	return in.fit(result)
}

func (in *instance) compile() (err error) {
	if err := in.frame.Memory().Grow(in.bytes()); err != nil {
		return err
	}
	in.memo, err = in.frame.Draft().Remember(func() error {
		in.refresh()
		if in.routine.Language != catalog.PLpgSQL {
			body, err := compileSQL(in.frame, in.routine, in.function)
			if err == nil {
				in.body = body
			}
			return err
		}
		machine, err := plpgsql.Compile(in.frame, in.routine, in.function)
		if err == nil {
			in.body = machine
		}
		return err
	})
	return err
}

// refresh looks up the routine and the types of its call, so that a change to any of them retires the instance.
func (in *instance) refresh() {
	current, function := in.frame.Catalog(), *in.function
	today := func(t *types.Type) *types.Type { return cmp.Or(current.Type(t.OID), t) }
	current.Routine(in.routine.ID)
	function.Result, function.Args = today(function.Result), slices.Clone(function.Args)
	for i, t := range function.Args {
		function.Args[i] = today(t)
	}
	function.Columns = slices.Clone(function.Columns)
	for i, column := range function.Columns {
		function.Columns[i].Type = today(column.Type)
	}
	if in.function = &function; function.Result.Rep == types.RepRecord {
		in.fields = bind.ResultFields(&function)
	}
}

// fit checks a row against the routine's result, and gives it the names of that.
func (in *instance) fit(value types.Value) (_ types.Value, err error) {
	record, t := types.As[*types.Record](value), in.function.Result
	if record != nil && (len(record.Fields) == 0 || len(in.fields) == 0 || &record.Fields[0] != &in.fields[0]) {
		const complaint = "returned record type does not match expected record type"
		if err := plpgsql.RequireFields(record.Fields, in.fields, complaint); err != nil {
			return types.Null, err
		}
		values := slices.Clone(record.Values)
		for i, field := range t.Fields {
			if mod := t.FieldMod(i); mod != types.NoMod && !values[i].IsNull() {
				if values[i], err = field.Type.Fit(values[i], mod, false); err != nil {
					return types.Null, err
				}
			}
		}
		value = types.Of(&types.Record{Fields: in.fields, Values: values})
	}
	if t.IsDomain() {
		err = in.frame.Conform(t, value)
	}
	return value, err
}

func (in *instance) fitting(emit func(types.Value) error) func(types.Value) error {
	return func(value types.Value) error {
		if value.IsNull() { // in a set, a row of NULLs
			value = types.Of(&types.Record{Fields: in.fields, Values: make([]types.Value, len(in.fields))})
		}
		value, err := in.fit(value)
		if err != nil {
			return err
		}
		return emit(value)
	}
}
