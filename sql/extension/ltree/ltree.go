// Package ltree is the extension ltree: paths of labels such as Top.Science.Physics, and two kinds of pattern for them.
//
// All three types are held and stored as their text forms. A pattern's is the standard one, and is parsed again for use.
package ltree

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// The types: a path, a pattern of the whole path, and a condition on its labels in any order.
var (
	Type      = declare("ltree", 4)
	Query     = declare("lquery", 6)
	TextQuery = declare("ltxtquery", 8)
)

// PostgreSQL's limits.
const (
	maxLabelLength = 1000
	maxLevels      = 65535
)

func declare(name string, number types.OID) *types.Type {
	return types.Declare(&types.Type{
		OID: types.FirstExtensionOID + number, Name: name, Extension: "ltree", Category: types.CategoryUser,
		Rep: types.RepText, Size: types.Varying,
	}, types.FirstExtensionOID+number+1)
}

func init() {
	path := codec(parsePath)
	path.Compare = func(a, b string) int { return strings.Compare(sortable(a), sortable(b)) }
	path.AppendKey = func(buf []byte, p string) []byte { return types.AppendTextKey(buf, sortable(p)) }
	types.Define(Type, path)
	types.Define(Query, codec(standardized(parseQuery)))
	types.Define(TextQuery, codec(standardized(parseTextQuery)))
	builtin.RegisterExtension(builtin.Extension{
		Name: "ltree", Version: "1.3", Trusted: true, Comment: "data type for hierarchical tree-like structures",
		Lacks: []string{"hash_ltree", "hash_ltree_extended"},
	}, builtin.Comparisons(Type), builtin.NamedComparisons("ltree_", Type), pathFunctions(), tests())
}

// sortable has a space between the labels, which unlike the dot comes before all their characters.
func sortable(path string) string { return strings.ReplaceAll(path, ".", " ") }

// codec has no order. Its binary form is a version and the text.
func codec(parse func(string) (string, error)) types.Codec[string] {
	const version = 1
	c := types.TextCodec()
	c.Compare, c.AppendKey = nil, nil
	c.Parse = func(_ types.Env, text string) (string, error) { return parse(text) }
	c.AppendBinary = func(_ types.Env, buf []byte, text string) []byte { return append(append(buf, version), text...) }
	c.ParseBinary = func(_ types.Env, data []byte) (string, error) {
		if len(data) == 0 || data[0] != version {
			return "", types.ErrBinaryFormat()
		}
		return parse(string(data[1:])) // which takes nothing that is not valid text
	}
	return c
}

// scanner reads any of the three text forms.
type scanner struct {
	of         *types.Type
	text, rest string
}

func (s *scanner) accept(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *scanner) problem() *pgerr.Error {
	if s.rest == "" {
		return pgerr.New(pgerr.SyntaxError, "%s syntax error", s.of).WithDetail("Unexpected end of input.")
	}
	return pgerr.New(pgerr.SyntaxError, "%s syntax error at character %d", s.of,
		utf8.RuneCountInString(s.text[:len(s.text)-len(s.rest)])+1)
}

func isInLabel(r rune) bool {
	return r == '_' || r == '-' || unicode.IsDigit(r) || collation.IsAlphabetic(r)
}

func (s *scanner) label() (string, error) {
	rest := strings.TrimLeftFunc(s.rest, isInLabel)
	label := s.rest[:len(s.rest)-len(rest)]
	switch s.rest = rest; {
	case label == "":
		return "", s.problem()
	case utf8.RuneCountInString(label) > maxLabelLength:
		return "", pgerr.New(pgerr.NameTooLong, "label string is too long").
			WithDetail("A label has at most %d characters.", maxLabelLength)
	}
	return label, nil
}

// levels reads the whole text as items with dots between.
func (s *scanner) levels(item func() error) error {
	if err := checkLevels(s.of, levelCount(s.text)); err != nil {
		return err
	}
	for more := true; more; more = s.accept(".") {
		if err := item(); err != nil {
			return err
		}
	}
	if s.rest != "" {
		return s.problem()
	}
	return nil
}

func checkLevels(t *types.Type, count int64) error {
	if count > maxLevels {
		return pgerr.New(pgerr.ProgramLimitExceeded, "number of %s levels (%d) exceeds the maximum allowed (%d)",
			t, count, maxLevels)
	}
	return nil
}

func parsePath(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	s := scanner{Type, text, text}
	return text, s.levels(func() error {
		_, err := s.label()
		return err
	})
}

func levelCount(path string) int64 {
	if path == "" {
		return 0
	}
	return int64(strings.Count(path, ".") + 1)
}

func labelsOf(path string) []string {
	return slices.Collect(strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }))
}
