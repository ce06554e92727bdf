package partitioning

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// Pruner finds the leaves of a partitioned table that may have rows which meet some conditions. It never changes.
type Pruner struct {
	// Values are what the conditions compare partition keys with. None depends on the table's rows.
	Values []plan.Expr
	top    *level
}

// level is a partitioned table of the tree. below has an entry for each of its Parts, nil for a leaf.
type level struct {
	*Layout
	wanted conjunction
	below  []*level
}

// conjunction is what is known of one key: all of the terms hold, and some arm of each choice.
type conjunction struct {
	terms   []term
	choices [][]conjunction
}

// term compares a column of the key with one of the Values, or with its elements. Without op, it is IS NULL.
type term struct {
	column, value int
	op            builtin.Comparison
	list          bool
}

// NewPruner takes conditions over a row of the table.
func NewPruner(env Env, table *catalog.Relation, row []*plan.Column, conditions []plan.Expr) (p *Pruner, err error) {
	p = &Pruner{}
	p.top, err = p.newLevel(env, table, row, conditions)
	return p, err
}

func (p *Pruner) newLevel(
	env Env, table *catalog.Relation, row []*plan.Column, conditions []plan.Expr,
) (*level, error) {
	layout, err := LayoutOf(env, table)
	if err != nil {
		return nil, err
	}
	r := reader{Pruner: p, key: KeyOver(layout.rules, row), own: plan.SetOf(row...)}
	l := &level{Layout: layout, wanted: r.read(conditions), below: make([]*level, len(layout.Parts))}
	for i, part := range layout.Parts {
		if part.IsPartitioned() {
			if l.below[i], err = p.newLevel(env, part, row, conditions); err != nil {
				return nil, err
			}
		}
	}
	return l, nil
}

// reader picks out what conditions say of one key.
type reader struct {
	*Pruner
	key []plan.Expr
	own plan.ColumnSet
}

func (r reader) read(conditions []plan.Expr) (c conjunction) {
	for _, condition := range conditions {
		switch e := condition.(type) {
		case *plan.Logic:
			var arms []conjunction
			for i := 0; e.Or && i < len(e.Args); i++ {
				arms = append(arms, r.read(plan.Conjuncts(e.Args[i])))
			}
			if arms != nil {
				c.choices = append(c.choices, arms)
			}
		case *plan.Test:
			if column := r.column(e.Arg); column >= 0 && e.Is == plan.IsNull && !e.Negated &&
				e.Arg.Type().Rep != types.RepRecord {
				c.terms = append(c.terms, term{column: column})
			}
		default:
			c.terms = append(c.terms, r.terms(condition)...)
		}
	}
	return c
}

func (r reader) column(e plan.Expr) int {
	return slices.IndexFunc(r.key, func(key plan.Expr) bool { return plan.Equal(plan.Unwrap(key), plan.Unwrap(e)) })
}

func (r reader) terms(condition plan.Expr) (terms []term) {
	comparisons := plan.Comparisons(condition)
	if negation, negated := condition.(*plan.Not); negated {
		comparisons = []plan.Comparison{{Subject: negation.Arg, Op: builtin.Equal, Value: plan.Bool(false)}}
	} else if comparisons == nil {
		comparisons = []plan.Comparison{{Subject: condition, Op: builtin.Equal, Value: plan.Bool(true)}}
	}
	for _, c := range comparisons {
		column := r.column(c.Subject)
		if column < 0 && c.Op == builtin.Equal {
			column = slices.IndexFunc(r.key, func(key plan.Expr) bool { return plan.Equal(plan.Equated(key), c.Subject) })
		}
		if column < 0 || c.Op == builtin.NotEqual || plan.Uses(c.Value).Meets(r.own) || plan.HasSubquery(c.Value) ||
			plan.VolatilityOf(c.Value) == builtin.Volatile {
			continue
		}
		value := slices.Index(r.Values, c.Value)
		if value < 0 {
			value, r.Values = len(r.Values), append(r.Values, c.Value)
		}
		terms = append(terms, term{column: column, value: value, op: c.Op, list: c.List})
	}
	return terms
}

// Leaves lists, in the order of their bounds, the leaves that may have rows. values match Values, with nil for one
// that is not known.
func (p *Pruner) Leaves(values []*types.Value) []*catalog.Relation {
	return p.top.appendLeaves(nil, values)
}

func (l *level) appendLeaves(leaves []*catalog.Relation, values []*types.Value) []*catalog.Relation {
	for i, possible := range l.possible(l.wanted, values) {
		switch {
		case possible && l.below[i] != nil:
			leaves = l.below[i].appendLeaves(leaves, values)
		case possible:
			leaves = append(leaves, l.Parts[i])
		}
	}
	return leaves
}

// possible says of each partition whether it may have a row of which a conjunction is true.
func (l *Layout) possible(c conjunction, values []*types.Value) []bool {
	s := search{Layout: l, values: values, found: make([]bool, len(l.Parts))}
	for _, t := range c.terms {
		switch {
		case t.op != 0 && values[t.value] == nil:
		case t.op != 0 && values[t.value].IsNull():
			return s.found
		default:
			s.terms = append(s.terms, t)
		}
	}
	s.from(nil)
	for _, arms := range c.choices {
		some := make([]bool, len(l.Parts))
		for _, arm := range arms {
			for i, possible := range l.possible(arm, values) {
				some[i] = some[i] || possible
			}
		}
		for i := range some {
			s.found[i] = s.found[i] && some[i]
		}
	}
	return s.found
}

// maxCombinations bounds the keys that lists on several columns are multiplied into.
const maxCombinations = 1 << 12

// search marks the partitions that terms with known values allow.
type search struct {
	*Layout
	terms  []term
	values []*types.Value
	found  []bool
	// combinations counts the values that have been tried beyond the key's first column.
	combinations int
	buffer       []byte
}

// from goes on from the values that the key's first columns have been given.
func (s *search) from(fixed []types.Value) {
	if len(fixed) == len(s.Key()) {
		s.mark(s.find(fixed, &s.buffer))
		return
	}
	options, isFixed := s.options(len(fixed))
	if len(fixed) > 0 {
		s.combinations += len(options)
	}
	if !isFixed || len(fixed) > 0 && s.combinations > maxCombinations {
		s.within(fixed)
		return
	}
	for _, value := range options {
		s.from(append(slices.Clip(fixed), value))
	}
}

func (s *search) mark(part int) {
	if part != nowhere {
		s.found[part] = true
	}
}

// options gives the values to which a term confines a column, if one does.
func (s *search) options(column int) (options []types.Value, isFixed bool) {
	for _, t := range s.terms {
		switch {
		case t.column != column:
		case t.op == 0:
			return []types.Value{types.Null}, true
		case t.list:
			elements := types.As[*types.Array](*s.values[t.value]).Values
			options, isFixed = slices.DeleteFunc(slices.Clone(elements), types.Value.IsNull), true
		case t.op == builtin.Equal:
			return []types.Value{*s.values[t.value]}, true
		}
	}
	return options, isFixed
}

// within marks the partitions of all keys that start with some values, and whose next column is within its bounds.
func (s *search) within(fixed []types.Value) {
	if s.strategy == catalog.ByHash {
		for part := range s.Parts {
			s.mark(part)
		}
		return
	}
	span, bounded := s.span(fixed)
	if span.Empty() {
		return
	}
	covered := span.Start
	for _, met := range s.meeting(span) {
		s.mark(met.part)
		if bytes.Compare(met.Start, covered) <= 0 {
			covered = met.End
		}
	}
	// A NULL in any column sends a row to the default, whatever the columns before it.
	mayHaveNull := !bounded || len(fixed)+1 < len(s.Key()) || slices.ContainsFunc(fixed, types.Value.IsNull)
	if mayHaveNull || bytes.Compare(covered, span.End) < 0 {
		s.mark(s.fallback)
	}
}

func (s *search) span(fixed []types.Value) (span kv.Span, bounded bool) {
	var prefix []byte
	for i, value := range fixed {
		prefix = row.AppendKey(prefix, catalog.IndexKey{}, s.Key()[i].Type(), value)
	}
	span = kv.PrefixSpan(prefix)
	for _, t := range s.terms {
		if t.column != len(fixed) || t.op == 0 || t.op == builtin.Equal {
			continue
		}
		inclusive := t.op == builtin.LessOrEqual || t.op == builtin.GreaterOrEqual
		lower, upper := &row.Bound{Value: *s.values[t.value], Inclusive: inclusive}, (*row.Bound)(nil)
		if t.op == builtin.Less || t.op == builtin.LessOrEqual {
			lower, upper = upper, lower
		}
		limit := row.KeySpan(prefix, catalog.IndexKey{}, s.Key()[t.column].Type(), lower, upper)
		if bytes.Compare(limit.Start, span.Start) > 0 {
			span.Start = limit.Start
		}
		if span.End == nil || bytes.Compare(limit.End, span.End) < 0 {
			span.End = limit.End
		}
		bounded = true
	}
	return span, bounded
}
