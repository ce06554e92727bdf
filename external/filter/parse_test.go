package filter

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestParseReadsThePushableForms(t *testing.T) {
	for text, want := range map[string]string{
		"(`a` > 1) AND ((`s` = 'o''brien') OR (`s` IS NULL)) AND (`d` BETWEEN '2021-01-02' AND '2021-02-01')": "((`a` > 1) AND ((`s` = 'o''brien') OR (`s` IS NULL)) AND (`d` BETWEEN '2021-01-02' AND '2021-02-01'))",
		"a not in (-1, 2.50, null, -9223372036854775808)":                                                     "(NOT (`a` IN (-1, 2.50, NULL, -9223372036854775808)))",
		"`x``y` != 1e20 or b = TRUE":                                                                          "((`x``y` <> 1e+20) OR (`b` = true))",
		`not s like "a%" and s is not null`:                                                                   "((NOT (`s` LIKE 'a%')) AND (`s` IS NOT NULL))",
	} {
		expr, err := Parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got, ok := Text(expr, time.UTC); got != want || !ok {
			t.Errorf("%s became %s", text, got)
		}
	}
	if _, err := Parse(strings.Repeat("a = 1 OR ", 10_000) + "a = 2"); err != nil {
		t.Errorf("a long flat chain: %v", err)
	}
}

func TestParseRefusesAllElse(t *testing.T) {
	for _, text := range []string{
		"a = 1 UNION SELECT 1", "a = 1 LIMIT 1", "a = 1; DROP TABLE t", "a = 1, b = 2", "1) OR (1", "a = 1 ORDER BY a",
		"sleep(1)", "a IN (SELECT 1)", "a = @v", "a = ?", "t.a = 1", "a + 1 = 2", "a = -'x'", "a REGEXP 'b'",
		"a = x'00'",
		"a = 1 /*! UNION SELECT 1 */", "a LIKE 'b' ESCAPE '!'", `a = '\0'`, "a = " + strings.Repeat("9", 90),
		strings.Repeat("NOT ", maxDepth+1) + "a", strings.Repeat(" ", MaxTextBytes) + "a",
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%.80s was accepted", text)
		}
	}
}

// Whatever is accepted is written as text that reads back the same.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"(`a` IN (1, 'b')) AND NOT (c BETWEEN -1.5 AND 2e3)", "a LIKE 'x%' OR b IS NULL", "((true))",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		expr, err := Parse(text)
		if err != nil || expr == nil {
			return
		}
		_, _ = Compile(expr, nil, nil) // It may refuse, but not panic.
		written, ok := Text(expr, time.UTC)
		if !ok {
			return
		}
		again, err := Parse(written)
		if err != nil {
			t.Fatalf("%q became %q: %v", text, written, err)
		}
		if got, want := ColumnNames(again), ColumnNames(expr); !slices.Equal(got, want) {
			t.Fatalf("%q became %q, with the columns %q", text, written, got)
		}
	})
}
