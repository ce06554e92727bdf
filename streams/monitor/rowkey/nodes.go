package rowkey

import (
	"maps"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
)

// factsOf gives facts that the caller may change. Of a node that it does not know, it claims nothing.
func (in *inference) factsOf(n plan.Node) *facts {
	switch n := n.(type) {
	case *plan.Scan:
		return in.scan(n)
	case *plan.Values:
		return values(n)
	case *plan.Filter:
		return in.factsOf(n.Input).filter(n.Condition)
	case *plan.Project:
		return in.factsOf(n.Input).compute(n.Items)
	case *plan.Join:
		return join(n, in.factsOf(n.Left), in.factsOf(n.Right))
	case *plan.Aggregate:
		return in.factsOf(n.Input).group(n)
	case *plan.Distinct:
		return in.factsOf(n.Input).distinct(n.Keys)
	case *plan.Sort:
		return in.factsOf(n.Input)
	case *plan.Limit:
		return in.factsOf(n.Input)
	case *plan.Window:
		f := in.factsOf(n.Input)
		f.determine([]*plan.Column{f.identity}, n.Output()...)
		return f
	case *plan.Expand:
		return in.factsOf(n.Input).expand(n)
	case *plan.SetOp:
		return unique(n.Columns, !n.All)
	case *plan.Recursive:
		return unique(n.Columns, n.Distinct)
	case *plan.With:
		in.shared[n.Shared] = in.shape(n.Body)
		return in.factsOf(n.Input)
	case *plan.SharedScan:
		return in.shared[n.Shared].seenAs(n.Columns, n.Positions)
	}
	return newFacts(n.Output())
}

// seenAs gives the facts of columns that are those of a shape at some positions.
func (s Shape) seenAs(columns []*plan.Column, positions []int) *facts {
	f := newFacts(columns)
	var key []*plan.Column
	for i, position := range positions {
		if position < len(s.NotNull) && s.NotNull[position] {
			f.notNull.Add(columns[i])
		}
		if slices.Contains(s.Key, position) {
			key = append(key, columns[i])
		}
	}
	if s.Keyed && len(key) == len(s.Key) {
		f.identify(key...)
	}
	return f
}

func (in *inference) scan(n *plan.Scan) *facts {
	positions := make([]int, len(n.Columns))
	for i, column := range n.Columns {
		positions[i] = n.Table.Position(column.ID)
	}
	shape := tableShape(n.Table)
	if n.Table.Kind() == catalog.MaterializedViewKind {
		shape = in.viewShape(n.Table)
	}
	return shape.seenAs(n.Columns, positions)
}

// tableShape goes by the primary key, or else by the first unique index that could be one.
func tableShape(table *catalog.Relation) (s Shape) {
	for _, column := range table.Columns {
		s.NotNull = append(s.NotNull, column.NotNull)
	}
	for _, index := range table.Indexes() {
		var key []int
		for _, part := range index.Keys {
			if at := table.Position(part.Column); at >= 0 && (s.NotNull[at] || index.NullsNotDistinct) {
				key = append(key, at)
			}
		}
		if index.Enforces() && index.Predicate == nil && len(key) == len(index.Keys) && (index.Primary || !s.Keyed) {
			s.Key, s.Keyed = key, true
		}
	}
	return s
}

func (in *inference) viewShape(view *catalog.Relation) Shape {
	shape, known := in.views[view.ID]
	if known || len(in.views) == maxViews {
		return shape
	}
	in.views[view.ID] = shape
	// A view whose query no longer binds can still be read.
	if query, err := in.define(view); err == nil {
		shape = in.shape(query.Root)
	}
	if !shape.Keyed {
		indexed := tableShape(view)
		shape.Key, shape.Keyed = indexed.Key, indexed.Keyed
	}
	in.views[view.ID] = shape
	return shape
}

func values(n *plan.Values) *facts {
	f := newFacts(n.Columns)
	if len(n.Rows) <= 1 {
		f.identify()
	}
	return f
}

func unique(columns []*plan.Column, distinct bool) *facts {
	f := newFacts(columns)
	if distinct {
		f.identify(columns...)
	}
	return f
}

// columnOf is the column whose values an expression has, or nil.
func columnOf(e plan.Expr) *plan.Column {
	column, _ := plan.Unwrap(e).(*plan.Column)
	return column
}

func inputsOf(e plan.Expr) []*plan.Column { return slices.Collect(maps.Keys(plan.Uses(e))) }

func (f *facts) filter(condition plan.Expr) *facts {
	for _, conjunct := range plan.Conjuncts(condition) {
		if test, is := conjunct.(*plan.Test); is && test.Is == plan.IsNull && test.Negated {
			f.notNull.Add(columnOf(test.Arg))
		}
		for _, c := range plan.Comparisons(conjunct) {
			subject := columnOf(c.Subject)
			f.notNull.Add(subject)
			if subject != nil && c.Op == builtin.Equal && !c.List {
				from := inputsOf(c.Value)
				f.dependencies = append(f.dependencies, dependency{from, []*plan.Column{subject}, len(from) == 0})
				f.alias(subject, columnOf(c.Value))
			}
		}
	}
	return f
}

func (f *facts) compute(items []plan.Item) *facts {
	for _, item := range items {
		f.determine(inputsOf(item.Expr), item.Column)
		if same := columnOf(item.Expr); same != nil {
			f.determine([]*plan.Column{item.Column}, same)
			f.notNull[item.Column] = f.notNull[same]
			f.alias(item.Column, same)
		}
	}
	return f
}

func (f *facts) distinct(keys []plan.Expr) *facts {
	var columns []*plan.Column
	for _, key := range keys {
		columns = append(columns, columnOf(key))
	}
	if !slices.Contains(columns, nil) {
		f.identify(columns...)
		f.chosen = columns
	}
	return f
}

func (f *facts) group(n *plan.Aggregate) *facts {
	var keys []*plan.Column
	for _, key := range n.Keys {
		keys = append(keys, key.Column)
	}
	f.compute(n.Keys)
	if n.Sets == nil {
		f.renew(n.Output()...)
		f.identify(keys...)
		return f
	}
	grouped := newFacts(n.Output())
	// The NULLs tell a row's set, unless the data has some too, or a set is repeated.
	nullable := slices.ContainsFunc(keys, func(key *plan.Column) bool { return !f.notNull[key] })
	if !nullable && !repeats(n.Sets) {
		grouped.identify(keys...)
	}
	return grouped
}

func repeats(sets [][]int) bool {
	sorted := make([][]int, len(sets))
	for i, set := range sets {
		sorted[i] = slices.Compact(slices.Sorted(slices.Values(set)))
	}
	slices.SortFunc(sorted, slices.Compare)
	return len(slices.CompactFunc(sorted, slices.Equal)) < len(sets)
}

func (f *facts) expand(n *plan.Expand) *facts {
	input := f.identity
	f.renew(append(n.Output(), input)...)
	if n.Ordinality != nil {
		f.notNull.Add(n.Ordinality)
		f.identify(input, n.Ordinality)
	}
	return f
}
