package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// UseKind is the purpose of an expression that belongs to a table.
type UseKind uint8

// The purposes.
const (
	Default UseKind = iota
	Check
	Generated
	IndexKey
	IndexPredicate
	Transform // the USING of ALTER COLUMN TYPE
	PartitionBound
)

var useClauses = [...]string{
	Default: "DEFAULT expressions", Check: "check constraints", Generated: "column generation expressions",
	IndexKey: "index expressions", IndexPredicate: "index predicates", Transform: "transform expressions",
	PartitionBound: "partition bound expressions",
}

// Use says what a table's expression is for. Column is the column that it is assigned to, if any.
type Use struct {
	Kind   UseKind
	Column *catalog.Column
}

// TableExpr is an expression over a table's row, which has a column for each of the table's.
type TableExpr struct {
	Expr plan.Expr
	Row  []*plan.Column
}

// FreezeExpr checks an expression of a table, which need not be in the catalog yet, and returns it
// in the form to store.
func FreezeExpr(
	session Resolver, table *catalog.Relation, node *pg.Node, use Use,
) (text catalog.Text, bound TableExpr, err error) {
	defer catch(&err)
	b := newBinder(session)
	b.mentions, bound.Row, node = &mentions{}, tableColumns(table), proto.CloneOf(node)
	b.mentions.addRelation(nil, table, bound.Row)
	// Dropping the qualifiers frees the text from the table's name.
	b.renamer = &renamer{session: session, unqualify: true, keepObjectNames: true}
	bound.Expr = b.tableExpr(table, bound.Row, node, use)
	checkUse(table, bound.Expr, use.Kind, location(node))
	return b.frozenText(b.exprText(node)), bound, nil
}

func (b *binder) tableExpr(table *catalog.Relation, row []*plan.Column, node *pg.Node, use Use) plan.Expr {
	b.within(table)
	item := newItem(table.Name, row)
	item.setTable(table)
	item.isOwnTable = b.stored
	item.freeze(b.meaning(catalog.FrozenName{}))
	s := newScope(nil).seeing(item).in(useClauses[use.Kind], forbidSubqueries)
	switch {
	case use.Kind == Check:
		return b.condition(node, s, "CHECK")
	case use.Kind == IndexPredicate:
		return b.condition(node, s, "WHERE")
	case use.Column == nil:
		return b.known(b.expr(node, s))
	}
	value := b.assign(b.expr(node, s), use.Column, nowhere)
	b.spellRow(node, use.Column.Type)
	return value
}

func checkUse(table *catalog.Relation, e plan.Expr, kind UseKind, at int32) {
	if entry, ok := e.(*plan.Cast); ok && kind == Generated && entry.T.IsDomain() {
		e = entry.Arg // the domain's checks have no say in the value
	}
	if (kind == Generated || kind == IndexKey || kind == IndexPredicate) && plan.VolatilityOf(e) != builtin.Immutable {
		fail(pgerr.InvalidObjectDefinition, nowhere, "functions in %s must be marked IMMUTABLE", useClauses[kind])
	}
	for column := range plan.Uses(e) {
		if kind == PartitionBound {
			fail(pgerr.FeatureNotSupported, at, "cannot use column reference in partition bound expression")
		}
		if kind == Default {
			fail(pgerr.FeatureNotSupported, at, "cannot use column reference in DEFAULT expression")
		}
		if kind == Generated && table.Columns[table.Position(column.ID)].Generated {
			fail(pgerr.InvalidObjectDefinition, at,
				"cannot use generated column \"%s\" in column generation expression", column.Name)
		}
	}
}

// Rules binds a table's defaults, checks and indexes.
func Rules(session Resolver, table *catalog.Relation) (rules *plan.Rules, err error) {
	defer catch(&err)
	defer inStoredText()
	b := newBinder(session).within(table)
	rules = &plan.Rules{Table: table, Row: tableColumns(table)}
	stored := func(text *catalog.Text, use Use) plan.Expr {
		if text == nil {
			return nil
		}
		return b.forText(*text, table.Owner).tableExpr(table, rules.Row, parseExpr(*text), use)
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		value := stored(column.Default, Use{Default, column})
		if value == nil && column.Sequence != 0 {
			value = b.assign(b.callBuiltin("nextval", nowhere, &plan.Const{
				Value: types.Int(column.Sequence), T: types.Regclass,
			}), column, nowhere)
		}
		if value == nil {
			value = b.typeDefault(column.Type)
		}
		rules.Defaults = append(rules.Defaults, value)
	}
	rules.Checks = mapped(table.Checks(), func(c catalog.Check) plan.Expr { return stored(&c.Expr, Use{Kind: Check}) })
	keyExpr := func(key catalog.IndexKey) plan.Expr {
		if key.Expr == nil {
			return rules.Row[table.Position(key.Column)]
		}
		return stored(key.Expr, Use{Kind: IndexKey})
	}
	rules.Indexes = mapped(table.Indexes(), func(index catalog.Index) plan.IndexRules {
		if index.IsOutdated() {
			panic(problem(pgerr.IndexCorrupted, nowhere, `index "%s" was built by another version of its collation`,
				index.Name).hint("The server could not rebuild it: see its log. Drop it, and create it again."))
		}
		predicate := stored(index.Predicate, Use{Kind: IndexPredicate})
		return plan.IndexRules{Keys: mapped(index.Keys, keyExpr), Predicate: predicate}
	})
	if table.IsPartitioned() {
		rules.PartitionKey = mapped(table.Partitioning().Keys, func(key catalog.IndexKey) plan.Expr {
			return plan.Keyed(keyExpr(key), key.Order)
		})
	}
	b.addConditions(rules)
	return rules, nil
}
