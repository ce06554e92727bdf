// Package subquery runs the queries within a query: those in expressions, and those that WITH names.
package subquery

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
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

// New compiles a subquery in a scope that is nested in the row it is asked about.
func New(b flow.Builder, scope *eval.Scope, e *plan.Subquery) eval.Node {
	b.Scope, b.Outermost, b.ReadsAll = scope, false, e.Kind != plan.Exists
	s := &subquery{scope: scope, out: types.NewVector(e.T)}
	inPlan := b.Nested(nil)
	input := inPlan.Build(e.Plan)
	switch e.Kind {
	case plan.Exists:
		s.compute = func() (types.Value, error) { return exists(input) }
	case plan.OneValue:
		s.compute = func() (types.Value, error) { return onlyValue(input) }
	case plan.AllValues:
		memory := b.Account(nil)
		s.compute = func() (types.Value, error) { return allValues(input, e.T.Elem, memory) }
	case plan.AnyRow:
		if !scope.Correlated() {
			if len(e.Keys) > 0 {
				return newHashed(b, e, input, inPlan.Scope)
			}
			input = newCached(inPlan, input, e.Plan.Output())
		}
		test := scope.Compile(e.Test, e.Plan.Output())
		s.compute = func() (types.Value, error) { return anyRow(input, test) }
	}
	s.volatile = scope.Correlated() && plan.VolatilityOf(e) == builtin.Volatile
	return s
}

// newCached runs input again only when the outer references read in b's scope have changed.
func newCached(b flow.Builder, input flow.Operator, columns []*plan.Column) flow.Operator {
	return &cached{sharedScan: scratchRows(b, columns), input: input, scope: b.Scope}
}

// scratchRows is a scan of rows that its owner fills in.
func scratchRows(b flow.Builder, columns []*plan.Column) *sharedScan {
	scan := &sharedScan{run: b.Run, shared: &sharedRows{rows: b.Rows(flow.TypesOf(columns))}}
	scan.reader = scan.shared.rows.NewReader()
	for i := range columns {
		scan.positions = append(scan.positions, i)
	}
	return scan
}

type cached struct {
	*sharedScan
	input flow.Operator
	scope *eval.Scope
	stamp uint64
}

func (c *cached) Open() error {
	if stamp := c.scope.Stamp(); stamp != c.stamp {
		c.shared.rows.Reset()
		if err := flow.Drain(c.input, c.shared.add); err != nil {
			return err
		}
		c.stamp = stamp
	}
	return c.sharedScan.Open()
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

func exists(input flow.Operator) (types.Value, error) {
	defer input.Close()
	if err := input.Open(); err != nil {
		return types.Null, err
	}
	batch, err := input.Next()
	return types.Of(batch != nil), err
}

func onlyValue(input flow.Operator) (value types.Value, err error) {
	count := 0
	err = flow.Drain(input, func(batch *types.Batch) error {
		count += len(batch.Rows)
		if count > 1 {
			return pgerr.New(pgerr.CardinalityViolation,
				"more than one row returned by a subquery used as an expression")
		}
		value = batch.Columns[0].Get(int(batch.Rows[0]))
		return nil
	})
	return value, err
}

func allValues(input flow.Operator, elem *types.Type, memory *flow.Account) (types.Value, error) {
	memory.Reset()
	var values []types.Value
	nested := false
	err := flow.Drain(input, func(batch *types.Batch) error {
		column, bytes := batch.Columns[0], 0
		nested = column.Type.Rep == types.RepArray && column.Type.OID != elem.OID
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
		return memory.Grow(bytes)
	})
	if nested && err == nil {
		return eval.Stack(elem, values)
	}
	return types.Of(types.NewArray(elem, values)), err
}

// anyRow is the OR of test over input's rows.
func anyRow(input flow.Operator, test *eval.Expr) (types.Value, error) {
	defer input.Close()
	if err := input.Open(); err != nil {
		return types.Null, err
	}
	result := types.Of(false)
	for {
		batch, err := input.Next()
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
