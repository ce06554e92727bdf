package filter

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Trust says whether a source is relied on to apply the conditions that it is sent.
type Trust uint8

const (
	// Recheck leaves every condition in the plan too. No recheck can bring a lost row back, so a source whose idea
	// of a condition may differ from Freshet's gets only what [Relax] makes of it.
	Recheck Trust = iota
	// Exact takes what is pushed out of the plan.
	Exact
)

// Pushed is the conditions that a scan has taken from its query. It is read-only, like the plan.
type Pushed struct {
	// Enums says that the source can test an enum for equality.
	Enums      bool
	conditions []condition
}

type condition struct {
	expr Expr
	// source is the conjunct, or the join key, that expr came from.
	source   plan.Expr
	required bool
}

// Condition is a pushed condition with its values filled in.
type Condition struct {
	Expr Expr
	// Required says that nothing else applies the condition: if the source does not, the scan must.
	Required bool
}

// Take moves what it can of a filter's condition into a copy of p. It also returns a copy of scan
// with the new Args, and what the plan must still check. The scan is nil if nothing moved.
func (p Pushed) Take(where plan.Expr, scan *plan.Foreign, trust Trust) (Pushed, *plan.Foreign, []plan.Expr) {
	taken, extended := Pushed{p.Enums, slices.Clip(p.conditions)}, *scan
	var local []plan.Expr
	for _, conjunct := range plan.Conjuncts(where) {
		t := translator{scan: scan, args: slices.Clip(extended.Args), enums: p.Enums}
		var expr Expr
		if !t.isConstant(conjunct) && !p.has(conjunct) {
			expr = t.condition(conjunct)
		}
		if expr != nil {
			taken.conditions = append(taken.conditions, condition{expr, conjunct, trust == Exact})
			extended.Args = t.args
		}
		if expr == nil || trust == Recheck {
			local = append(local, conjunct)
		}
	}
	if len(taken.conditions) == len(p.conditions) {
		return p, nil, local
	}
	return taken, &extended, local
}

// Hint adds the condition that a column is among a join's keys. The join itself
// is the recheck. The scan that it returns is nil if it declines.
func (p Pushed) Hint(scan *plan.Foreign, column, keys *plan.Column) (Pushed, *plan.Foreign) {
	t := translator{scan: scan, args: slices.Clip(scan.Args), enums: p.Enums}
	expr := t.operation(In, column, keys)
	if expr == nil || p.has(keys) {
		return p, nil
	}
	extended := *scan
	extended.Args = t.args
	p.conditions = append(slices.Clip(p.conditions), condition{expr: expr, source: keys})
	return p, &extended
}

func (p Pushed) has(source plan.Expr) bool {
	return slices.ContainsFunc(p.conditions, func(c condition) bool { return plan.Equal(c.source, source) })
}

// Selectivity guesses the share of rows that pass.
func (p Pushed) Selectivity() float64 {
	share := 1.0
	for _, c := range p.conditions {
		if c.required {
			share /= 4
		}
	}
	return share
}

// Bind fills in the values of the scan's Args.
func (p Pushed) Bind(args []types.Value) []Condition {
	known := make([]*types.Value, len(args))
	for i := range args {
		known[i] = &args[i]
	}
	return p.BindKnown(known)
}

// BindKnown is Bind for EXPLAIN, where a nil value is not known yet and prints as "?".
func (p Pushed) BindKnown(args []*types.Value) (bound []Condition) {
	for _, c := range p.conditions {
		expr := Rewrite(c.expr, func(e Expr) Expr { return bind(e, args) })
		// An optional list that is NULL, such as the keys of too large a join, says nothing.
		if _, settled := expr.(Literal); c.required || !settled {
			bound = append(bound, Condition{expr, c.required})
		}
	}
	return joinRanges(bound)
}

func bind(e Expr, args []*types.Value) Expr {
	switch e := e.(type) {
	case parameter:
		if args[e.index] != nil {
			return Literal{*args[e.index], e.t}
		}
	case *Operation:
		if list, known := e.Args[len(e.Args)-1].(Literal); known && e.Op == In {
			return spread(e.Args[0], list)
		}
	}
	return e
}

// spread turns "= ANY (array)" into an IN list.
func spread(subject Expr, list Literal) Expr {
	if list.Value.IsNull() {
		return Literal{Type: types.Bool}
	}
	in := Apply(In, subject)
	for _, value := range types.As[*types.Array](list.Value).Values {
		in.Args = append(in.Args, Literal{value, list.Type.Elem})
	}
	if len(in.Args) == 1 {
		return Literal{types.Of(false), types.Bool}
	}
	return in
}

// joinRanges restores each BETWEEN that the binder wrote as two comparisons.
func joinRanges(conditions []Condition) (joined []Condition) {
	for _, c := range conditions {
		if last := len(joined) - 1; last >= 0 && joined[last].Required == c.Required {
			if between := asRange(joined[last].Expr, c.Expr); between != nil {
				joined[last].Expr = between
				continue
			}
		}
		joined = append(joined, c)
	}
	return joined
}

func asRange(first, second Expr) Expr {
	lower, isLower := first.(*Operation)
	upper, isUpper := second.(*Operation)
	if !isLower || !isUpper || lower.Op != ">=" || upper.Op != "<=" {
		return nil
	}
	if column, ok := lower.Args[0].(Column); !ok || upper.Args[0] != Expr(column) {
		return nil
	}
	return Apply(Between, lower.Args[0], lower.Args[1], upper.Args[1])
}
