package syntax

import (
	"unsafe"

	"github.com/freshetdb/freshet/internal/nesting"
)

// maxDepth bounds the height of a stored statement's tree. A client's may have a lower limit.
const maxDepth = nesting.Ceiling

// group measures the tree of what stands between one pair of brackets, or between CASE and END.
//
// A group is a flat list of items, parted by commas, AND, OR, WHEN and the like. An operator may
// add a level above everything else in its item, and a JOIN or a UNION above the whole list.
type group struct {
	isCase bool
	// betweens counts the BETWEENs whose AND is still to come, which parts nothing.
	betweens int
	// links counts the joins and set operations.
	links int
	// operators and inner are the current item's operators, and the height of its tallest group.
	operators, inner int
	// tallest is the height of the tallest finished item.
	tallest int
}

func (g *group) height() int { return g.links + max(g.tallest, g.operators+g.inner) }

func (g *group) endItem() {
	g.tallest, g.operators, g.inner = max(g.tallest, g.operators+g.inner), 0, 0
}

// groups is the stack of open groups. The statement itself is the first.
type groups []group

func (s groups) top() *group { return &s[len(s)-1] }

func (s *groups) close() {
	if len(*s) > 1 {
		height := s.top().height() + 1
		*s = (*s)[:len(*s)-1]
		s.top().inner = max(s.top().inner, height)
	}
}

// closeCases ends the groups opened by a `case` that was only a column's label.
func (s *groups) closeCases() {
	for s.top().isCase {
		s.close()
	}
}

// CheckDepth refuses a statement whose tree could be taller than a client's may be.
func (s *Source) CheckDepth() error { return s.checkDepth(nesting.Limit()) }

// ParseBytes estimates the memory that the statement's tree takes, in C and in Go together.
func (s *Source) ParseBytes() int {
	const bytesPerToken, copiesOfText = 400, 4
	return bytesPerToken*len(s.tokens) + copiesOfText*len(s.Text)
}

// TokenBytes is the memory that the statement holds beside its text.
func (s *Source) TokenBytes() int { return cap(s.tokens) * int(unsafe.Sizeof(token{})) }

func (s *Source) checkDepth(limit int) error {
	if len(s.Text) <= limit {
		return nil
	}
	open := make(groups, 1, 16)
	// After a dot or AS any word is a name, even "as", which then says nothing of the next.
	expectsName := false
	for i := range s.tokens {
		isKeyword := s.kind(i) == tokenWord && !expectsName
		expectsName = s.is(i, ".") || isKeyword && s.is(i, "as")
		switch {
		case s.kind(i) == tokenOperator:
			open.top().operators += max(1, len(s.text(i))-2)
		case s.kind(i) == tokenPunctuation:
			open.punctuation(s.text(i))
		case isKeyword:
			open.word(foldCase(s.text(i)))
		}
		if len(open)-1+open.top().height() > limit {
			return nesting.TooDeep("statement", limit).
				WithHint("Use flat lists (IN, VALUES, AND, OR) in place of long chains of operators.")
		}
	}
	return nil
}

func (s *groups) punctuation(symbol string) {
	switch symbol {
	case "(", "[":
		*s = append(*s, group{})
	case ")", "]":
		s.closeCases()
		s.close()
	case ",":
		s.closeCases()
		s.top().endItem()
	case "::":
		s.top().operators++
	}
}

func (s *groups) word(word string) {
	top := s.top()
	switch word {
	case "case":
		*s = append(*s, group{isCase: true})
	case "end":
		if top.isCase {
			s.close()
		}
	case "join", "union", "intersect", "except":
		s.closeCases()
		s.top().endItem()
		s.top().links++
	case "between":
		top.betweens++
		top.operators++
	case "and":
		if top.betweens > 0 {
			top.betweens--
		} else {
			top.endItem()
		}
	case "or", "when", "then", "else":
		top.endItem()
	case "not", "is", "isnull", "notnull", "in", "like", "ilike", "similar", "escape", "collate", "at", "operator":
		top.operators++
	}
}
