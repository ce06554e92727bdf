package syntax

import (
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/freshetdb/freshet/internal/nesting"
)

// FuzzDepth looks for a way of nesting that the bound does not count, and that at length would
// overflow the stack of PostgreSQL's parser.
func FuzzDepth(f *testing.F) {
	for _, seed := range [][4]string{
		{"SELECT ", "", "1", " + 1"}, {"SELECT ", "(", "1", ")"}, {"SELECT ", "", "a", " OR b AND c"},
		{"SELECT ", "", "a", "[1]"},
		{"SELECT ", "", "a", " IS NULL"}, {"SELECT ", "", "a", " AT LOCAL"}, {"SELECT ", "", "a", ` COLLATE "C"`},
		{"SELECT ", "- ", "a", ""},
		{"SELECT FROM t", "", "", " CROSS JOIN u"}, {"", "", "TABLE t", " UNION TABLE t"},
		{"SELECT ", "", "a", " = ANY (b)"},
		{"SELECT ", "", "a", "::t. not"}, {"SELECT ", "", "1.", " IS NULL IS JSON"},
		{"SELECT ", "", "a", " BETWEEN 1 AND 2 IS NULL"},
		{"SELECT ", "CASE WHEN a THEN ", "1", " END"}, {
			"SELECT 1 AS as", "", "", " UNION SELECT 1 AS as",
		}, {"SELECT t.as", "", "", " IS NULL OR t.as"},
		{"SELECT t.as", "", "", " UNION SELECT t.as"}, {"SELECT 1 case", "", "", " UNION SELECT 1 case"},
		{"SELECT 1", "", "", " UNION SELECT 1 end"},
		{"SELECT FROM t", "", "", " JOIN u ON t.as"}, {"SELECT 1 case", "", "", " UNION SELECT 1 case, 2 end"},
		{"SELECT 1", "", "", ", 2 case UNION SELECT 1"},
	} {
		f.Add(seed[0], seed[1], seed[2], seed[3])
	}
	nesting.SetLimit(nesting.Floor)
	f.Cleanup(func() { nesting.SetLimit(nesting.Ceiling) })
	f.Fuzz(func(t *testing.T, head, before, middle, after string) {
		const repeats = 5 * nesting.Floor
		text := head + strings.Repeat(before, repeats) + middle + strings.Repeat(after, repeats)
		if len(text) > 1<<15 || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return
		}
		sources, _ := Split(text)
		for _, source := range sources[:min(len(sources), 1)] {
			parsed, err := source.Parse(nil)
			if err != nil {
				continue
			}
			if standard, ok := parsed.Statement.(*Standard); ok && height(standard.Node.ProtoReflect()) >= repeats {
				t.Errorf("%q, %q, %q, %q nests without bound", head, before, middle, after)
			}
		}
	})
}

func height(message protoreflect.Message) (tallest int) {
	for field, value := range message.Range {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				tallest = max(tallest, height(value.List().Get(i).Message()))
			}
		default:
			tallest = max(tallest, height(value.Message()))
		}
	}
	return tallest + 1
}
