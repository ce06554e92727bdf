package jsonpath

import (
	"slices"

	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// LeafQuery finds the documents that have a scalar under some keys, with any arrays on the way.
type LeafQuery func(keys []string, scalar *jsonb.Value) inverted.Query

// ToExist is met by every document in which a path finds something, and by others.
func (leaf LeafQuery) ToExist(path *Path) inverted.Query {
	_, needed := leaf.follow(path.head, place{})
	return needed.Rechecked()
}

// ToMatch is met by every document of which a path is true, and by others.
func (leaf LeafQuery) ToMatch(path *Path) inverted.Query {
	return leaf.toHold(path.head, place{}).Rechecked()
}

// place is the keys that lead to an item, if it is known to be a part of the document.
type place struct {
	keys  []string
	known bool
}

// follow gives the place of a chain's items, and what its filters ask of a document if there are to be any.
func (leaf LeafQuery) follow(n *node, subject place) (at place, _ inverted.Query) {
	var needed []inverted.Query
	for ; n != nil; n = n.next {
		switch n.kind {
		case root:
			at = place{known: true}
		case current:
			at = subject
		case member:
			at.keys = append(slices.Clip(at.keys), n.text)
		case filter:
			needed = append(needed, leaf.toHold(n.operands[0], at))
		case anyElement, subscripts:
		default:
			at = place{}
		}
	}
	return at, inverted.All(needed...)
}

func (leaf LeafQuery) toHold(n *node, subject place) inverted.Query {
	switch {
	case !n.isPredicate():
	case n.kind == and:
		return inverted.All(leaf.toHold(n.operands[0], subject), leaf.toHold(n.operands[1], subject))
	case n.kind == or:
		return inverted.Any(leaf.toHold(n.operands[0], subject), leaf.toHold(n.operands[1], subject))
	case n.kind == exists:
		_, needed := leaf.follow(n.operands[0], subject)
		return needed
	case n.kind == comparison && n.text == "==":
		return leaf.toEqual(n.operands[0], n.operands[1], subject)
	}
	return inverted.Everything
}

func (leaf LeafQuery) toEqual(chain, constant *node, subject place) inverted.Query {
	if chain.kind == literal {
		chain, constant = constant, chain
	}
	at, needed := leaf.follow(chain, subject)
	if at.known && constant.kind == literal && constant.next == nil {
		return inverted.All(needed, leaf(at.keys, constant.value))
	}
	return needed
}
