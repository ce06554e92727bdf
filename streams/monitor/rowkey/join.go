package rowkey

import (
	"maps"
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

func join(n *plan.Join, left, right *facts) *facts {
	if n.Kind == plan.Semi || n.Kind == plan.Anti {
		return left
	}
	if n.Lateral {
		// What holds of the right side holds for one row of the left at a time.
		for i, d := range right.dependencies {
			if !slices.Contains(d.from, right.identity) {
				right.dependencies[i].from = append(slices.Clip(d.from), left.identity)
			}
		}
	}
	matched := pair(left, right).filter(n.On)
	optional := n.Right.Output()
	switch n.Kind {
	case plan.Inner:
		return matched
	case plan.RightOuter:
		left, right, optional = right, left, n.Left.Output()
	case plan.FullOuter:
		return pair(left.padded(left.notNull), right.padded(right.notNull))
	}
	joined := pair(left, right.padded(matched.notNull))
	if matched.follows(right.identity, left.identity) {
		joined.identify(left.identity)
	}
	// The condition holds for the rows that have matched, which any column tells that is then not NULL.
	for _, d := range (&facts{notNull: plan.ColumnSet{}}).filter(n.On).dependencies {
		for _, witness := range optional {
			if matched.notNull[witness] && slices.Contains(optional, d.to[0]) {
				joined.determine(append(slices.Clip(d.from), witness), d.to...)
			}
		}
	}
	return joined
}

// pair gives the facts of any set of pairs of rows.
func pair(left, right *facts) *facts {
	f := &facts{dependencies: slices.Concat(left.dependencies, right.dependencies), notNull: maps.Clone(left.notNull)}
	maps.Copy(f.notNull, right.notNull)
	f.chosen = slices.Concat(left.chosen, right.chosen)
	f.renew(left.identity, right.identity)
	f.identify(left.identity, right.identity)
	return f
}

// padded gives what still holds once an outer join has added rows of NULLs: the dependencies that tell
// those from real rows, in which the columns of notNull have values.
func (f *facts) padded(notNull plan.ColumnSet) *facts {
	kept := &facts{identity: f.identity, notNull: plan.ColumnSet{}, chosen: f.chosen}
	for _, d := range f.dependencies {
		if slices.ContainsFunc(d.from, func(column *plan.Column) bool { return notNull[column] }) {
			kept.dependencies = append(kept.dependencies, d)
		}
	}
	return kept
}
