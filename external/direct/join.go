package direct

import (
	"maps"
	"slices"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
)

// maxTables is the most that one SELECT reads. MySQL takes 61.
const maxTables = 32

// relation is a FROM with its WHERE: a table, and what is joined to it in turn. No join adds NULLs to its left side,
// so one WHERE at the end serves for the filters of all those sides.
type relation struct {
	table   *catalog.Relation
	columns []*plan.Column
	joins   []join
	where   filter.Pushed
}

type join struct {
	kind  plan.JoinKind
	right relation
	// firstArg is where the right side's Args start among those of the whole.
	firstArg int
	on       filter.Pushed
}

func (j join) addsColumns() bool { return j.kind != plan.Semi && j.kind != plan.Anti }

// joinWords has the kinds that run remotely.
var joinWords = map[plan.JoinKind]string{
	plan.Inner: "JOIN", plan.LeftOuter: "LEFT JOIN", plan.Semi: "SEMI JOIN", plan.Anti: "ANTI JOIN",
}

// Join implements [plan.Joiner].
func (s Select) Join(kind plan.JoinKind, left, right *plan.Foreign, on []plan.Expr) (*plan.Foreign, []plan.Expr) {
	other, ok := right.Request.(Select)
	if !ok || joinWords[kind] == "" || !s.canJoin(other) {
		return nil, nil
	}
	both := &plan.Foreign{
		Table: left.Table, Alias: left.Alias,
		Columns: slices.Concat(left.Columns, right.Columns), Args: slices.Concat(left.Args, right.Args),
	}
	pushed, joined, rest := noConditions.Take(plan.And(on...), both, filter.Exact)
	// Without an equality, the pairs might be far more than the rows of both sides.
	if !slices.ContainsFunc(on, func(e plan.Expr) bool { return isEquality(e) && !slices.Contains(rest, e) }) {
		return nil, nil
	}
	s = s.knowing(left)
	added := join{kind, other.knowing(right).from, len(left.Args), pushed}
	s.from.joins = append(slices.Clip(s.from.joins), added)
	if !added.addsColumns() {
		joined.Columns = left.Columns
	}
	return s.in(joined), rest
}

func (s Select) canJoin(other Select) bool {
	isPlain := func(s Select) bool { return s.computed == nil && s.orderBy == nil && !s.limited }
	return isPlain(s) && isPlain(other) && s.engine == other.engine && s.engine.Joins(s.from.table, other.from.table) &&
		len(s.from.tables())+len(other.from.tables()) <= maxTables
}

func isEquality(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && call.Func.Comparison == builtin.Equal &&
		len(plan.Uses(call.Args[0])) > 0 && len(plan.Uses(call.Args[1])) > 0
}

// SameOptions reports whether two tables have the same values for these options, and the same secrets.
func SameOptions(a, b *catalog.Relation, keys ...string) bool {
	differs := func(key string) bool { return a.External().Options[key] != b.External().Options[key] }
	return !slices.ContainsFunc(keys, differs) && maps.Equal(a.External().Secrets, b.External().Secrets)
}

func (r relation) tables() []*catalog.Relation {
	tables := []*catalog.Relation{r.table}
	for _, j := range r.joins {
		tables = append(tables, j.right.tables()...)
	}
	return tables
}

// estimate takes each join to follow a foreign key.
func (r relation) estimate() float64 {
	rows := float64(remote.AssumedRows)
	if statistics := r.table.Statistics(); statistics != nil {
		rows = statistics.Rows
	}
	return rows * r.selectivity()
}

func (r relation) selectivity() float64 {
	share := r.where.Selectivity()
	for _, j := range r.joins {
		if j.kind != plan.LeftOuter {
			share *= j.right.selectivity()
		}
	}
	return share
}

// String names the tables and their joins, for EXPLAIN.
func (r relation) String() string {
	text := syntax.QuoteName(r.table.Name)
	for _, j := range r.joins {
		right := j.right.String()
		if len(j.right.joins) > 0 {
			right = "(" + right + ")"
		}
		text += " " + joinWords[j.kind] + " " + right
	}
	return text
}
