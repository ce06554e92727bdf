package jsonb

import (
	"strings"
	"sync"
	"sync/atomic"
)

// Reopen is the document of a text that [Value.Append] has printed for jsonb. An array or an object stays that text
// until its members are asked for: most queries only want a field or two, which are found without building the rest.
func Reopen(text string) *Value {
	kind := printedKind(text)
	if kind < Array {
		return mustLoad(text)
	}
	both := new(struct {
		Value
		unread
	})
	nodes := strings.Count(text, ",") + strings.Count(text, "{") + strings.Count(text, "[")
	both.kind, both.source, both.Value.unread, both.memberBytes = kind, text, &both.unread, len(text)+nodes*nodeBytes
	return &both.Value
}

// unread has the tree of a reopened document, once that has been needed.
type unread struct {
	once     sync.Once
	tree     *Value
	searches atomic.Int64
}

// maxSearches is how many fields are looked for in a text before its tree is worth building.
const maxSearches = 8

// searchable reports whether to look for one more field in the text, and not in the tree.
func (v *Value) searchable() bool {
	return v.unread != nil && v.kind == Object && v.unread.searches.Add(1) <= maxSearches
}

// FieldText is the Text and the kind of a member, which is Null too if it is missing. It seldom allocates.
func (v *Value) FieldText(key string) (string, Kind) {
	if !v.searchable() {
		if field := v.tree().Field(key); field != nil {
			return field.Text(), field.kind
		}
		return "", Null
	}
	text := printedField(v.source, key)
	if kind := printedKind(text); kind != String {
		return text, kind
	}
	return printedString(text), String
}

func printedKind(text string) Kind {
	if text == "" {
		return Null
	}
	switch text[0] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case 'n':
		return Null
	}
	return Number
}

func printedString(quoted string) string {
	if strings.Contains(quoted, `\`) {
		return mustLoad(quoted).text
	}
	return quoted[1 : len(quoted)-1]
}

// tree is v with its members and depth.
func (v *Value) tree() *Value {
	if v.unread == nil {
		return v
	}
	v.unread.once.Do(func() { v.unread.tree = mustLoad(v.source) })
	return v.unread.tree
}

func mustLoad(text string) *Value {
	v, err := Load(text)
	if err != nil {
		panic(err)
	}
	return v
}

// printedField finds a member in the printed form of an object, or gives nothing.
func printedField(object, key string) string {
	for at := len("{"); object[at] != '}'; {
		keyEnd := printedEnd(object, at)
		start := keyEnd + len(": ")
		end := printedEnd(object, start)
		if quoted := object[at:keyEnd]; len(quoted) >= len(key)+len(`""`) && printedString(quoted) == key {
			return object[start:end]
		}
		at = end
		if object[at] == ',' {
			at += len(", ")
		}
	}
	return ""
}

// printedEnd is the offset just past the member or key that starts at an offset in a printed container.
func printedEnd(text string, at int) int {
	for depth := 0; ; at++ {
		switch text[at] {
		case '"':
			for at++; text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth < 0 {
				return at
			}
		case ',', ':':
			if depth == 0 {
				return at
			}
		}
	}
}
