package syntax

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
)

var testVariables = Variables{
	"n":    {Type: "integer", Text: "-5"},
	"name": {Type: "text", Text: `db."Odd; name".t`},
	"evil": {Type: "text", Text: `'; DROP TABLE t; --\`},
	"none": {Type: "date", Null: true},
}

// TestScripts runs testdata. Each line of a "parse" or "mask" block is one text.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
			var out strings.Builder
			for line := range strings.SplitSeq(d.Input, "\n") {
				if d.Cmd == "mask" {
					fmt.Fprintln(&out, Mask(line))
				} else {
					fmt.Fprintln(&out, describeParse(line))
				}
			}
			return out.String()
		})
	})
}

func parseOne(text string) (*Parsed, error) {
	sources, err := Split(text)
	if err != nil {
		return nil, err
	}
	return sources[0].Parse(testVariables)
}

func describeParse(text string) string {
	parsed, err := parseOne(text)
	if err != nil {
		failure := pgerr.From(err)
		return fmt.Sprintf("ERROR %s at %d: %s", failure.Code, failure.Position, failure.Message)
	}
	return parsed.Statement.Command() + ": " + describe(reflect.ValueOf(parsed.Statement))
}

// describe prints the fields of a tree that are not zero, and PostgreSQL's nodes as SQL.
func describe(v reflect.Value) string {
	switch x := v.Interface().(type) {
	case *Standard:
		sql, _ := DeparseQuery(x.Node)
		return sql
	case *Subscribe:
		sql, _ := DeparseQuery(x.Outline())
		return sql + " " + describe(reflect.ValueOf(x.Options))
	case Fragment:
		return "«" + x.SQL + "»"
	case *pg_query.RangeVar:
		return strings.TrimLeft(x.Catalogname+"."+x.Schemaname+"."+x.Relname, ".")
	case *pg_query.RoleSpec:
		return x.Rolename + "/" + x.Roletype.String()
	case *pg_query.Node:
		return x.GetColumnDef().GetColname()
	case Option:
		return x.Key + "=" + x.Value
	case error:
		return x.Error()
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return describe(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, describe(v.Index(i)))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if !value.IsZero() {
				parts = append(parts, field.Name+":"+describe(value))
			}
		}
	default:
		return fmt.Sprint(v.Interface())
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// storedFromItem parses a query, stores it as text as a view would, and returns its first FROM item.
func storedFromItem(t *testing.T, query string) *pg_query.Node {
	t.Helper()
	parsed, err := parseOne(query)
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := DeparseQuery(parsed.Statement.(*Standard).Node)
	node, err := ParseQuery(stored)
	if err != nil {
		t.Fatalf("%s: %v", stored, err)
	}
	return node.GetSelectStmt().FromClause[0]
}

func TestJoinFlavorSurvivesStorage(t *testing.T) {
	for _, c := range []struct {
		join   string
		flavor Flavor
		on     string
	}{
		{"LEFT SEMI JOIN b ON x = y", Semi, "x = y"},
		{"LEFT ANTI JOIN b ON x OR y AND z", Anti, "x OR (y AND z)"},
		{"LEFT SEMI JOIN b JOIN c ON p CROSS JOIN d ON q WHERE r", Semi, "q"},
		{"LEFT ANTI JOIN b USING (k)", Anti, ""},
		{"LEFT JOIN b ON x OR y", Plain, "x OR y"},
		{"semi JOIN b ON x", Plain, "x"},
	} {
		flavor, on := JoinFlavor(storedFromItem(t, "SELECT * FROM a "+c.join).GetJoinExpr())
		var text string
		if on != nil {
			text, _ = DeparseExpr(on)
		}
		if flavor != c.flavor || text != c.on {
			t.Errorf("%s: flavor %d on %q", c.join, flavor, text)
		}
	}
}

func TestChangesSurvivesStorage(t *testing.T) {
	clause, ok := Changes(storedFromItem(t,
		"SELECT * FROM s.t CHANGES (INFORMATION => APPEND_ONLY) AT (OFFSET => $n) END (POSITION => (1 + 2)) AS c (x) WHERE true"))
	if !ok || !clause.AppendOnly || clause.Table.Relname != "t" || clause.Table.Alias.Aliasname != "c" {
		t.Fatalf("got %+v", clause)
	}
	at, _ := DeparseExpr(clause.At.Value)
	end, _ := DeparseExpr(clause.End.Value)
	if got := fmt.Sprint(clause.At.Kind, " ", at, " ", clause.End.Kind, " ",
		end); got != "offset '-5'::int position 1 + 2" {
		t.Error(got)
	}
	if _, ok := Changes(storedFromItem(t, "SELECT * FROM t TABLESAMPLE system (1)")); ok {
		t.Error("TABLESAMPLE was taken for CHANGES")
	}
}

func TestLocationsMapBackToTheClient(t *testing.T) {
	const text = "SELECT $evil, IDENTIFIER($name), target"
	parsed, err := parseOne(text)
	if err != nil {
		t.Fatal(err)
	}
	for i, word := range []string{"$evil", "IDENTIFIER", "target"} {
		location := parsed.Statement.(*Standard).Node.GetSelectStmt().TargetList[i].GetResTarget().Location
		if got := parsed.ClientOffset(int(location)); got != strings.Index(text, word) {
			t.Errorf("%s is located at %d", word, got)
		}
	}
}

func TestNamesRoundTrip(t *testing.T) {
	for name, quoted := range map[string]string{
		"plain_1": "plain_1", "abort": "abort", "user": `"user"`, "time": `"time"`, "Mixed": `"Mixed"`,
		`a"b.c`: `"a""b.c"`, "1a": `"1a"`, "é": `"é"`,
	} {
		parts, err := ParseName(" S . " + QuoteName(name))
		if QuoteName(name) != quoted || err != nil || !reflect.DeepEqual(parts, []string{"s", name}) {
			t.Errorf("%s is quoted as %s and read as %q, %v", name, QuoteName(name), parts, err)
		}
	}
	for _, text := range []string{"", "a.", ".a", "a b", `"a`, `""`} {
		if _, err := ParseName(text); !pgerr.Is(err, pgerr.InvalidName) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestKeywordsAreTheGrammars(t *testing.T) {
	kinds := map[KeywordCategory]pg_query.KeywordKind{
		Unreserved: pg_query.KeywordKind_UNRESERVED_KEYWORD, ColumnName: pg_query.KeywordKind_COL_NAME_KEYWORD,
		TypeFunctionName: pg_query.KeywordKind_TYPE_FUNC_NAME_KEYWORD, Reserved: pg_query.KeywordKind_RESERVED_KEYWORD,
	}
	for _, keyword := range Keywords() {
		if scan, err := pg_query.Scan(keyword.Word); err != nil ||
			scan.Tokens[0].KeywordKind != kinds[keyword.Category] {
			t.Errorf("%s: %v, %v", keyword.Word, scan, err)
		}
	}
}
