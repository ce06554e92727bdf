package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// scope is what an expression can see, and what it may do there.
type scope struct {
	parent *scope
	items  []*fromItem
	ctes   []*cte
	// level is the query to which the items belong.
	level *level
	// clause names the place for error messages, and permits says what it allows.
	clause  string
	permits permit
}

// permit is a set of things that only some clauses may contain.
type permit uint8

const (
	permitAggregates permit = 1 << iota
	permitWindows
	permitSets
	permitLifting
	forbidSubqueries

	permitAll = permitAggregates | permitWindows | permitSets
)

// level collects what one query's expressions ask of the operators beneath them.
type level struct {
	// references counts the uses of this query's columns, which tells whose an aggregate is.
	references int
	aggregates []plan.FuncCall
	groupings  []groupingCall
	windows    []*plan.Window
	// windowDefs is the WINDOW clause.
	windowDefs []*pg.Node
	sets       setCalls
	// firstUse locates each column in the text, for the error that it is not grouped.
	firstUse map[*plan.Column]int32
	// subqueries has, by their text, those of a query that matches expressions with one another.
	subqueries map[string]output
	// mergeAction is the value of merge_action().
	mergeAction *plan.Column
	// isReturning is set once a write's RETURNING is being bound.
	isReturning bool
}

// fromItem is a name in FROM and the columns that it offers.
type fromItem struct {
	alias  string
	fields []field
	// table is set for a relation, and scan if its rows are stored.
	table *catalog.Relation
	scan  *plan.Scan
	// row, if set, has the fields of the whole row, which is then of the composite type rowType.
	row     []plan.Expr
	rowType *types.Type
	// holder is the tableoid of a partitioned table, once that has been asked for.
	holder plan.Expr
	// rowFollowsTable says that a use of the whole row does not keep any column from being dropped.
	rowFollowsTable bool
	// aliased hides the relation's own name. scalar makes a whole row the only field's value.
	aliased, scalar bool
	// readsTables marks a subquery or aliased join whose rows FOR UPDATE would have to lock.
	readsTables bool
	// query is that of a subquery or a view, and binder has the rights with which the item is read.
	query  output
	binder *binder
	// read is nil but in what a statement writes to. It has the columns that the text uses.
	read plan.ColumnSet
	// barrier, if policies restrict the table, stands above its scan.
	barrier *plan.Barrier
	// keepsNames tells the renamer that an alias fixes the columns' names.
	keepsNames bool
	// isOwnTable marks the table of a stored expression, which any name means: the text may have an earlier one.
	isOwnTable bool
	// isOld marks the old of RETURNING.
	isOld bool
	// joined hides the fields from names without a qualifier, as a join offers them instead.
	joined bool
	// barred is in the query but out of this clause's reach, such as a neighbour without LATERAL.
	barred bool
	// hosts are the nullable inputs of the outer joins around the item, innermost first.
	hosts []*plan.Project
}

type field struct {
	name string
	expr plan.Expr
	// owner is the item that the field first came from.
	owner *fromItem
}

func newScope(parent *scope) *scope { return &scope{parent: parent, level: &level{}} }

// in is the same names, seen from another clause.
func (s *scope) in(clause string, permits ...permit) *scope {
	inner := *s
	inner.clause, inner.permits = clause, s.permits&forbidSubqueries
	for _, p := range permits {
		inner.permits |= p
	}
	return &inner
}

// seeing is the same query with other items in view.
func (s *scope) seeing(items ...*fromItem) *scope {
	inner := *s
	inner.items = items
	return &inner
}

// barring keeps the items only to explain why they cannot be used.
func (s *scope) barring() *scope {
	return s.seeing(mapped(s.items, func(item *fromItem) *fromItem {
		barred := *item
		barred.barred = true
		return &barred
	})...)
}

func newItem(alias string, columns []*plan.Column) *fromItem {
	item := &fromItem{alias: alias}
	item.fields = mapped(columns, func(column *plan.Column) field { return field{column.Name, column, item} })
	return item
}

// setTable makes the item a relation's, whose columns its fields still are.
func (item *fromItem) setTable(table *catalog.Relation) {
	item.table = table
	if table.HasRowType() {
		item.row, item.rowType = mapped(item.fields, func(f field) plan.Expr { return f.expr }), table.RowType
	}
}

// rename applies an alias and its column list.
func (item *fromItem) rename(alias *pg.Alias) *fromItem {
	if alias != nil {
		item.alias, item.aliased = alias.Aliasname, true
		if len(alias.Colnames) > len(item.fields) {
			fail(pgerr.InvalidColumnReference, nowhere,
				"table \"%s\" has %d columns available but %d columns specified", item.alias, len(item.fields),
				len(alias.Colnames))
		}
		for i, name := range words(alias.Colnames) {
			item.fields[i].name = name
		}
	}
	for _, f := range item.fields {
		if column, ok := f.expr.(*plan.Column); ok && f.owner == item {
			column.Qualifier = item.alias
		}
	}
	return item
}

// lookup finds the item's one field of a name.
func (item *fromItem) lookup(name string, at int32) (found *field) {
	for i := range item.fields {
		if item.fields[i].name != name {
			continue
		}
		if found != nil {
			fail(pgerr.AmbiguousColumn, at, "column reference \"%s\" is ambiguous", name)
		}
		found = &item.fields[i]
	}
	return found
}

// computed evaluates e beneath any outer joins, so that it is NULL where the item has no row.
func (item *fromItem) computed(name string, e plan.Expr, b *binder) plan.Expr {
	if len(item.hosts) == 0 {
		return e
	}
	for _, earlier := range item.hosts[0].Items {
		if plan.Equal(earlier.Expr, e) {
			return earlier.Column
		}
	}
	column := b.columnFor(name, e)
	for _, host := range item.hosts {
		host.Items = append(host.Items, plan.Item{Column: column, Expr: e})
		e = column
	}
	return column
}

// findField looks for a name without a qualifier, from the innermost query outwards.
func (s *scope) findField(name string, at int32) (*field, *scope) {
	for ; s != nil; s = s.parent {
		var found *field
		for _, item := range s.items {
			if item.joined || item.barred {
				continue
			}
			if f := item.lookup(name, at); f != nil && found != nil {
				fail(pgerr.AmbiguousColumn, at, "column reference \"%s\" is ambiguous", name)
			} else if f != nil {
				found = f
			}
		}
		if found != nil {
			return found, s
		}
	}
	return nil, nil
}

// findItem looks for what a qualifier names. An item in reach is preferred to a barred one.
func (b *binder) findItem(s *scope, qualifier []string, at int32) (*fromItem, *scope) {
	matches := func(item *fromItem) bool { return item.alias == qualifier[0] || item.isOwnTable }
	if len(qualifier) > 1 {
		table := b.findRelation(qualifier, at)
		if table != nil && b.renamer == nil { // a renamer replaces the qualifier
			b.mentions.add(catalog.FrozenName{Written: qualifier, ID: table.ID})
		}
		matches = func(item *fromItem) bool {
			hasOwnName := !item.aliased || item.keepsNames && item.alias == last(qualifier)
			return table != nil && item.table != nil && item.table.ID == table.ID && hasOwnName
		}
	}
	var barred *fromItem
	for ; s != nil; s = s.parent {
		var found *fromItem
		for _, item := range s.items {
			switch {
			case !matches(item):
			case item.barred:
				barred = item
			case found != nil:
				fail(pgerr.AmbiguousAlias, at, "table reference \"%s\" is ambiguous", last(qualifier))
			default:
				found = item
			}
		}
		if found != nil {
			return found, s
		}
	}
	return barred, nil
}

func (b *binder) requireItem(s *scope, qualifier []string, at int32) (*fromItem, *scope) {
	item, home := b.findItem(s, qualifier, at)
	if home != nil {
		return item, home
	}
	s.refuseOldAndNew(qualifier, at)
	invalid := problem(pgerr.UndefinedTable, at, "invalid reference to FROM-clause entry for table \"%s\"",
		last(qualifier))
	if item != nil {
		panic(invalid)
	}
	for _, item := range s.items {
		if item.table != nil && item.table.Name == last(qualifier) && item.aliased {
			panic(invalid.hint("Perhaps you meant to reference the table alias \"%s\".", item.alias))
		}
	}
	panic(problem(pgerr.UndefinedTable, at, "missing FROM-clause entry for table \"%s\"", last(qualifier)))
}
