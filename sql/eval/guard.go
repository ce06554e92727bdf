package eval

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Guarding is the function that gives back its argument, or fails if that does not meet a guard.
func Guarding(guard *plan.Guard) *builtin.Function {
	return &builtin.Function{
		Name: guard.Type.Name, Args: []*types.Type{guard.Type}, Result: guard.Type,
		SeesNull: true, Volatility: guard.Volatility,
		Scalar: func(call *builtin.Call) builtin.Kernel {
			checker := NewChecker(call.Env, guard)
			return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
				out.Copy(args[0], rows)
				return checker.Check(args[0], rows)
			}
		},
	}
}

// Checker holds values to a guard. It is used by one goroutine at a time.
type Checker struct {
	guard      *plan.Guard
	env        builtin.Env
	scope      *Scope
	conditions []*Expr
	// parts check an array's elements or a row's fields. Each is made when it is first needed.
	parts map[*plan.Guard]*Checker
	// waiting are values that have been added but not yet checked.
	waiting *types.Vector
	view    types.Vector
}

// NewChecker compiles a guard, which is not nil.
func NewChecker(env builtin.Env, guard *plan.Guard) *Checker {
	c := &Checker{guard: guard, env: env, scope: NewScope(env), waiting: types.NewVector(guard.Type)}
	for _, check := range guard.Checks {
		c.conditions = append(c.conditions, c.scope.Compile(check.Condition, []*plan.Column{check.Value}))
	}
	return c
}

// CheckValue checks one value, which may be NULL.
func (c *Checker) CheckValue(value types.Value) error {
	c.waiting.Fill(1, value)
	return c.flush()
}

// Check checks the selected values.
func (c *Checker) Check(values *types.Vector, rows types.Selection) error {
	if err := c.checkParts(values, rows); err != nil {
		return err
	}
	if c.guard.NotNull && slices.ContainsFunc(rows, func(i int32) bool { return values.Nulls[i] }) {
		return pgerr.New(pgerr.NotNullViolation, "domain %s does not allow null values", c.guard.Type)
	}
	c.scope.Start(nil)
	for n, check := range c.guard.Checks {
		c.view = *values
		c.view.Type = check.Value.T
		met, err := c.conditions[n].Eval(&types.Batch{Columns: []*types.Vector{&c.view}, Rows: rows})
		if err != nil {
			return err
		}
		if slices.ContainsFunc(rows, func(i int32) bool { return !met.Nulls[i] && !types.Data[bool](met)[i] }) {
			violation := pgerr.New(pgerr.CheckViolation, `value for domain %s violates check constraint "%s"`,
				c.guard.Type, check.Name)
			violation.Schema, violation.Constraint = check.Schema, check.Name
			return violation
		}
	}
	return nil
}

func (c *Checker) checkParts(values *types.Vector, rows types.Selection) (err error) {
	if c.guard.Elem == nil && c.guard.Fields == nil {
		return nil
	}
	for _, part := range c.parts {
		part.waiting.Reset(0) // an earlier failure may have left some
	}
	for _, i := range rows {
		switch {
		case values.Nulls[i]:
		case c.guard.Type.Range != nil:
			bounds := c.guard.Type.Range.Bounds(types.Data[string](values)[i])
			err = c.addParts(bounds, func(int) *plan.Guard { return c.guard.Elem })
		case c.guard.Elem != nil:
			err = c.addParts(types.Data[*types.Array](values)[i].Values, func(int) *plan.Guard { return c.guard.Elem })
		default:
			fields := types.Data[*types.Record](values)[i].Values
			err = c.addParts(fields[:min(len(fields), len(c.guard.Fields))],
				func(n int) *plan.Guard { return c.guard.Fields[n] })
		}
		if err != nil {
			return err
		}
	}
	for _, guard := range append([]*plan.Guard{c.guard.Elem}, c.guard.Fields...) {
		if part := c.parts[guard]; part != nil && err == nil {
			err = part.flush()
		}
	}
	return err
}

func (c *Checker) addParts(values []types.Value, guardOf func(n int) *plan.Guard) error {
	for n, value := range values {
		if guardOf(n) == nil {
			continue
		}
		part := c.part(guardOf(n))
		part.waiting.Append(value)
		if part.waiting.Len() == types.BatchSize {
			if err := part.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Checker) part(guard *plan.Guard) *Checker {
	if c.parts == nil {
		c.parts = map[*plan.Guard]*Checker{}
	}
	if c.parts[guard] == nil {
		c.parts[guard] = NewChecker(c.env, guard)
	}
	return c.parts[guard]
}

func (c *Checker) flush() error {
	if c.waiting.Len() == 0 {
		return nil
	}
	defer c.waiting.Reset(0)
	return c.Check(c.waiting, types.All(c.waiting.Len()))
}
