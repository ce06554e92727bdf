package plan

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// Barrier yields the rows of Input, and keeps those that Input has left out from whatever stands above it. Nothing
// that can fail, or have an effect, may be moved beneath it: see [Leakproof].
type Barrier struct{ Input Node }

// Output implements Node.
func (n *Barrier) Output() []*Column { return n.Input.Output() }

// Leakproof reports whether an expression can tell of a row in no way but by its value.
func Leakproof(e Expr) bool {
	return !Contains(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Column, *Const, *Param, *Logic, *Not, *Test:
			return false
		case *Cast:
			return Unwrap(e) == Expr(e)
		case *Call:
			return len(e.Args) == 0 || !comparesQuietly(e.Func, e.Args[0].Type())
		case *Quantified:
			return !comparesQuietly(e.Op, e.Left.Type())
		}
		return true
	})
}

// comparesQuietly leaves out rows and arrays, whose parts may turn out to have no order.
func comparesQuietly(f *builtin.Function, t *types.Type) bool {
	return f.Comparison != 0 && t.Elem == nil && t.Rep != types.RepRecord
}

// RowCheck is a condition, over its Target's Row, that must be true of each row to which a verb is applied.
type RowCheck struct {
	Verb      Verb
	Moment    CheckMoment
	Condition Expr
	// Message is that of the error.
	Message string
}

// CheckMoment says which version of a row a RowCheck judges.
type CheckMoment uint8

// The moments. The last is for a view's CHECK OPTION, and the others are for policies.
const (
	OnMet      CheckMoment = iota // the row that ON CONFLICT has met, before its WHERE sees it
	OnExisting                    // the row that is about to be changed
	OnProposed                    // the new row after BEFORE triggers, ahead of the table's constraints
	OnWritten
)
