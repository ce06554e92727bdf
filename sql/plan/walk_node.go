package plan

// MapNode returns n with its direct inputs and its own expressions mapped, or n itself if none
// changed. Either function may be nil.
func MapNode(n Node, input func(Node) Node, expr func(Expr) Expr) Node {
	m := mapper{node: input, expr: expr}
	switch n := n.(type) {
	case *Scan:
		return rebuilt(&m, n, Scan{n.Table, n.Alias, n.Columns, n.Locator, m.access(n.Access), n.Size, n.Distinct})
	case *Foreign:
		return rebuilt(&m, n, Foreign{n.Table, n.Alias, n.Columns, m.all(n.Args), n.Request, n.Local})
	case *Values:
		return rebuilt(&m, n, Values{n.Columns, each(&m, n.Rows, m.all)})
	case *Filter:
		return rebuilt(&m, n, Filter{m.input(n.Input), m.one(n.Condition)})
	case *Barrier:
		return rebuilt(&m, n, Barrier{m.input(n.Input)})
	case *Project:
		return rebuilt(&m, n, Project{m.input(n.Input), m.items(n.Items)})
	case *Join:
		return rebuilt(&m, n, Join{
			n.Kind, m.input(n.Left), m.input(n.Right), m.one(n.On), n.Lateral, m.keyPairs(n.Keys), m.spatial(n.Spatial),
		})
	case *Aggregate:
		return rebuilt(&m, n, Aggregate{m.input(n.Input), m.items(n.Keys), m.calls(n.Calls), n.Sets, n.SetIndex})
	case *Distinct:
		return rebuilt(&m, n, Distinct{m.input(n.Input), m.all(n.Keys)})
	case *Window:
		frame := Frame{n.Frame.Unit, m.frameBound(n.Frame.Start), m.frameBound(n.Frame.End), n.Frame.Exclude}
		return rebuilt(&m, n, Window{
			m.input(n.Input), m.all(n.Partition), m.sortKeys(n.Order), frame, m.calls(n.Calls),
		})
	case *Sort:
		return rebuilt(&m, n, Sort{m.input(n.Input), m.sortKeys(n.Keys), m.one(n.Keep)})
	case *Shortlist:
		return rebuilt(&m, n, Shortlist{m.input(n.Input), m.all(n.Group), m.sortKeys(n.Order), m.one(n.Keep)})
	case *Limit:
		return rebuilt(&m, n, Limit{m.input(n.Input), m.one(n.Count), m.one(n.Offset), m.all(n.Ties)})
	case *SetOp:
		return rebuilt(&m, n, SetOp{n.Kind, n.All, each(&m, n.Inputs, m.input), n.Columns, m.pruning(n.Pruning)})
	case *Expand:
		calls := each(&m, n.Calls, func(c SetCall) SetCall { return SetCall{c.Func, m.all(c.Args), c.Columns} })
		return rebuilt(&m, n, Expand{m.input(n.Input), calls, n.Ordinality})
	case *With:
		return rebuilt(&m, n, With{n.Shared, m.input(n.Body), m.input(n.Input), n.Writes})
	case *Recursive:
		return rebuilt(&m, n, Recursive{n.Shared, m.input(n.Seed), m.input(n.Step), n.Distinct, n.Columns})
	case *Insert:
		return rebuilt(&m, n, Insert{m.target(n.Target), m.input(n.Input), m.conflict(n.Conflict), n.Old, n.Returning})
	case *Modify:
		actions := each(&m, n.Actions, func(a Action) Action {
			return Action{a.Match, m.one(a.Condition), a.Do, m.assignments(a.Set)}
		})
		return rebuilt(&m, n, Modify{
			m.target(n.Target), m.input(n.Input), m.one(n.Recheck), actions, n.Merge, n.HasSource, n.ActionName,
			n.Returning,
		})
	case *LockRows:
		return rebuilt(&m, n, LockRows{m.input(n.Input), n.Locks, m.one(n.Recheck)})
	}
	return n
}

// Inputs lists a node's direct inputs.
func Inputs(n Node) (inputs []Node) {
	MapNode(n, func(input Node) Node {
		inputs = append(inputs, input)
		return input
	}, nil)
	return inputs
}

// Exprs lists a node's own expressions.
func Exprs(n Node) (exprs []Expr) {
	MapNode(n, nil, func(e Expr) Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

// MapChildren applies f to a node's inputs and to the plans of the subqueries in its expressions.
func MapChildren(n Node, f func(Node) Node) Node {
	enter := func(e Expr) Expr {
		if subquery, ok := e.(*Subquery); ok {
			return subquery.WithPlan(f(subquery.Plan))
		}
		return e
	}
	return MapNode(n, f, func(e Expr) Expr { return Rewrite(e, enter) })
}

// Transform applies f to every node of a tree, those in subqueries too, inputs first.
func Transform(n Node, f func(Node) Node) Node {
	var transform func(Node) Node
	transform = func(n Node) Node { return f(MapChildren(n, transform)) }
	return transform(n)
}

// Walk shows f every node of a tree, those in subqueries too.
func Walk(n Node, f func(Node)) {
	Transform(n, func(n Node) Node {
		f(n)
		return n
	})
}

func (m *mapper) input(n Node) Node {
	if m.node == nil {
		return n
	}
	mapped := m.node(n)
	if mapped != n {
		m.changes++
	}
	return mapped
}

func (m *mapper) items(items []Item) []Item {
	return each(m, items, func(item Item) Item { return Item{item.Column, m.one(item.Expr)} })
}

func (m *mapper) sortKeys(keys []SortKey) []SortKey {
	return each(m, keys, func(k SortKey) SortKey { return SortKey{m.one(k.Expr), k.Descending, k.NullsFirst} })
}

func (m *mapper) calls(calls []FuncCall) []FuncCall {
	return each(m, calls, func(c FuncCall) FuncCall {
		return FuncCall{c.Column, c.Func, m.all(c.Args), c.Distinct, m.one(c.Filter), m.sortKeys(c.Order)}
	})
}

func (m *mapper) assignments(set []Assignment) []Assignment {
	return each(m, set, func(a Assignment) Assignment { return Assignment{a.Position, m.one(a.Value)} })
}

func (m *mapper) frameBound(b FrameBound) FrameBound {
	return FrameBound{b.Unbounded, b.Following, m.one(b.Offset), m.one(b.Edge), m.one(b.EdgeKey)}
}

func (m *mapper) access(a *Access) *Access {
	if a == nil {
		return nil
	}
	equal := each(m, a.Equal, func(p Probe) Probe { return Probe{m.one(p.Value), p.List} })
	searches := each(m, a.Searches, func(s Search) Search {
		return Search{s.Key, s.By, Probe{m.one(s.Value), s.List}, s.Condition}
	})
	return rebuilt(m, a, Access{a.Index, equal, m.bound(a.Lower), m.bound(a.Upper), a.Backward, a.Ordered, searches})
}

func (m *mapper) pruning(p *Pruning) *Pruning {
	if p == nil {
		return nil
	}
	return rebuilt(m, p, Pruning{m.all(p.Values), p.Inputs})
}

func (m *mapper) bound(b *Bound) *Bound {
	if b == nil {
		return nil
	}
	return rebuilt(m, b, Bound{m.one(b.Value), b.Inclusive})
}

func (m *mapper) spatial(k *SpatialKey) *SpatialKey {
	if k == nil {
		return nil
	}
	return rebuilt(m, k, SpatialKey{m.one(k.X), m.one(k.Y), m.one(k.Shape)})
}

func (m *mapper) target(t Target) Target {
	t.Checks = each(m, t.Checks, func(c RowCheck) RowCheck {
		c.Condition = m.one(c.Condition)
		return c
	})
	return t
}

func (m *mapper) conflict(c *Conflict) *Conflict {
	if c == nil {
		return nil
	}
	return rebuilt(m, c, Conflict{c.Arbiters, c.Excluded, m.assignments(c.Set), m.one(c.Where)})
}
