// Package rowkey works out which of a query's columns tell its rows apart, and which are never NULL.
//
// It goes by functional dependencies. Each node of the plan gets a made-up column that stands for the
// identity of its rows, and a key is a set of result columns that determines the identity at the root.
// NULLs count as equal throughout, as they do in GROUP BY.
package rowkey

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
)

// Shape is what is known of a query's result, whatever its tables hold.
type Shape struct {
	// Keyed says that no two rows agree in the columns at the positions in Key. With none, there is one row at most.
	Keyed bool
	Key   []int
	// NotNull has an entry for each column.
	NotNull []bool
}

// Definer binds the query of a materialized view.
type Definer func(view *catalog.Relation) (*plan.Statement, error)

// maxViews bounds the materialized views that are looked into. Any further one counts as having no key.
const maxViews = 64

// Infer finds the shape of a tree that has not been optimised.
func Infer(root plan.Node, define Definer) Shape {
	in := &inference{define: define, shared: map[*plan.Shared]Shape{}, views: map[catalog.OID]Shape{}}
	return in.shape(root)
}

type inference struct {
	define Definer
	shared map[*plan.Shared]Shape
	views  map[catalog.OID]Shape
}

func (in *inference) shape(root plan.Node) (s Shape) {
	known, columns := in.factsOf(root), root.Output()
	for _, column := range columns {
		s.NotNull = append(s.NotNull, known.notNull[column])
	}
	// A key that needs no constant is the one that a reader expects: id, also WHERE id = 5.
	if s.Key, s.Keyed = known.withoutConstants().key(columns); !s.Keyed {
		s.Key, s.Keyed = known.key(columns)
	}
	return s
}

// dependency says that rows which agree in from agree in to.
type dependency struct {
	from, to []*plan.Column
	// constant marks one that a comparison with a constant gives.
	constant bool
}

// facts are what holds for the rows of one node.
type facts struct {
	identity     *plan.Column
	dependencies []dependency
	notNull      plan.ColumnSet
	// chosen are the columns of a DISTINCT ON. They stay when another row wins, so they make the better key.
	chosen []*plan.Column
}

// newFacts starts the facts of rows that have these columns.
func newFacts(columns []*plan.Column) *facts {
	f := &facts{notNull: plan.ColumnSet{}}
	f.renew(columns...)
	return f
}

// renew gives the rows a new identity, which determines some columns.
func (f *facts) renew(columns ...*plan.Column) {
	f.identity = &plan.Column{}
	f.notNull.Add(f.identity)
	f.determine([]*plan.Column{f.identity}, columns...)
}

func (f *facts) determine(from []*plan.Column, to ...*plan.Column) {
	f.dependencies = append(f.dependencies, dependency{from: from, to: to})
}

// alias records that a column has the values of another, which may be nil.
func (f *facts) alias(column, of *plan.Column) {
	if slices.Contains(f.chosen, of) {
		f.chosen = append(f.chosen, column)
	}
}

// identify records a key.
func (f *facts) identify(columns ...*plan.Column) { f.determine(columns, f.identity) }

func (f *facts) withoutConstants() *facts {
	varying := slices.DeleteFunc(slices.Clone(f.dependencies), func(d dependency) bool { return d.constant })
	return &facts{identity: f.identity, dependencies: varying, chosen: f.chosen}
}

// follows reports whether some columns determine another.
func (f *facts) follows(goal *plan.Column, from ...*plan.Column) bool {
	reached := plan.SetOf(from...)
	unreached := func(column *plan.Column) bool { return !reached[column] }
	for before := -1; len(reached) > before && !reached[goal]; {
		before = len(reached)
		for _, d := range f.dependencies {
			if !slices.ContainsFunc(d.from, unreached) {
				reached.Add(d.to...)
			}
		}
	}
	return reached[goal]
}

// key finds a key with no column to spare. Where there is a choice, it keeps the chosen and the earlier ones.
func (f *facts) key(columns []*plan.Column) (positions []int, found bool) {
	isKey := func(positions []int) bool { return f.follows(f.identity, pick(columns, positions)...) }
	for i, column := range columns {
		if column.T.Ordered() {
			positions = append(positions, i)
		}
	}
	if !isKey(positions) {
		return nil, false
	}
	for _, chosen := range []bool{false, true} {
		for i := len(positions) - 1; i >= 0; i-- {
			fewer := slices.Delete(slices.Clone(positions), i, i+1)
			if slices.Contains(f.chosen, columns[positions[i]]) == chosen && isKey(fewer) {
				positions = fewer
			}
		}
	}
	return positions, true
}

func pick(columns []*plan.Column, positions []int) (picked []*plan.Column) {
	for _, position := range positions {
		picked = append(picked, columns[position])
	}
	return picked
}
