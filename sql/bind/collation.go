package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Collations end here. Whatever sorts or compares text is given [plan.Keyed] operands, and whatever needs to know the
// letters a function that does, so that the rest of the engine goes by types alone.

// Collation resolves the COLLATE clause of something of a type. It gives nil if there is none.
func Collation(session Resolver, name []string, t *types.Type) (c *collation.Collation, err error) {
	defer catch(&err)
	if len(name) == 0 {
		return nil, nil
	}
	return newBinder(session).collationFor(name, t, nowhere), nil
}

// KeyCollation is the one by which an index key sorts.
func KeyCollation(session Resolver, table *catalog.Relation, key catalog.IndexKey) (c *collation.Collation, err error) {
	defer catch(&err)
	b, row := newBinder(session).within(table), tableColumns(table)
	var value plan.Expr
	if key.Expr != nil {
		value = b.forText(*key.Expr, table.Owner).tableExpr(table, row, parseExpr(*key.Expr), Use{Kind: IndexKey})
	} else {
		value = row[table.Position(key.Column)]
	}
	if key.Collation != nil {
		value = &plan.Cast{Arg: value, T: value.Type(), Collate: key.Collation}
	}
	if !value.Type().Collatable() {
		return nil, nil
	}
	return b.collation(nowhere, value), nil
}

// within has the text of an object take the locale of that object's database, from whichever it is used.
func (b *binder) within(object catalog.Descriptor) *binder {
	if b.session != nil {
		b.database = b.session.Catalog().DatabaseOf(object)
	}
	return b
}

func (b *binder) locale() *collation.Collation {
	switch {
	case b.session == nil:
		return collation.C
	case b.database != 0:
		return b.session.Catalog().Database(b.database).Locale()
	}
	return b.session.Catalog().Database(b.session.Path().Database).Locale()
}

// collate leaves a literal's type open.
func (b *binder) collate(node *pg.CollateClause, s *scope) plan.Expr {
	e := b.expr(node.Arg, s)
	c := b.collationFor(words(node.Collname), e.Type(), node.Location)
	if b.renamer.renamesObjects() {
		node.Collname = mapped(b.session.Catalog().CollationName(b.session.Path(), catalog.OID(c.ID)), pg.MakeStrNode)
	}
	return withCollation(e, c)
}

func withCollation(e plan.Expr, c *collation.Collation) plan.Expr {
	if !e.Type().Collatable() && e.Type() != types.Unknown {
		return e
	}
	return &plan.Cast{Arg: e, T: e.Type(), Mod: plan.ModOf(e), Collate: c}
}

func (b *binder) collationFor(name []string, t *types.Type, at int32) *collation.Collation {
	if !t.Collatable() && t != types.Unknown {
		fail(pgerr.DatatypeMismatch, at, "collations are not supported by type %s", t)
	}
	written := catalog.FrozenName{Written: name, IsCollation: true}
	if meant := b.meaning(written); meant != nil {
		return b.session.Catalog().Collation(meant.ID).Rules
	}
	// Stored text has recorded all but the predefined ones.
	if predefined := collation.ByName(last(name)); predefined != nil && (b.stored || b.session == nil) {
		return predefined
	}
	c, err := b.session.Catalog().FindCollation(b.session.Path(), name)
	check(err, at)
	if c == nil {
		fail(pgerr.UndefinedObject, at, `collation "%s" for encoding "UTF8" does not exist`, strings.Join(name, "."))
	}
	if written.ID = catalog.UsersCollation(c); written.ID != 0 {
		b.mentions.add(written)
	}
	return c
}

// collatingOf refuses two different COLLATE clauses.
func collatingOf(at int32, exprs ...plan.Expr) plan.Collating {
	found := plan.CollatingOf(exprs...)
	if found.Strength == plan.Mismatched {
		fail(pgerr.CollationMismatch, at, "collation mismatch between explicit collations")
	}
	return found
}

// collation is the one under which an operation takes its operands.
func (b *binder) collation(at int32, operands ...plan.Expr) *collation.Collation {
	found := collatingOf(at, operands...)
	if found.Strength == plan.Indeterminate {
		panic(problem(pgerr.IndeterminateCollation, at, "could not determine which collation to use").
			hint("Use the COLLATE clause to set the collation explicitly."))
	}
	if found.Collation == nil || found.Collation.ID == collation.Default.ID {
		return b.locale()
	}
	return found.Collation
}

func isCollatable(e plan.Expr) bool { return e.Type().Collatable() }

// keyed is a value as it is compared for a use. Only a nondeterministic collation bears on equality.
func keyed(e plan.Expr, c *collation.Collation, use builtin.CollationUse) plan.Expr {
	if use == builtin.UsesEquality && c.EqualsByBytes() {
		return e
	}
	return plan.Keyed(e, c)
}

// key is a value as it is sorted or grouped, by its own collation.
func (b *binder) key(e plan.Expr, use builtin.CollationUse) plan.Expr {
	switch {
	case !isCollatable(e):
		return e
	case collatingOf(nowhere, e).Strength == plan.Indeterminate:
		panic(problem(pgerr.CollationMismatch, nowhere, "collation mismatch between implicit collations").
			hint("You can choose the collation by applying the COLLATE clause to one or both expressions."))
	}
	return keyed(e, b.collation(nowhere, e), use)
}

// checkRowKey refuses to compare a whole row that would have to heed the collation of a field.
func (b *binder) checkRowKey(row plan.Expr, use builtin.CollationUse) {
	if row.Type().Rep != types.RepRecord {
		return
	}
	fields := b.unpack(row)
	if made, ok := row.(*plan.MakeRow); ok {
		fields = made.Args
	}
	for _, field := range fields {
		if b.checkRowKey(field, use); b.key(field, use) != field {
			panic(unsupported(nowhere, "comparing whole rows under a language's collation").
				hint("List the fields one by one."))
		}
	}
}

func (b *binder) keys(exprs []plan.Expr, use builtin.CollationUse) []plan.Expr {
	if exprs == nil {
		return nil
	}
	return mapped(exprs, func(e plan.Expr) plan.Expr { return b.key(e, use) })
}

func (b *binder) keyedOrder(order []plan.SortKey) []plan.SortKey {
	for i := range order {
		order[i].Expr = b.key(order[i].Expr, builtin.UsesOrder)
	}
	return order
}

// collated gives a call the collation of its arguments.
func (b *binder) collated(call invocation, at int32) invocation {
	for i := 0; i < len(call.args) && call.function.Comparison != 0 && call.args[i].Type().Rep == types.RepRecord; i++ {
		b.checkRowKey(call.args[i], call.function.CollationUse())
	}
	if !slices.ContainsFunc(call.args, isCollatable) {
		return call
	}
	use := call.function.CollationUse()
	if use == 0 || call.function.Hypothetical {
		return call
	}
	switch c := b.collation(at, call.args...); {
	case use == builtin.UsesOrder || use == builtin.UsesEquality:
		call.args = mapped(call.args, func(arg plan.Expr) plan.Expr { return keyed(arg, c, use) })
	case use != builtin.UsesLetters && !c.EqualsByBytes():
		panic(unsupported(at, "%s under a nondeterministic collation", call.function.Name))
	case use != builtin.UsesSubstrings:
		call.function = call.function.Under(c)
	}
	return call
}

// collationName binds COLLATION FOR (e).
func (b *binder) collationName(e plan.Expr, at int32) plan.Expr {
	found := collatingOf(at, e)
	switch {
	case e.Type() == types.Unknown && found.Strength == 0, found.Strength == plan.Indeterminate:
		return plan.Null(types.Text)
	case e.Type() != types.Unknown && !isCollatable(e):
		fail(pgerr.DatatypeMismatch, at, "collations are not supported by type %s", e.Type())
	case found.Collation == nil:
		found.Collation = collation.Default
	}
	name := &plan.Const{Value: types.Int(found.Collation.ID), T: types.Regcollation}
	return b.cast(name, types.Text, types.NoMod, at)
}

// resultColumn holds what a function makes of its arguments, and has their collation.
func resultColumn(name string, t *types.Type, args []plan.Expr) *plan.Column {
	column := plan.NewColumn(name, t)
	if t.Collatable() {
		column.Collating = collatingOf(nowhere, args...)
	}
	return column
}
