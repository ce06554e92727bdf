package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
)

// SettleRelation gives one meaning to each text of a relation that storage format 1 left open to the
// reader's settings: the meaning that it has in this session. It changes the descriptor that it is given.
func SettleRelation(session Resolver, relation *catalog.Relation) (err error) {
	defer catch(&err)
	expr := func(text *catalog.Text, use Use) *catalog.Text {
		return settleText(session, text, func(b *binder) string {
			node := parseExpr(*text)
			b.tableExpr(relation, tableColumns(relation), node, use)
			return b.exprText(node)
		})
	}
	if view := relation.View(); view != nil {
		view.Query = settleText(session, view.Query, func(b *binder) string {
			node := parseQuery(*view.Query)
			b.query(node, nil, asSubquery)
			return b.queryText(node)
		})
	}
	for i := range relation.Columns {
		column := &relation.Columns[i]
		column.Default = expr(column.Default, Use{Default, column})
	}
	for i := range relation.Checks() {
		relation.Checks()[i].Expr = *expr(&relation.Checks()[i].Expr, Use{Kind: Check})
	}
	for i := range relation.Indexes() {
		index := &relation.Indexes()[i]
		index.Predicate = expr(index.Predicate, Use{Kind: IndexPredicate})
		for k := range index.Keys {
			index.Keys[k].Expr = expr(index.Keys[k].Expr, Use{Kind: IndexKey})
		}
	}
	return nil
}

// settleText keeps the names that a text has recorded, and adds those that it lacks.
func settleText(session Resolver, text *catalog.Text, rewrite func(*binder) string) *catalog.Text {
	if text == nil || text.Settled {
		return text
	}
	settled, err := inAnyDateOrder(session, func(outer *binder) catalog.Text {
		b := outer.forText(*text, outer.role)
		b.mentions = &mentions{}
		sql, names := rewrite(b), slices.Clone(text.Names)
		for _, name := range b.mentions.frozen(b.used) {
			if indexOfName(names, name) < 0 {
				names = append(names, name)
			}
		}
		return catalog.Text{SQL: sql, Settled: true, Names: names}
	})
	check(err, nowhere)
	return &settled
}

// inAnyDateOrder binds under the session's DateStyle. A text that this cannot read, such as
// '31/12/2024' under MDY, was written under another, and gets the first that can.
func inAnyDateOrder(session Resolver, bindText func(*binder) catalog.Text) (text catalog.Text, err error) {
	attempt := func(dateStyle string) (err error) {
		defer catch(&err)
		b := newBinder(session)
		b.dateStyle, b.neverRuns = dateStyle, true
		text = bindText(b)
		return nil
	}
	for _, dateStyle := range []string{"", "ISO, MDY", "ISO, DMY", "ISO, YMD"} {
		err = attempt(dateStyle)
		if err == nil {
			break
		}
	}
	return text, err
}

// SettleBody gives the RETURN body that a function of storage format 1 may have been written with.
// It gives nil for a body that is to stay a string: one that is not spelled as that format spelled
// RETURN, does not bind, reads the clock, or has nothing in it to settle.
func SettleBody(session Resolver, function *builtin.Function, body string) *catalog.Text {
	value, written := returnedValue(body)
	if value == nil {
		return nil
	}
	readsClock := false
	text, err := inAnyDateOrder(session, func(b *binder) catalog.Text {
		text := b.freezeReturn(function, value)
		readsClock = b.readClock
		return text
	})
	if err != nil || readsClock || text.SQL == written && len(text.Names) == 0 {
		return nil
	}
	return &text
}

func returnedValue(body string) (value *pg.Node, written string) {
	query, _ := syntax.ParseQuery(body)
	targets := query.GetSelectStmt().GetTargetList()
	if len(targets) != 1 {
		return nil, ""
	}
	value = targets[0].GetResTarget().Val
	written, err := syntax.DeparseExpr(value)
	if err != nil || "SELECT "+written != body {
		return nil, ""
	}
	return value, written
}
