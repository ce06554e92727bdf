package plan

import "slices"

// MapOperands returns e with f applied to each direct operand, or e itself if none changed.
// A subquery's Plan is not an operand.
func MapOperands(e Expr, f func(Expr) Expr) Expr {
	m := mapper{expr: f}
	switch e := e.(type) {
	case *Call:
		return rebuilt(&m, e, Call{e.Func, m.all(e.Args), e.T})
	case *Cast:
		return rebuilt(&m, e, Cast{m.one(e.Arg), e.T, e.Mod, e.Convert, e.Fit, e.Implicit, e.Keyword, e.Collate})
	case *Logic:
		return rebuilt(&m, e, Logic{e.Or, m.all(e.Args)})
	case *Not:
		return rebuilt(&m, e, Not{m.one(e.Arg)})
	case *Test:
		return rebuilt(&m, e, Test{m.one(e.Arg), e.Is, e.Negated})
	case *Same:
		return rebuilt(&m, e, Same{e.Equal, m.one(e.Left), m.one(e.Right)})
	case *Case:
		whens := each(&m, e.Whens, func(w When) When { return When{m.one(w.If), m.one(w.Then)} })
		return rebuilt(&m, e, Case{whens, m.one(e.Else)})
	case *Coalesce:
		return rebuilt(&m, e, Coalesce{m.all(e.Args)})
	case *Let:
		return rebuilt(&m, e, Let{e.Column, m.one(e.Value), m.one(e.Body)})
	case *Quantified:
		return rebuilt(&m, e, Quantified{e.Op, m.one(e.Left), m.one(e.Array), e.All})
	case *MakeArray:
		return rebuilt(&m, e, MakeArray{m.all(e.Args), e.T})
	case *MakeRow:
		return rebuilt(&m, e, MakeRow{e.Fields, m.all(e.Args), e.T})
	case *Field:
		return rebuilt(&m, e, Field{m.one(e.Arg), e.Index, e.T})
	case *Subscript:
		return rebuilt(&m, e, Subscript{m.one(e.Array), m.all(e.Lower), m.all(e.Upper), m.one(e.Assign), e.T})
	case *Subquery:
		return rebuilt(&m, e, Subquery{e.Kind, e.Plan, m.one(e.Test), m.keyPairs(e.Keys), e.T})
	}
	return e
}

// Rewrite applies f to every expression in e, operands first. It does not enter subqueries' plans.
func Rewrite(e Expr, f func(Expr) Expr) Expr {
	var rewrite func(Expr) Expr
	rewrite = func(e Expr) Expr { return f(MapOperands(e, rewrite)) }
	return rewrite(e)
}

// Visit shows f each expression in e, which may be nil, and goes on into its operands if f says so.
func Visit(e Expr, f func(Expr) bool) {
	var visit func(Expr) Expr
	visit = func(e Expr) Expr {
		if f(e) {
			MapOperands(e, visit)
		}
		return e
	}
	if e != nil {
		visit(e)
	}
}

// Contains reports whether any expression in e, outside subqueries' plans, satisfies f.
func Contains(e Expr, f func(Expr) bool) (found bool) {
	Visit(e, func(e Expr) bool {
		found = found || f(e)
		return !found
	})
	return found
}

// Substitute replaces columns by expressions throughout e, inside subqueries too.
func Substitute(e Expr, values map[*Column]Expr) Expr {
	return Rewrite(e, func(e Expr) Expr {
		switch e := e.(type) {
		case *Column:
			if value, found := values[e]; found {
				return value
			}
		case *Subquery:
			return e.WithPlan(SubstituteIn(e.Plan, values))
		}
		return e
	})
}

// SubstituteIn replaces outer references throughout a tree.
func SubstituteIn(n Node, values map[*Column]Expr) Node {
	return MapNode(n,
		func(input Node) Node { return SubstituteIn(input, values) },
		func(e Expr) Expr { return Substitute(e, values) })
}

// WithPlan returns the subquery over another plan with the same output.
func (e *Subquery) WithPlan(plan Node) *Subquery {
	if plan == e.Plan {
		return e
	}
	return &Subquery{e.Kind, plan, e.Test, e.Keys, e.T}
}

// mapper applies functions to the parts of one expression or node, and counts those that changed.
type mapper struct {
	expr    func(Expr) Expr
	node    func(Node) Node
	changes int
}

func (m *mapper) one(e Expr) Expr {
	if e == nil || m.expr == nil {
		return e
	}
	mapped := m.expr(e)
	if mapped != e {
		m.changes++
	}
	return mapped
}

func (m *mapper) all(exprs []Expr) []Expr { return each(m, exprs, m.one) }

func (m *mapper) keyPairs(keys []KeyPair) []KeyPair {
	return each(m, keys, func(k KeyPair) KeyPair {
		return KeyPair{m.one(k.Left), m.one(k.Right), k.NullsMatch, k.Seen}
	})
}

// each maps a slice, and copies it only if an element changes.
func each[T any](m *mapper, items []T, f func(T) T) []T {
	copied := false
	for i := range items {
		before := m.changes
		item := f(items[i])
		if m.changes == before {
			continue
		}
		if !copied {
			items, copied = slices.Clone(items), true
		}
		items[i] = item
	}
	return items
}

// rebuilt keeps the original's identity unless a part of it changed.
func rebuilt[T any](m *mapper, original *T, mapped T) *T {
	if m.changes == 0 {
		return original
	}
	fresh := mapped
	return &fresh
}
