package exec

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// subquery computes a value for each enclosing row, but only when an outer reference has changed.
type subquery struct {
	scope   *eval.Scope
	compute func() (types.Value, error)
	// volatile forbids one enclosing row to reuse the value of another.
	volatile bool
	stamp    uint64
	value    types.Value
	out      *types.Vector
}

func (b builder) subquery(scope *eval.Scope, e *plan.Subquery) eval.Node {
	b.scope, b.outermost, b.readsAll = scope, false, e.Kind != plan.Exists
	s := &subquery{scope: scope, out: types.NewVector(e.T)}
	inPlan := b.nested(nil)
	input := inPlan.build(e.Plan)
	switch e.Kind {
	case plan.Exists:
		s.compute = func() (types.Value, error) { return exists(input) }
	case plan.OneValue:
		s.compute = func() (types.Value, error) { return onlyValue(input) }
	case plan.AllValues:
		memory := b.account()
		s.compute = func() (types.Value, error) { return allValues(input, e.T.Elem, memory) }
	case plan.AnyRow:
		if !scope.Correlated() {
			if len(e.Keys) > 0 {
				return b.hashedSubquery(e, input, inPlan.scope)
			}
			input = inPlan.cached(input, e.Plan.Output())
		}
		test := scope.Compile(e.Test, e.Plan.Output())
		s.compute = func() (types.Value, error) { return anyRow(input, test) }
	}
	s.volatile = scope.Correlated() && plan.VolatilityOf(e) == builtin.Volatile
	return s
}

// cached runs input again only when the outer references read in b's scope have changed.
func (b builder) cached(input operator, columns []*plan.Column) operator {
	return &cached{sharedScan: b.scratchRows(columns), input: input, scope: b.scope}
}

// scratchRows is a scan of rows that its owner fills in.
func (b builder) scratchRows(columns []*plan.Column) *sharedScan {
	scan := &sharedScan{run: b.run, shared: &sharedRows{rows: b.pages(columns)}}
	for i := range columns {
		scan.positions = append(scan.positions, i)
	}
	return scan
}

type cached struct {
	*sharedScan
	input operator
	scope *eval.Scope
	stamp uint64
}

func (c *cached) open() error {
	if stamp := c.scope.Stamp(); stamp != c.stamp {
		c.shared.rows.reset()
		if err := drain(c.input, c.shared.rows.add); err != nil {
			return err
		}
		c.stamp = stamp
	}
	return c.sharedScan.open()
}

func (s *subquery) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	if err := s.scope.Load(input, rows); err != nil {
		return nil, err
	}
	s.out.Reset(rows.Span())
	for _, i := range rows {
		s.scope.Bind(i)
		if stamp := s.scope.Stamp(); stamp != s.stamp || s.volatile {
			value, err := s.compute()
			if err != nil {
				return nil, err
			}
			s.value, s.stamp = value, stamp
		}
		s.out.Set(int(i), s.value)
	}
	return s.out, nil
}

func exists(input operator) (types.Value, error) {
	defer input.close()
	if err := input.open(); err != nil {
		return types.Null, err
	}
	batch, err := input.next()
	return types.Of(batch != nil), err
}

func onlyValue(input operator) (value types.Value, err error) {
	count := 0
	err = drain(input, func(batch *types.Batch) error {
		if count += len(batch.Rows); count > 1 {
			return pgerr.New(pgerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		}
		value = batch.Columns[0].Get(int(batch.Rows[0]))
		return nil
	})
	return value, err
}

func allValues(input operator, elem *types.Type, memory *account) (types.Value, error) {
	memory.reset()
	var values []types.Value
	nested := false
	err := drain(input, func(batch *types.Batch) error {
		column, bytes := batch.Columns[0], 0
		nested = column.Type.Rep == types.RepArray && elem.Rep != types.RepArray
		for _, i := range batch.Rows {
			value := column.Get(int(i))
			if nested && value.IsNull() {
				return pgerr.New(pgerr.NullValueNotAllowed, "cannot accumulate null arrays")
			}
			if nested && len(types.As[*types.Array](value).Dims) == 0 {
				return pgerr.New(pgerr.ArraySubscriptError, "cannot accumulate empty arrays")
			}
			values, bytes = append(values, value), bytes+value.Bytes()
		}
		return memory.grow(bytes)
	})
	if nested && err == nil {
		return eval.Stack(elem, values)
	}
	return types.Of(types.NewArray(elem, values)), err
}

// anyRow is the OR of test over input's rows.
func anyRow(input operator, test *eval.Expr) (types.Value, error) {
	defer input.close()
	if err := input.open(); err != nil {
		return types.Null, err
	}
	result := types.Of(false)
	for {
		batch, err := input.next()
		if batch == nil || err != nil {
			return result, err
		}
		results, err := test.Eval(batch)
		if err != nil {
			return types.Null, err
		}
		truth := types.Data[bool](results)
		for _, i := range batch.Rows {
			if results.Nulls[i] {
				result = types.Null
			} else if truth[i] {
				return types.Of(true), nil
			}
		}
	}
}
