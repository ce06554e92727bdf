package routine

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// sqlBody is a routine written in SQL. Each statement is bound when it is reached, so it may use what those
// before it have made.
type sqlBody struct {
	frame      *run.Activation
	routine    *catalog.Routine
	function   *builtin.Function
	statements []*run.Statement
	// reached counts the statements that the call has begun.
	reached int
}

func compileSQL(frame *run.Activation, routine *catalog.Routine, function *builtin.Function) (_ *sqlBody, err error) {
	b := &sqlBody{frame: frame, routine: routine, function: function}
	variables := bind.ParametersOf(function)
	if routine.Return == nil && routine.Atomic == nil {
		if b.statements, err = run.Embed(routine.Body, bind.Body{Variables: variables}); err != nil {
			return nil, err
		}
	} else {
		for _, text := range bind.FrozenStatements(routine) {
			statements, err := run.Embed(text.SQL, bind.Body{Variables: variables, Frozen: &text})
			if err != nil {
				return nil, err
			}
			b.statements = append(b.statements, statements...)
		}
	}
	switch {
	case function.Result == types.Void:
	case b.statements == nil:
		return nil, bind.ErrNoResult(function)
	default:
		lists.Last(b.statements).Return(function)
	}
	return b, nil
}

func (b *sqlBody) givesResult(i int) bool {
	return i == len(b.statements)-1 && b.function.Result != types.Void
}

func (b *sqlBody) Run(args []types.Value, emit func(types.Value) error) (result types.Value, err error) {
	isFirst := true
	take := func(batch types.Batch) error {
		if !b.givesResult(b.reached - 1) {
			return nil
		}
		if emit != nil {
			return lists.Each(batch.Rows, func(i int32) error { return emit(batch.Columns[0].Get(int(i))) })
		}
		if isFirst {
			result, isFirst = batch.Columns[0].Get(int(batch.Rows[0])), false
		}
		return nil
	}
	for i, st := range b.statements {
		if err = b.prepare(i); err == nil {
			_, err = b.frame.Run(st, args, take)
		}
		if err != nil {
			return types.Null, run.WithoutPosition(err).Within("%s", b.Where())
		}
	}
	return result, nil
}

func (b *sqlBody) prepare(i int) error {
	st := b.statements[i]
	b.reached = i + 1
	if err := b.frame.Admit(st); err != nil {
		return err
	}
	switch {
	case b.givesResult(i) && !st.IsQuery():
		return bind.ErrNoResult(b.function)
	case st.Plan() != nil && st.Plan().Procedure != nil && st.Columns() != nil:
		return pgerr.Unsupported("calling a procedure with output arguments in an SQL function")
	}
	return nil
}

func (b *sqlBody) Where() string {
	return fmt.Sprintf(`SQL function "%s" statement %d`, b.routine.Name, b.reached)
}

func (*sqlBody) Reusable() bool { return true }

// CheckSyntax binds the queries too, unless their types depend on the call.
func (b *sqlBody) CheckSyntax() error {
	isPolymorphic := slices.ContainsFunc(b.routine.Signature(), func(id catalog.OID) bool {
		return b.frame.Catalog().Type(id).IsPolymorphic()
	})
	for i, st := range b.statements {
		err := b.frame.Parse(st)
		switch {
		case err != nil || isPolymorphic:
		case st.IsPlanned():
			err = b.frame.CheckBinding(st)
		case b.givesResult(i):
			err = bind.ErrNoResult(b.function)
		}
		if err != nil {
			return run.WithoutPosition(err).Within(`SQL function "%s"`, b.routine.Name)
		}
	}
	return nil
}
