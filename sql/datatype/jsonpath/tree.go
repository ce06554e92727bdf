package jsonpath

import (
	"math"

	"github.com/freshetdb/freshet/sql/builtin/regex"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// Path is a parsed path.
type Path struct {
	head *node
	// strict makes an error of a document that lacks the structure which the path expects, and unwraps no arrays.
	strict bool
	// ReadsTimes says that the path has a method such as .datetime().
	ReadsTimes bool
	// bytes estimates the tree's memory.
	bytes int
}

// node is one step of a path. Each item that it gives goes on to next, and those of the last step are the result.
type node struct {
	kind kind
	// text is a key, or the name of a variable, a method or an operator.
	text string
	// value is a literal's.
	value *jsonb.Value
	// operands are an operator's, a filter's condition, or a method's arguments. Subscripts are pairs of a first and
	// a last index, and the last is nil for a single element.
	operands []*node
	// levels are the least and the greatest depth of .**
	levels [2]int64
	// flags and pattern are those of like_regex, and template is that of .datetime().
	flags    string
	pattern  *regex.Regex
	template *calendar.Template

	next *node
	// end is the last step of the chain that starts here, and height the depth of the whole chain. They are the
	// parser's, and are kept up only in a chain's first step.
	end    *node
	height int
}

type kind uint8

const (
	literal kind = iota
	root
	current
	lastIndex
	variable
	arithmetic
	sign

	member
	anyMember
	anyElement
	subscripts
	descendants
	filter
	method

	// The rest are predicates.
	and
	or
	not
	comparison
	startsWith
	likeRegex
	exists
	isUnknown
)

// lastLevel is the depth that the word last stands for in .**
const lastLevel = math.MaxUint32

// isPredicate is false once a step follows, since that makes an ordinary item of the truth.
func (n *node) isPredicate() bool { return n.kind >= and && n.next == nil }

// The ranks of the operators, from the loosest.
const (
	byOr = iota + 1
	byAnd
	byComparison
	bySum
	byProduct
	bySign
	byNothing
)

var infixRanks = map[string]int{
	"||": byOr, "&&": byAnd, "+": bySum, "-": bySum, "*": byProduct, "/": byProduct, "%": byProduct,
	"==": byComparison, "!=": byComparison, "<": byComparison, "<=": byComparison, ">": byComparison,
	">=": byComparison,
}

func (n *node) rank() int {
	switch n.kind {
	case and, or, comparison, arithmetic:
		return infixRanks[n.text]
	case startsWith:
		return byComparison
	case sign:
		return bySign
	}
	return byNothing
}
