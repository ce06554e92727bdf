package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
)

var joinKinds = map[pg.JoinType]plan.JoinKind{
	pg.JoinType_JOIN_INNER: plan.Inner, pg.JoinType_JOIN_LEFT: plan.LeftOuter,
	pg.JoinType_JOIN_RIGHT: plan.RightOuter, pg.JoinType_JOIN_FULL: plan.FullOuter,
}

func (b *binder) join(node *pg.JoinExpr, s *scope) (plan.Node, []*fromItem) {
	join := &plan.Join{Kind: joinKinds[node.Jointype]}
	flavor, on := syntax.JoinFlavor(node)
	var lefts, rights []*fromItem
	join.Left, lefts = b.fromEntry(node.Larg, s)
	join.Right, rights = b.fromEntry(node.Rarg, s.seeing(slices.Concat(s.items, lefts)...))
	join.Lateral = dependsOn(join.Right, join.Left)
	if join.Lateral && (join.Kind == plan.RightOuter || join.Kind == plan.FullOuter) {
		fail(pgerr.InvalidColumnReference, nowhere,
			"the combining JOIN type must be INNER or LEFT for a LATERAL reference")
	}
	members, left, right := addItems(lefts, rights), last(lefts), last(rights)
	names := words(node.UsingClause)
	if node.IsNatural {
		names = commonNames(left, right)
		b.renamer.natural(node, names)
	}
	merged := b.using(join, names, left, right)
	if on != nil {
		join.On = b.condition(on,
			s.seeing(slices.Concat(s.barring().items, members)...).in("JOIN conditions"), "JOIN/ON")
	}
	if flavor != syntax.Plain {
		join.Kind = map[syntax.Flavor]plan.JoinKind{syntax.Semi: plan.Semi, syntax.Anti: plan.Anti}[flavor]
		return join, lefts
	}
	if join.Kind == plan.LeftOuter || join.Kind == plan.FullOuter {
		join.Right = host(join.Right, rights)
	}
	if join.Kind == plan.RightOuter || join.Kind == plan.FullOuter {
		join.Left = host(join.Left, lefts)
	}
	return join, joinItems(node, members, merged, slices.Concat(left.fields, right.fields))
}

// joinItems is what a join offers: its members by name, and an item with all of its columns.
func joinItems(node *pg.JoinExpr, members []*fromItem, merged, fields []field) []*fromItem {
	isMerged := func(f field) bool {
		return slices.ContainsFunc(merged, func(m field) bool { return m.name == f.name })
	}
	whole := &fromItem{fields: slices.Concat(merged, slices.DeleteFunc(fields, isMerged))}
	if node.Alias != nil {
		for i := range whole.fields {
			whole.fields[i].owner = whole
		}
		whole.readsTables = true
		return []*fromItem{whole.rename(node.Alias)}
	}
	if node.JoinUsingAlias != nil {
		members = addItems(members, []*fromItem{{alias: node.JoinUsingAlias.Aliasname, fields: merged}})
	}
	for _, member := range members {
		member.joined = true
	}
	return append(members, whole)
}

// host puts a projection over the nullable side of an outer join; see fromItem.computed.
func host(input plan.Node, items []*fromItem) plan.Node {
	node := &plan.Project{Input: input, Items: plan.Pass(input.Output()...)}
	for _, item := range items {
		item.hosts = append(item.hosts, node)
	}
	return node
}

func commonNames(left, right *fromItem) (names []string) {
	for _, f := range left.fields {
		if slices.ContainsFunc(right.fields, func(other field) bool { return other.name == f.name }) {
			names = append(names, f.name)
		}
	}
	return names
}

// using sets the join's condition from the columns of USING, and gives their merged fields.
func (b *binder) using(join *plan.Join, names []string, left, right *fromItem) (merged []field) {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			fail(pgerr.DuplicateColumn, nowhere, "column name \"%s\" appears more than once in USING clause", name)
		}
		l, r := b.usingField(left, name, "left"), b.usingField(right, name, "right")
		join.On = plan.And(join.On, b.predicate("=", l, r, nowhere))
		pair := b.unify([]plan.Expr{l, r}, "JOIN/USING", nowhere)
		value := pair[0]
		switch join.Kind {
		case plan.RightOuter:
			value = pair[1]
		case plan.FullOuter:
			value = &plan.Coalesce{Args: pair}
		}
		merged = append(merged, field{name: name, expr: value})
	}
	return merged
}

func (b *binder) usingField(item *fromItem, name, side string) plan.Expr {
	f := item.lookup(name, nowhere)
	if f == nil {
		fail(pgerr.UndefinedColumn, nowhere,
			"column \"%s\" specified in USING clause does not exist in %s table", name, side)
	}
	for column := range plan.Uses(f.expr) {
		b.read(column)
	}
	b.renamer.joinedOn(f)
	return f.expr
}
