package jsonpath

import "github.com/freshetdb/freshet/sql/types"

// NeedsZone reports whether what a path finds may depend on the session's time zone. variableType gives the type
// of a variable, or nil.
func (p *Path) NeedsZone(variableType func(name string) *types.Type) bool {
	w := zoneWalk{strict: p.strict, variableType: variableType}
	w.chain(p.head, noTime)
	return w.needsZone
}

// timeKind is what is known of an item before any document is seen.
type timeKind uint8

const (
	noTime timeKind = iota
	anyTime
	localTime
	zonedTime
)

func kindOfTime(hasZone bool) timeKind {
	if hasZone {
		return zonedTime
	}
	return localTime
}

type zoneWalk struct {
	strict       bool
	variableType func(name string) *types.Type
	needsZone    bool
}

// chain tells what comes out of a chain, which may be empty, given what @ is.
func (w *zoneWalk) chain(n *node, subject timeKind) (kind timeKind) {
	for ; n != nil; n = n.next {
		switch n.kind {
		case filter:
			w.chain(n.operands[0], kind)
		case comparison:
			left, right := w.chain(n.operands[0], subject), w.chain(n.operands[1], subject)
			w.needsZone = w.needsZone || left != noTime && right != noTime && (left != right || left == anyTime)
		default:
			for _, operand := range n.operands {
				w.chain(operand, subject)
			}
			kind = w.step(n, kind, subject)
		}
	}
	return kind
}

func (w *zoneWalk) step(n *node, before, subject timeKind) timeKind {
	switch shape, readsTime := timeMethods[n.text]; {
	case n.kind == current:
		return subject
	case (n.kind == anyElement || n.kind == subscripts) && !w.strict, n.kind == descendants && n.levels[0] == 0:
		return before
	case n.kind == variable:
		if t := w.variableType(n.text); t != nil && (shapeOf(t).HasDate || shapeOf(t).HasClock) {
			return kindOfTime(shapeOf(t).HasZone)
		}
	case n.template != nil:
		return kindOfTime(n.template.Shape().HasZone)
	case n.kind == method && n.text == "datetime":
		return anyTime
	case n.kind == method && readsTime:
		w.needsZone = true
		return kindOfTime(shape.HasZone)
	}
	return noTime
}
