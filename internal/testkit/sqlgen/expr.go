package sqlgen

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// scope is the columns that an expression may use, by their qualified names.
type scope []column

// operand matches the place of an operand in a template, such as <int4>.
var operand = regexp.MustCompile(`<([a-z][a-z0-9()\[\]]*)>`)

// fill writes an operand into each place of a template. The kind T stands for any one type.
func fill(template string, generic kind, write func(kind) string) string {
	return operand.ReplaceAllStringFunc(strings.ReplaceAll(template, "<T>", "<"+string(generic)+">"),
		func(place string) string {
			return write(kind(place[1 : len(place)-1]))
		})
}

// kind favours integers, so that operands of one type are seldom lacking.
func (g *Generator) kind() kind {
	if g.chance(50) {
		return "int4"
	}
	return oneOf(g, tameKinds)
}

func (g *Generator) kinds() []kind {
	kinds := make([]kind, 1+g.random.IntN(3))
	for i := range kinds {
		kinds[i] = g.kind()
	}
	return kinds
}

func (g *Generator) literal(k kind) string {
	if k == "int4" && g.chance(90) {
		if text := tame[k][g.values.IntN(len(tame[k]))]; text[0] != '-' {
			return text
		}
	}
	if (k == "text" || k == "date") && g.chance(50) {
		return string(k) + " " + g.valueAmong(tame[k], 0)
	}
	return "(" + g.tameValue(k) + "::" + string(k) + ")"
}

// column falls back on a literal when the scope has none of the kind.
func (g *Generator) column(k kind, s scope) string {
	fitting := slices.DeleteFunc(slices.Clone(s), func(c column) bool { return c.kind != k })
	if len(fitting) == 0 {
		return g.literal(k)
	}
	return oneOf(g, fitting).name
}

func (g *Generator) expr(k kind, s scope, depth int) string {
	switch choice := g.random.IntN(100); {
	case choice < 10:
		return g.literal(k)
	case depth <= 0 || choice < 55 && k != "bool":
		return g.column(k, s)
	case k == "bool":
		return g.condition(s, depth)
	case choice < 63:
		return g.scalarSubquery(k, s, depth-1)
	}
	template := oneOf(g, slices.Concat(tameOperations[k], tameOperations["T"]))
	return "(" + fill(template, k, func(k kind) string { return g.expr(k, s, depth-1) }) + ")"
}

func (g *Generator) condition(s scope, depth int) string {
	k := g.kind()
	switch choice := g.random.IntN(100); {
	case choice < 25 && depth > 0:
		return "(" + g.maybe(15, "NOT ") + g.condition(s, depth-1) + g.either(" AND ", " AND ", " OR ") +
			g.condition(s, depth-1) + ")"
	case choice < 45 && depth > 0:
		return g.subqueryTest(s, depth-1)
	case choice < 55:
		return "(" + g.column(k, s) + g.comparison() + g.tameValue(k) + ")"
	case choice < 70:
		return "(" + g.column(k, s) + g.comparison() + g.literal(k) + ")"
	}
	return "(" + fill(oneOf(g, tameOperations["bool"]), k, func(k kind) string { return g.expr(k, s, depth-1) }) + ")"
}

func (g *Generator) comparison() string {
	return g.either(" = ", " = ", " <> ", " < ", " <= ", " > ", " >= ")
}

func (g *Generator) scalarSubquery(k kind, s scope, depth int) string {
	if g.chance(50) {
		return "(SELECT * FROM (" + g.query([]kind{k}, s, depth) + ") AS " + g.alias() + g.orderByAll(1) + " LIMIT 1)"
	}
	from, inner := g.from(s, depth)
	return "(SELECT " + g.aggregate(k, inner) + " FROM " + from + g.where(inner, s, depth) + ")"
}

func (g *Generator) subqueryTest(s scope, depth int) string {
	kinds, outer := g.kinds(), s
	if g.chance(40) {
		outer = nil
	}
	row := func() string { return list(len(kinds), func(i int) string { return g.expr(kinds[i], s, 0) }) }
	switch g.random.IntN(4) {
	case 0:
		return "(" + g.maybe(40, "NOT ") + "EXISTS (" + g.query(kinds, s, depth) + "))"
	case 1:
		kinds = kinds[:1]
		return "(" + row() + g.comparison() + g.either("ANY", "ALL") + " (" + g.query(kinds, outer, depth) + "))"
	case 2:
		kinds = kinds[:1]
	}
	return "((" + row() + ")" + g.maybe(40, " NOT") + " IN (" + g.query(kinds, outer, depth) + "))"
}

// call is an aggregate call of the kind, over local columns only so that it belongs to their query.
func (g *Generator) call(k kind, s scope, modifier string) (call, cast string) {
	template := oneOf(g, aggregates[k])
	template, cast, _ = strings.Cut(template, "::")
	call = fill(strings.Replace(template, "(", "("+modifier, 1), g.kind(), func(k kind) string {
		return g.column(k, s)
	})
	if strings.Contains(call, "*") {
		call = "count(*)"
	}
	if cast != "" {
		cast = "::" + cast
	}
	return call + g.maybe(20, " FILTER (WHERE "+g.condition(s, 0)+")"), cast
}

func (g *Generator) aggregate(k kind, s scope) string {
	if collect, found := collectors[k]; found && g.chance(50) {
		arg := g.column(collect.arg, s)
		return fmt.Sprintf(collect.format, g.maybe(30, "DISTINCT ")+arg, arg+g.direction())
	}
	if (k == "int4" || k == "text" || k == "date") && g.chance(10) {
		return g.either("mode()", "percentile_disc(0.3)") + " WITHIN GROUP (ORDER BY " + g.column(k, s) +
			g.direction() + ")"
	}
	call, cast := g.call(k, s, g.maybe(25, "DISTINCT "))
	return call + cast
}

// windowCall is over a table whose unique column is id. That breaks ties wherever they would show.
func (g *Generator) windowCall(k kind, s scope, id string) string {
	partition := g.maybe(60,
		"PARTITION BY "+list(1+g.random.IntN(2), func(int) string { return g.column(g.kind(), s) }))
	order := partition + " ORDER BY " + g.column(g.kind(), s) + g.direction()
	total := order + ", " + id + g.direction()
	offsets := []string{"0", "1", "2", "5", "40", "1500"}
	call, cast := g.call(k, s, "")
	switch g.random.IntN(7) {
	case 0:
		if k == "int4" {
			return g.either("rank() OVER ("+order, "dense_rank() OVER ("+order, "row_number() OVER ("+total,
				"ntile(3) OVER ("+total) + ")::int4"
		}
		return g.either("lag(", "lead(") + g.column(k, s) +
			g.maybe(50, ", "+g.column("int4", s)+g.maybe(50, ", "+g.column(k, s))) + ") OVER (" + total + ")"
	case 1:
		call = fmt.Sprintf(g.either("first_value(%s)", "last_value(%s)", "nth_value(%s, 2)"), g.column(k, s))
		return call + " OVER (" + total + g.frame(g.either("ROWS", "GROUPS"), offsets) + ")"
	case 2:
		return call + " OVER (" + g.either(partition, order) + ")" + cast
	case 3:
		return call + " OVER (" + order + g.frame("GROUPS", offsets) + ")" + cast
	case 4:
		key := oneOf(g, []kind{"int4", "int4", "int8", "numeric", "float8", "date", "timestamp"})
		if key == "date" || key == "timestamp" {
			offsets = []string{"interval '0'", "interval '1 day'", "interval '1 year'"}
		}
		return call + " OVER (" + partition + " ORDER BY " + g.column(key, s) + g.direction() +
			g.frame("RANGE", offsets) + ")" + cast
	}
	return call + " OVER (" + total + g.frame("ROWS", offsets) + ")" + cast
}

func (g *Generator) frame(unit string, offsets []string) string {
	bound := func(n int) string {
		return [...]string{
			"UNBOUNDED PRECEDING", oneOf(g, offsets) + " PRECEDING", "CURRENT ROW", oneOf(g, offsets) + " FOLLOWING",
			"UNBOUNDED FOLLOWING",
		}[n]
	}
	start := g.random.IntN(4)
	end := max(start, 1+g.random.IntN(4))
	return fmt.Sprintf(" %s BETWEEN %s AND %s%s", unit, bound(start), bound(end),
		g.maybe(20, " EXCLUDE "+g.either("CURRENT ROW", "GROUP", "TIES")))
}

// scalarQuery tries one operation on edge values, each a literal or a column of one row.
func (g *Generator) scalarQuery() Query {
	columns := scope(columnsOf(allKinds)[1:])
	template := strings.ReplaceAll(oneOf(g, edgeOperations), "<N>",
		"<"+g.either("int2", "int4", "int8", "numeric", "float4", "float8")+">")
	template = strings.ReplaceAll(template, "{type}", string(oneOf(g, allKinds)))
	template = strings.ReplaceAll(template, "{field}", oneOf(g, dateFields))
	e := fill(template, oneOf(g, allKinds), func(k kind) string {
		switch k {
		case "number":
			k = kind(g.either("int2", "int4", "int8", "numeric", "float4", "float8"))
		case "small":
			return "(" + strconv.Itoa(g.random.IntN(9)-3) + ")"
		}
		if g.chance(50) {
			return g.column(k, columns)
		}
		return "(" + g.edgeValue(k) + "::" + string(k) + ")"
	})
	return Query{SQL: fmt.Sprintf("SELECT %s FROM edges WHERE id = %d", e, g.random.IntN(edgeRows)), Exact: true}
}
