package syntax

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
)

var seeds = []string{
	`SELECT a=-1, a<=>-b, a*/*c*/b, 1.e+5, .5, 1..2, 0x1F, 1_000, a::int, $1, $t$ ; $$ $t$ -- ;`,
	"SELECT 'a''b', E'\\'', 'x'\n -- c\n'y', U&'d', U&\"e\", B'01', \"q\"\"r\", /* /* */ ; */ é$1",
	`SELECT $n, IDENTIFIER($name) FROM a LEFT SEMI JOIN b ON c LEFT ANTI JOIN d USING (k)`,
	`SELECT * FROM t CHANGES (INFORMATION => DEFAULT) AT (OFFSET => $n) END (POSITION => 1) x (a)`,
	`CREATE OR REPLACE STREAM s ON QUERY (SELECT 1) REFRESH EVERY 1.5 HOURS STARTING AT 'x' WHERE a WITH OPTIONS (WAIT TIMEOUT = -1)`,
	"CREATE EXTERNAL TABLE `e` (`a;b` int(11)) ENGINE DATASTREAM WITH (\"apikey\" = 'k')",
	`CREATE REPLICATED TABLE t (a int, SHARD KEY (a)) CHANGE_TRACKING = TRUE; SET x = (1; GRANT APPLICATION ROLE a.b TO ROLE c`,
	`CREATE CREDENTIAL c TYPE = 'rest', SECRET = 'unterminated`,
	`SELECT $$$$$6H$, $1e'\';', $2_000, $x'1'`,
}

// FuzzTokens holds the lexer against PostgreSQL's: wherever ours cuts, that one must too.
func FuzzTokens(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		theirs, err := pg_query.Scan(text)
		if err != nil || strings.ContainsAny(text, "\x00`") {
			return
		}
		sources, _ := Split(text)
		for _, source := range sources {
			for i := range source.tokens {
				if source.kind(i) == tokenVariable {
					return // The grammar never sees one, and would read $x'1' as a string of bits.
				}
				start := int32(source.Offset + source.start(i))
				if !slices.ContainsFunc(theirs.Tokens,
					func(token *pg_query.ScanToken) bool { return token.Start == start }) {
					t.Fatalf("PostgreSQL starts no token at %d, %q", start, source.text(i))
				}
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return
		}
		Mask(text)
		sources, _ := Split(text)
		for _, source := range sources {
			parsed, err := source.Parse(testVariables)
			if err != nil && pgerr.From(err).Code == pgerr.InternalError ||
				err == nil && parsed.Statement.Command() == "" {
				t.Fatalf("%q: %v", source.Text, err)
			}
		}
	})
}

func TestSplit(t *testing.T) {
	sources, _ := Split("; /* ; */ SELECT ';', $$;$$ -- ;\n;; CREATE RULE r AS ON INSERT TO t DO (a; b) ; x")
	var got []string
	for _, source := range sources {
		got = append(got, source.Text)
	}
	if want := []string{"SELECT ';', $$;$$", "CREATE RULE r AS ON INSERT TO t DO (a; b)", "x"}; !slices.Equal(got,
		want) {
		t.Errorf("got %q", got)
	}
}

func TestDepthIsBounded(t *testing.T) {
	// Each text is head, then before and after repeated on either side of "1".
	for _, c := range [][3]string{
		{"SELECT ", "(", ")"},
		{"SELECT ", "", " + 1"},
		{"SELECT ", "+", ""},
		{"SELECT ", "NOT ", ""},
		{"SELECT ", "", "::int"},
		{"SELECT ", "", " IS NULL"},
		{"SELECT ", "", " BETWEEN 1 AND 2 ISNULL"},
		{"SELECT ", "", " + t.or"},
		{"SELECT ", "", " AT TIME ZONE 'x'"},
		{"SELECT ", "(SELECT ", ")"},
		{"SELECT ", "ARRAY[", "]"},
		{"SELECT ", "CASE WHEN a THEN ", " END"},
		{"SELECT ", "", " UNION SELECT 1, 2"},
		{"SELECT FROM t", "", " JOIN u ON a AND b"},
	} {
		build := func(n int) string { return c[0] + strings.Repeat(c[1], n) + "1" + strings.Repeat(c[2], n) }
		if _, err := parseOne(build(maxDepth/2 - 5)); err != nil {
			t.Errorf("%q within the bound: %v", c, err)
		}
		if _, err := parseOne(build(maxDepth + 5)); !pgerr.Is(err, pgerr.StatementTooComplex) {
			t.Errorf("%q past the bound: %v", c, err)
		}
	}
	chain := strings.Repeat(" + 1", 100)
	if _, err := parseOne("SELECT " + strings.Repeat("(", 100) + "1" + strings.Repeat(chain+")", 100)); !pgerr.Is(err,
		pgerr.StatementTooComplex) {
		t.Errorf("short chains that stack up: %v", err)
	}
	for _, list := range [][3]string{
		{"SELECT 1 IN (0", ", -1", ")"}, {"SELECT a", " OR NOT a = 1 AND b", ""},
		{"SELECT CASE", " WHEN a = 1 THEN -1", " END"},
	} {
		if _, err := parseOne(list[0] + strings.Repeat(list[1], 2*maxDepth) + list[2]); err != nil {
			t.Errorf("%q is flat: %v", list, err)
		}
	}
}

func TestShape(t *testing.T) {
	shape := func(text string) (string, []Literal) {
		sources, _ := Split(text)
		key, literals := sources[0].Shape(nil, nil)
		return string(key), literals
	}
	base, literals := shape("SELECT -7, 'it''s', 1.5")
	if want := []Literal{{"7", 8, 7}, {"'it''s'", 11, -1}, {"1.5", 20, -1}}; !slices.Equal(literals, want) ||
		literals[1].Value() != "it's" {
		t.Errorf("got %v", literals)
	}
	for text, same := range map[string]bool{
		"SELECT /* c */ - 12,'',.1":      true,
		"SELECT -3000000000, 'a', 1.5":   false,
		"SELECT -2147483648, 'a', 1.5":   false,
		"SELECT -7, E'a', 1.5":           false,
		"SELECT -7, 'a', 2":              false,
		"SELECT -7, 'a'\n'b', 1.5":       false,
		"SELECT -7, 'a', 1.5 AS \"1.5\"": false,
	} {
		if key, _ := shape(text); (key == base) != same {
			t.Errorf("%q has the shape %q", text, key)
		}
	}
}
