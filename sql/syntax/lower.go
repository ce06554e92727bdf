package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Variable is the value of a session variable.
type Variable struct {
	// Type is the type's name as SQL spells it, and Text the value's text form.
	Type, Text string
	Null       bool
}

// Variables holds a session's variables by their names, which are in lower case.
type Variables map[string]Variable

// literal writes the variable as a constant. A bare one has no cast where its type needs none.
func (v Variable) literal(bare bool) string {
	if v.Null {
		return "CAST(NULL AS " + v.Type + ")"
	}
	if bare && v.Type == "text" {
		return QuoteLiteral(v.Text)
	}
	digits := strings.TrimPrefix(v.Text, "-")
	if bare && digits != "" && numberClass(digits) != classNone &&
		slices.Contains([]string{"smallint", "integer", "bigint", "numeric"}, v.Type) {
		return v.Text
	}
	return "CAST(" + QuoteLiteral(v.Text) + " AS " + v.Type + ")"
}

// edit replaces a span of the client's text.
type edit struct {
	start, end  int
	replacement string
}

// lowerer collects the edits that turn a statement's additions into PostgreSQL's SQL.
type lowerer struct {
	*Source
	variables Variables
	bare      bool
	edits     []edit
}

// lower returns the statement's edits in the order of the text. No two overlap.
func (s *Source) lower(variables Variables, bare bool) ([]edit, error) {
	l := lowerer{Source: s, variables: variables, bare: bare}
	for i := 0; i < len(s.tokens); i++ {
		var err error
		switch {
		case s.kind(i) == tokenVariable:
			err = l.lowerVariable(i)
		case s.kind(i) != tokenWord:
		case s.is(i, "identifier") && s.is(i+1, "(") && s.is(i+3, ")"):
			i, err = l.lowerIdentifier(i)
		case s.is(i, "left") && s.isAny(i+1, "semi", "anti") && s.is(i+2, "join") && s.isKeywordPlace(i):
			err = l.lowerJoin(i)
		case s.is(i, "changes") && s.are(i+1, "(", "information", "=>") && s.are(i+5, ")", "at", "("):
			err = l.lowerChanges(i)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(l.edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	for i := 1; i < len(l.edits); i++ {
		if l.edits[i].start < l.edits[i-1].end {
			return nil, pgerr.New(pgerr.SyntaxError, "syntax error").At(int32(l.edits[i].start))
		}
	}
	return l.edits, nil
}

// replace puts text in place of the tokens from first to last. The spaces keep it from joining
// its neighbours into one token.
func (l *lowerer) replace(first, last int, text string) {
	l.edits = append(l.edits, edit{l.start(first), l.end(last), " " + text + " "})
}

func (l *lowerer) insertAfter(i int, text string) {
	l.edits = append(l.edits, edit{l.end(i), l.end(i), " " + text + " "})
}

func (l *lowerer) variable(i int) (Variable, error) {
	name := truncateName(foldCase(l.text(i)[1:]))
	value, ok := l.variables[name]
	if !ok {
		return value, pgerr.New(pgerr.UndefinedObject, `session variable "$%s" does not exist`, name).
			WithHint("Give it a value with SET %s = ….", QuoteName(name)).At(int32(l.start(i)))
	}
	return value, nil
}

func (l *lowerer) lowerVariable(i int) error {
	value, err := l.variable(i)
	l.replace(i, i, value.literal(l.bare))
	return err
}

// lowerIdentifier lowers `IDENTIFIER ( text )` and returns the last token that it dealt with.
func (l *lowerer) lowerIdentifier(i int) (int, error) {
	text, isString := l.stringValue(i + 2)
	if l.kind(i+2) == tokenVariable {
		value, err := l.variable(i + 2)
		if err != nil {
			return i, err
		}
		text = value.Text
	} else if !isString {
		return i, nil // a table named identifier, say, and its one column
	}
	parts, err := ParseName(text)
	if err != nil {
		return i, pgerr.New(pgerr.InvalidName, "IDENTIFIER needs the name of an object, and %s is not one",
			QuoteLiteral(text)).
			At(int32(l.start(i + 2)))
	}
	for n, part := range parts {
		parts[n] = alwaysQuote(part)
	}
	l.replace(i, i+3, strings.Join(parts, "."))
	return i + 3, nil
}

// lowerJoin lowers `LEFT {SEMI | ANTI} JOIN`, whose first word is token i.
func (l *lowerer) lowerJoin(i int) error {
	if l.is(i-1, "natural") {
		return pgerr.Unsupported("NATURAL with a semi or anti join").At(int32(l.start(i - 1)))
	}
	marker := either(l.is(i+1, "semi"), semiMarker, antiMarker)
	l.replace(i+1, i+1, "")
	switch condition := l.joinCondition(i + 3); {
	case l.is(condition, "on"):
		l.insertAfter(condition, alwaysQuote(marker)+" OR")
	case l.are(condition, "using", "("):
		l.insertAfter(l.next(condition+1)-1, "AS "+alwaysQuote(fmt.Sprint(marker, "$", i)))
	default:
		return l.syntaxErrorAt(condition)
	}
	return nil
}

// joinCondition finds the ON or USING of the join whose right side starts at token i, passing
// those of the joins nested in that side.
func (l *lowerer) joinCondition(i int) int {
	for nested := 0; i < len(l.tokens) && !l.isAny(i, ")", ","); i = l.next(i) {
		switch {
		case !l.isKeywordPlace(i):
		case l.is(i, "join"):
			nested++
		case l.isAny(i, "on", "using") && nested == 0:
			return i
		case l.isAny(i, "on", "using", "cross", "natural"):
			nested--
		}
	}
	return i
}

// lowerChanges lowers the CHANGES clause whose first word is token i.
func (l *lowerer) lowerChanges(i int) error {
	const informationAt, boundAt = 4, 6
	if !l.isAny(i+informationAt, "default", "append_only") {
		return l.syntaxErrorAt(i + informationAt).WithHint("INFORMATION is DEFAULT or APPEND_ONLY.")
	}
	after, err := l.lowerBound(i + boundAt)
	if err == nil && l.are(after, "end", "(") {
		after, err = l.lowerBound(after)
	}
	if err != nil {
		return err
	}
	l.insertAfter(after-1, ")")
	// TABLESAMPLE follows the alias, so the alias moves to the front.
	alias := ""
	if last := l.aliasEnd(after); last >= after {
		alias = l.Text[l.start(after):l.end(last)]
		l.replace(after, last, "")
	}
	l.replace(i, i+boundAt-1,
		fmt.Sprintf("%s TABLESAMPLE %s ('%s'", alias, alwaysQuote(changesMarker), l.name(i+informationAt)))
	return nil
}

// lowerBound lowers `{AT | END} ( kind => value )` and returns the token after it.
func (l *lowerer) lowerBound(i int) (int, error) {
	if !l.isAny(i+2, string(BoundTimestamp), string(BoundOffset), string(BoundPosition)) || !l.is(i+3, "=>") {
		return i, l.syntaxErrorAt(i + 2).WithHint("Give TIMESTAMP => t, OFFSET => -seconds or POSITION => p.")
	}
	l.replace(i, i+3, fmt.Sprintf(", '%s', (", l.name(i+2)))
	return l.next(i + 1), nil
}

// aliasEnd returns the last token of the table alias at token i, or i-1 if there is none.
func (l *lowerer) aliasEnd(i int) int {
	name := i
	if l.is(i, "as") {
		name++
	}
	switch {
	case !l.isName(name):
		return i - 1
	case l.is(name+1, "("):
		return l.next(name+1) - 1
	}
	return name
}

// applyEdits returns the lowered text.
func applyEdits(text string, edits []edit) string {
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(text[done:e.start])
		out.WriteString(e.replacement)
		done = e.end
	}
	out.WriteString(text[done:])
	return out.String()
}

// unlower maps an offset in the lowered text to the client's. What an edit wrote maps to where the
// edit begins.
func unlower(offset int, edits []edit) int {
	for _, e := range edits {
		if offset < e.start {
			break
		}
		if offset < e.start+len(e.replacement) {
			return e.start
		}
		offset -= len(e.replacement) - (e.end - e.start)
	}
	return offset
}
