package syntax

import "strings"

// clauseIndents are the words that start a line in a view's definition, with PostgreSQL's indents.
var clauseIndents = map[string]int{
	"FROM": 3, "WHERE": 2, "GROUP": 2, "HAVING": 1, "WINDOW": 2, "ORDER": 2, "LIMIT": 1, "OFFSET": 1, "FETCH": 1,
	"UNION": 0, "INTERSECT": 0, "EXCEPT": 0, "JOIN": 5, "LEFT": 5, "RIGHT": 5, "FULL": 5, "CROSS": 5, "NATURAL": 5,
}

const (
	targetIndent   = 4
	subqueryIndent = 8
	// deepestIndent keeps the text from growing with the square of its nesting.
	deepestIndent = 10 * subqueryIndent
)

// bracket is the text within one pair of parentheses or square brackets.
type bracket struct {
	indent             int
	isQuery, inTargets bool
}

// LayOut breaks the output of [DeparseQuery] into lines, one for each clause, join and target, much
// as PostgreSQL shows a view. It changes only white space. The deparser writes keywords in upper
// case and quotes any such name, so the two cannot be confused.
func LayOut(sql string) string {
	var out strings.Builder
	open, previous, gap := []bracket{{}}, "", " "
	for at := 0; at < len(sql); {
		_, end := scanToken(sql, at)
		word := sql[at:end]
		if indent, breaks := open[len(open)-1].lineBefore(word, previous); breaks {
			gap = "\n" + strings.Repeat(" ", min(indent, deepestIndent))
		}
		out.WriteString(gap + word)
		at = skipBlank(sql, end)
		previous, gap = word, sql[end:at]
		switch inner := open[len(open)-1]; {
		case word == "(" || word == "[":
			if strings.HasPrefix(sql[at:], "SELECT ") || strings.HasPrefix(sql[at:], "WITH ") {
				inner.indent += subqueryIndent
			}
			open = append(open, bracket{indent: inner.indent})
		case (word == ")" || word == "]") && len(open) > 1:
			open = open[:len(open)-1]
		}
	}
	return out.String()
}

// lineBefore notes a word of the bracket, and says whether it starts a line.
func (b *bracket) lineBefore(word, previous string) (indent int, breaks bool) {
	clause, isClause := clauseIndents[word]
	_, followsClause := clauseIndents[previous]
	switch {
	case word == "SELECT":
		b.isQuery, b.inTargets = true, true
		return b.indent + 1, previous != "" && previous != "("
	case previous == "," && b.inTargets:
		return b.indent + targetIndent, true
	case !b.isQuery || !isClause || followsClause || previous == "DISTINCT" || previous == "WITHIN" ||
		previous == "ROWS":
		return 0, false
	}
	b.inTargets = false
	return b.indent + clause, true
}
