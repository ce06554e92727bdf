package syntax

import pg_query "github.com/pganalyze/pg_query_go/v6"

// Lowering hides the added FROM syntax behind these names. Views and streams store lowered text,
// so the names and the forms below are a released format.
const (
	// `a LEFT SEMI JOIN b ON c` is `a LEFT JOIN b ON "freshet$semi" OR c`: OR binds loosest, so
	// lowering need not find where c ends. With USING it is
	// `a LEFT JOIN b USING (k) AS "freshet$semi$N"`, N making the alias unique.
	semiMarker = "freshet$semi"
	antiMarker = "freshet$anti"
	// `t CHANGES (INFORMATION => x) AT (k => v) END (l => w) alias` is
	// `t alias TABLESAMPLE "freshet$changes" ('x', 'k', (v), 'l', (w))`.
	changesMarker = "freshet$changes"
)

// Flavor tells the added joins from PostgreSQL's.
type Flavor uint8

// The flavors of join.
const (
	Plain Flavor = iota
	Semi
	Anti
)

// JoinFlavor reads a lowered join. on is its ON condition less the marker, and nil with USING.
// The JoinUsingAlias of a Semi or Anti join is a marker too, and names nothing.
func JoinFlavor(join *pg_query.JoinExpr) (flavor Flavor, on *pg_query.Node) {
	if join.Jointype != pg_query.JoinType_JOIN_LEFT {
		return Plain, join.Quals
	}
	if alias := join.JoinUsingAlias.GetAliasname(); len(alias) > len(semiMarker) {
		return markerFlavor(alias[:len(semiMarker)]), nil
	}
	or := join.Quals.GetBoolExpr()
	if or.GetBoolop() != pg_query.BoolExprType_OR_EXPR {
		return Plain, join.Quals
	}
	if fields := or.Args[0].GetColumnRef().GetFields(); len(fields) == 1 {
		flavor = markerFlavor(fields[0].GetString_().GetSval())
	}
	switch {
	case flavor == Plain:
		return Plain, join.Quals
	case len(or.Args) == 2:
		return flavor, or.Args[1]
	}
	return flavor, pg_query.MakeBoolExprNode(or.Boolop, or.Args[1:], or.Location)
}

func markerFlavor(name string) Flavor {
	switch name {
	case semiMarker:
		return Semi
	case antiMarker:
		return Anti
	}
	return Plain
}

// ChangesClause is `table CHANGES (INFORMATION => …) AT (…) [END (…)]`.
type ChangesClause struct {
	// Table carries the FROM item's alias, if it has one.
	Table      *pg_query.RangeVar
	AppendOnly bool
	At         ChangesBound
	// End is nil without an END.
	End *ChangesBound
}

// ChangesBound is one end of the range of a [ChangesClause].
type ChangesBound struct {
	Kind  BoundKind
	Value *pg_query.Node
}

// BoundKind says how a [ChangesBound] is given.
type BoundKind string

// The kinds of bound.
const (
	BoundTimestamp BoundKind = "timestamp"
	BoundOffset    BoundKind = "offset"
	BoundPosition  BoundKind = "position"
)

// Changes reads a FROM item that is a lowered CHANGES clause. Such an item is a RangeTableSample,
// so whatever walks a tree for its relations finds the table.
func Changes(item *pg_query.Node) (*ChangesClause, bool) {
	sample := item.GetRangeTableSample()
	method, args := sample.GetMethod(), sample.GetArgs()
	if len(method) != 1 || method[0].GetString_().GetSval() != changesMarker || len(args) != 3 && len(args) != 5 {
		return nil, false
	}
	word := func(i int) string { return args[i].GetAConst().GetSval().GetSval() }
	clause := &ChangesClause{
		Table:      sample.Relation.GetRangeVar(),
		AppendOnly: word(0) == "append_only",
		At:         ChangesBound{BoundKind(word(1)), args[2]},
	}
	if len(args) == 5 {
		clause.End = &ChangesBound{BoundKind(word(3)), args[4]}
	}
	return clause, true
}
