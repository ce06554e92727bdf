package sqlgen

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// kind is a type's name.
type kind string

// tame has few values for each type, so that rows often match, and sums of them are exact.
var tame = map[kind][]string{
	"int4":      {"0", "1", "2", "3", "4", "5", "-1", "7", "100"},
	"int8":      {"0", "1", "2", "3", "-1", "4294967297", "-4294967296"},
	"int2":      {"0", "1", "2", "-3"},
	"numeric":   {"0", "1", "1.0", "1.50", "2", "-2.25", "3", "100000000000000000000.5", "NaN"},
	"float8":    {"0", "-0", "1", "1.5", "2", "-2.25", "3", "NaN", "Infinity"},
	"text":      {"", "a", "A", "a ", "ab", "b", "abc", "é", "NULL", "a%", "a longer text than the rest"},
	"varchar":   {"", "a", "ab", "b", "a "},
	"char(3)":   {"", "a", "ab", "abc", "b"},
	"bool":      {"t", "f"},
	"date":      {"2024-02-28", "2024-02-29", "2024-03-01", "1999-12-31", "2000-01-01"},
	"timestamp": {"2024-02-29", "2024-02-29 12:30:00.5", "2024-03-01", "1999-12-31 23:59:59", "2000-01-01"},
	"int4[]":    {"{}", "{1}", "{1,2}", "{2,NULL}", "{3,1,3}"},
}

// edges has the further values at which functions tend to go wrong.
var edges = map[kind][]string{
	"int4": {"2147483647", "-2147483648", "-7", "31", "32", "10"},
	"int8": {"9223372036854775807", "-9223372036854775808", "2147483648", "64"},
	"int2": {"32767", "-32768", "-1"},
	"numeric": {
		"0.5", "-0.5", "2.5", "0.000001", "9223372036854775807", "9999999999.999999999", "1e-25", "123456.789",
		"Infinity", "-Infinity",
	},
	"float8": {
		"0.1", "0.5", "2.5", "-0.5", "1e308", "1e-308", "1e15", "123456789.125", "-Infinity", "9223372036854775807",
	},
	"float4": {"0", "0.1", "1.5", "-2.5", "3e38", "1e-38", "16777217", "NaN", "-Infinity"},
	"text": {
		" 12 ", "-3", "1.5e2", "t", "2024-01-31", "a,b,,c", `a\b`, "it's", "_", "  x  ", "日本語", "Hello wORLD", "{1,2}",
		"1 day",
	},
	"date": {"2023-01-31", "0001-01-01", "0044-03-15 BC", "2020-12-31", "infinity", "-infinity"},
	"timestamp": {
		"2023-01-31 23:59:59.999999", "0044-03-15 12:00 BC", "2021-01-03 01:02:03", "infinity", "-infinity",
	},
	"timestamptz": {
		"2024-03-10 07:00+00", "2024-11-03 05:30+00", "1970-01-01 00:00+00", "2000-02-29 23:00-08", "infinity",
	},
	"time": {"00:00", "12:34:56.789", "23:59:59.999999", "24:00"},
	"interval": {
		"0", "1 day", "24 hours", "1 mon", "-1 mon 3 days", "1 year 2 mons 3 days 04:05:06.7", "-00:00:00.000001",
		"100 hours",
	},
	"int4[]": {"{{1,2},{3,4}}", "[0:2]={5,6,7}", "{NULL}"},
	"text[]": {"{}", "{a,b}", `{"",NULL,"a b"}`, "{{a},{b}}"},
	"bytea":  {"", `\x00`, `\x61ff`, "abc"},
	"jsonb":  {"null", "1.50", `"a"`, "true", "[]", "{}", `[1,"a",null,[2]]`, `{"a":1,"b":{"a":[1,2]},"ab":null}`},
}

// allKinds is sorted, as a seed must always make the same choices.
var (
	tameKinds = slices.Sorted(maps.Keys(tame))
	allKinds  = slices.Compact(
		slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(tameKinds), maps.Keys(edges)))))
)

const edgeRows = 40

// Schema makes the statements that create and fill the tables.
func (g *Generator) Schema() (statements []string) {
	// The largest table spans several batches.
	for i, rows := range []int{
		g.random.IntN(3), 3 + g.random.IntN(5), 8 + g.random.IntN(10), 20 + g.random.IntN(60), 2300,
	} {
		table := relation{
			name: fmt.Sprint("t", i), rows: rows, columns: append(columnsOf(tameKinds), column{"other", "int4"}),
		}
		statements = append(statements,
			g.table(table, g.either("", ", PRIMARY KEY (id)", ", UNIQUE (id)"), g.tameValue)...)
		for range g.random.IntN(5) {
			statements = append(statements, g.index(table))
		}
		if g.chance(50) {
			statements = append(statements, "ANALYZE "+table.name)
		}
		g.tables = append(g.tables, table)
	}
	return append(statements, g.table(relation{"edges", edgeRows, columnsOf(allKinds)}, "", g.edgeValue)...)
}

func columnsOf(kinds []kind) []column {
	columns := []column{{"id", "int4"}}
	for _, k := range kinds {
		columns = append(columns, column{strings.NewReplacer("[]", "s", "(3)", "").Replace(string(k)) + "_", k})
	}
	return columns
}

func (g *Generator) table(table relation, constraint string, value func(kind) string) []string {
	definitions := list(len(table.columns), func(i int) string {
		return table.columns[i].name + " " + string(table.columns[i].kind)
	})
	statements := []string{fmt.Sprintf("CREATE TABLE %s (%s%s)", table.name, definitions, constraint)}
	if table.rows == 0 {
		return statements
	}
	ids, rest := g.random.Perm(table.rows), table.columns[1:]
	rows := list(table.rows, func(row int) string {
		return fmt.Sprintf("(%d, %s)", ids[row], list(len(rest), func(i int) string { return value(rest[i].kind) }))
	})
	return append(statements, "INSERT INTO "+table.name+" VALUES "+rows)
}

func (g *Generator) index(table relation) string {
	keys := list(1+g.random.IntN(3), func(int) string {
		key := oneOf(g, table.columns).name
		if g.chance(50) {
			key = g.either("id", "int4_", "other", "text_", "(lower(text_))")
		}
		return key + g.direction()
	})
	return fmt.Sprintf("CREATE INDEX ON %s (%s)%s", table.name, keys,
		g.maybe(15, " WHERE "+g.either("bool_", "int4_ > 1", "other IS NOT NULL")))
}

func (g *Generator) direction() string {
	return g.maybe(35, " DESC") + g.maybe(25, g.either(" NULLS FIRST", " NULLS LAST"))
}

func (g *Generator) tameValue(k kind) string { return g.valueAmong(tame[k], 15) }

func (g *Generator) edgeValue(k kind) string {
	return g.valueAmong(slices.Concat(tame[k], edges[k]), 5)
}

func (g *Generator) valueAmong(values []string, percentNull int) string {
	if g.values.IntN(100) < percentNull {
		return "NULL"
	}
	return "'" + strings.ReplaceAll(values[g.values.IntN(len(values))], "'", "''") + "'"
}
