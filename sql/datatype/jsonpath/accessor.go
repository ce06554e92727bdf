package jsonpath

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// structural is the error, if it is one, for an item that lacks the structure that a step wants.
func (r *run) structural(code pgerr.Code, message string) error {
	if r.lenient {
		return nil
	}
	return Mismatch(code, "%s", message)
}

func (r *run) member(n *node, it Item, out *sequence) error {
	if !it.is(jsonb.Object) {
		return r.structural(pgerr.SQLJSONMemberNotFound, "jsonpath member accessor can only be applied to an object")
	}
	if value := it.JSON.Field(n.text); value != nil {
		return r.apply(n.next, Item{JSON: value}, out)
	}
	if r.lenient {
		return nil
	}
	return Mismatch(pgerr.SQLJSONMemberNotFound, `JSON object does not contain key "%s"`, n.text)
}

func (r *run) wildcard(n *node, it Item, out *sequence) error {
	switch {
	case n.kind == anyMember && !it.is(jsonb.Object):
		return r.structural(pgerr.SQLJSONObjectNotFound,
			"jsonpath wildcard member accessor can only be applied to an object")
	case n.kind == anyMember || it.is(jsonb.Array):
		return r.applyToEach(n.next, it.JSON.Members(), out)
	case r.lax:
		return r.apply(n.next, it, out)
	}
	return r.structural(pgerr.SQLJSONArrayNotFound, "jsonpath wildcard array accessor can only be applied to an array")
}

func (r *run) applyToEach(n *node, members []jsonb.Member, out *sequence) error {
	for _, member := range members {
		if err := r.apply(n, Item{JSON: member.Value}, out); err != nil {
			return err
		}
	}
	return nil
}

// elements applies subscripts. In lax mode anything but an array counts as an array of itself.
func (r *run) elements(n *node, it Item, out *sequence) error {
	length, isArray := 1, it.is(jsonb.Array)
	if isArray {
		length = len(it.JSON.Members())
	} else if !r.lax {
		return r.structural(pgerr.SQLJSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
	}
	for i := 0; i < len(n.operands); i += 2 {
		first, last, err := r.bounds(n.operands[i], n.operands[i+1], it, length)
		switch {
		case err != nil || first > last:
		case isArray:
			err = r.applyToEach(n.next, it.JSON.Members()[first:last+1], out)
		default:
			err = r.apply(n.next, it, out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bounds gives the part of a subscript's range that lies within the array.
func (r *run) bounds(from, to *node, it Item, length int) (first, last int, err error) {
	defer func(outer int) { r.length = outer }(r.length)
	r.length = length
	first, err = r.index(from, it)
	if last = first; err == nil && to != nil {
		last, err = r.index(to, it)
	}
	if err == nil && (first < 0 || first > last || last >= length) {
		err = r.structural(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of bounds")
	}
	return max(first, 0), min(last, length-1), err
}

func (r *run) index(n *node, it Item) (int, error) {
	var found sequence
	if err := r.apply(n, it, &found); err != nil {
		return 0, err
	}
	if len(found.items) != 1 || !found.items[0].is(jsonb.Number) {
		return 0, Mismatch(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is not a single numeric value")
	}
	index, fits := asInt32(found.items[0].JSON.Number().Trunc(0))
	if !fits {
		return 0, Mismatch(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of integer range")
	}
	return int(index), nil
}

// descendants is .** from some level down. The level {last} stands for the scalars at any depth.
func (r *run) descendants(n *node, it Item, level int64, out *sequence) error {
	defer r.ascend()
	err := r.descend()
	isLeaf := level > 0 && it.JSON.IsScalar()
	if err == nil && (level >= n.levels[0] || isLeaf && n.levels == [2]int64{lastLevel, lastLevel}) {
		lenient := r.lenient
		r.lenient = true
		err = r.apply(n.next, it, out)
		r.lenient = lenient
	}
	for i := 0; err == nil && level < n.levels[1] && i < len(it.JSON.Members()); i++ {
		err = r.descendants(n, Item{JSON: it.JSON.Members()[i].Value}, level+1, out)
	}
	return err
}

func (r *run) filter(n *node, it Item, out *sequence) error {
	outer := r.current
	r.current = it
	truth, err := r.test(n.operands[0], it)
	if r.current = outer; err != nil || truth != yes {
		return err
	}
	return r.apply(n.next, it, out)
}
