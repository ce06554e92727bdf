package plan

import (
	"maps"
	"slices"
)

// ColumnSet is a set of columns.
type ColumnSet map[*Column]bool

// SetOf makes a set.
func SetOf(columns ...*Column) ColumnSet {
	set := make(ColumnSet, len(columns))
	set.Add(columns...)
	return set
}

// Add puts columns in the set, less any that are nil.
func (s ColumnSet) Add(columns ...*Column) {
	for _, column := range columns {
		if column != nil {
			s[column] = true
		}
	}
}

// Meets reports whether the sets have a column in common.
func (s ColumnSet) Meets(other ColumnSet) bool {
	if len(other) < len(s) {
		s, other = other, s
	}
	for column := range s {
		if other[column] {
			return true
		}
	}
	return false
}

// Uses is the columns that expressions take from their surroundings. Nil expressions are skipped.
func Uses(exprs ...Expr) ColumnSet {
	used := ColumnSet{}
	used.AddUses(exprs...)
	return used
}

// AddUses adds the Uses of expressions to the set.
func (s ColumnSet) AddUses(exprs ...Expr) {
	visit := func(e Expr) bool {
		switch e := e.(type) {
		case *Column:
			s[e] = true
		case *Let:
			s.AddUses(e.Value)
			s.addExcept(Uses(e.Body), e.Column)
			return false
		case *Subquery:
			maps.Copy(s, OuterRefs(e.Plan))
			if e.Test != nil {
				s.addExcept(Uses(e.Test), e.Plan.Output()...)
			}
			return false
		}
		return true
	}
	for _, e := range exprs {
		Visit(e, visit)
	}
}

func (s ColumnSet) addExcept(columns ColumnSet, except ...*Column) {
	for column := range columns {
		if !slices.Contains(except, column) {
			s[column] = true
		}
	}
}

// OuterRefs is the columns that a tree uses and does not produce.
func OuterRefs(root Node) ColumnSet {
	used, made := ColumnSet{}, ColumnSet{}
	var visit func(Node) Node
	visit = func(n Node) Node {
		made.Add(introduced(n)...)
		return MapNode(n, visit, func(e Expr) Expr {
			used.AddUses(e)
			return e
		})
	}
	visit(root)
	maps.DeleteFunc(used, func(column *Column, _ bool) bool { return made[column] })
	return used
}

// introduced is the columns that come into being at a node, and perhaps some that it passes on.
func introduced(n Node) []*Column {
	switch n := n.(type) {
	case *Filter, *Barrier, *Distinct, *Sort, *Shortlist, *Limit, *With:
		return nil
	case *Join:
		var seen []*Column
		for _, key := range n.Keys {
			seen = append(seen, key.Seen)
		}
		return seen
	case *Insert:
		if n.Conflict != nil {
			return slices.Concat(n.Row, n.Conflict.Excluded)
		}
	}
	return n.Output()
}

// Pass makes the items that pass columns through a Project.
func Pass(columns ...*Column) []Item {
	items := make([]Item, len(columns))
	for i, column := range columns {
		items[i] = Item{column, column}
	}
	return items
}

// OneRow is the input of a query without FROM.
func OneRow() *Values { return &Values{Rows: [][]Expr{{}}} }

// Where filters input by all of the conditions, of which there may be none.
func Where(input Node, conditions ...Expr) Node {
	if condition := And(conditions...); condition != nil {
		return &Filter{input, condition}
	}
	return input
}
