package textsearch

import (
	"bytes"
	"cmp"
	"slices"
)

// group is a query in the form in which two can be compared: a chain of one of AND and OR is one group, with its parts
// sorted. Parts are in the order of the binary form, from the right.
type group struct {
	*node
	parts []*group
	// final marks a replacement, in which nothing more is replaced.
	final bool
}

func groupOf(n *node) *group {
	if n == nil {
		return nil
	}
	g := &group{node: n}
	for pending := []*node{n.left, n.right}; len(pending) > 0; {
		side := pending[len(pending)-1]
		switch pending = pending[:len(pending)-1]; {
		case side == nil:
		case side.op == n.op && g.isChain():
			pending = append(pending, side.left, side.right)
		default:
			g.parts = append(g.parts, groupOf(side))
		}
	}
	g.sort()
	return g
}

func (g *group) isChain() bool { return g.op == and || g.op == or }

func (g *group) sort() {
	if g.isChain() {
		slices.SortStableFunc(g.parts, (*group).compare)
	}
}

func (g *group) compare(other *group) int {
	switch {
	case g.op != other.op:
		return cmp.Compare(other.op, g.op)
	case g.op == operand:
		return bytes.Compare(appendOperandKey(nil, g.lexeme), appendOperandKey(nil, other.lexeme))
	}
	if order := cmp.Compare(len(other.parts), len(g.parts)); order != 0 {
		return order
	}
	return cmp.Or(slices.CompareFunc(g.parts, other.parts, (*group).compare), cmp.Compare(other.distance, g.distance))
}

// asWritten is a group that keeps a tree's own shape.
func asWritten(n *node) *group {
	g := &group{node: n, final: true}
	for _, side := range []*node{n.right, n.left} {
		if side != nil {
			g.parts = append(g.parts, asWritten(side))
		}
	}
	return g
}

// sorted copies a replacement, with the sides of each AND and OR in order.
func (g *group) sorted() *group {
	copied := &group{node: g.node, final: true}
	for _, part := range g.parts {
		copied.parts = append(copied.parts, part.sorted())
	}
	copied.sort()
	return copied
}

// replace puts substitute, which may be nil, wherever target is.
func (g *group) replace(target, substitute *group) *group {
	switch {
	case g.final:
		return g
	case g.compare(target) == 0:
		return substitute
	case g.op == operand:
		return g
	case g.op == target.op && g.isChain():
		g.replaceSome(target, substitute)
	}
	for i, part := range g.parts {
		g.parts[i] = part.replace(target, substitute)
	}
	switch g.parts = slices.DeleteFunc(g.parts, func(part *group) bool { return part == nil }); {
	case len(g.parts) == 0:
		return nil
	case len(g.parts) == 1 && g.op != not:
		return g.parts[0]
	}
	return g
}

// replaceSome replaces the target's parts if all of them are among a chain's.
func (g *group) replaceSome(target, substitute *group) {
	var others []*group
	wanted := target.parts
	for _, part := range g.parts {
		if len(wanted) > 0 && part.compare(wanted[0]) == 0 {
			wanted = wanted[1:]
		} else {
			others = append(others, part)
		}
	}
	if len(wanted) > 0 {
		return
	}
	if g.parts = others; substitute != nil {
		g.parts = append(g.parts, substitute.sorted())
	}
	g.sort()
}

// tree makes a chain binary again.
func (g *group) tree() *node {
	switch {
	case g == nil:
		return nil
	case g.op == operand:
		return g.node
	case g.op == not:
		return &node{op: not, right: g.parts[0].tree()}
	}
	right := g.parts[0].tree()
	for i := len(g.parts) - 1; i > 0; i-- {
		// The second part pairs up first, and then the others from the last.
		right = join(g.op, g.distance, g.parts[1+i%(len(g.parts)-1)].tree(), right)
	}
	return right
}

// Rewrite is ts_rewrite: it replaces one tsquery with another wherever it is within a third.
func Rewrite(packed, target, substitute string) (string, error) {
	query, wanted := groupOf(unpack(packed)), groupOf(unpack(target))
	if query == nil || wanted == nil {
		return packed, nil
	}
	var replacement *group
	if n := unpack(substitute); n != nil {
		replacement = asWritten(n)
	}
	return query.replace(wanted, replacement).tree().pack()
}

// Normalized sorts the operands of a tsquery's ANDs and ORs, as Rewrite does before it looks.
func Normalized(packed string) (string, error) { return groupOf(unpack(packed)).tree().pack() }
