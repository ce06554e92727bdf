package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

// query yields columns c0, c1, ... of the kinds, and may refer to the outer columns.
func (g *Generator) query(kinds []kind, outer scope, depth int) string {
	var sql string
	switch choice := g.random.IntN(100); {
	case choice < 20:
		sql = g.grouped(kinds, outer, depth)
	case choice < 24:
		return g.leadingRows(kinds, outer, depth)
	case choice < 27:
		sql = g.firstOfEach(kinds, outer, depth)
	case choice < 34:
		sql = g.windowed(kinds, outer, depth)
	case choice < 40 && depth > 0:
		operator := g.either("UNION", "INTERSECT", "EXCEPT") + g.maybe(50, " ALL")
		sql = "(" + g.query(kinds, outer, depth-1) + ") " + operator + " (" + g.query(kinds, outer, depth-1) + ")"
	case choice < 48 && depth > 0:
		return g.with(kinds, outer, depth)
	case choice < 52 && depth > 0:
		rest := list(len(kinds), func(i int) string { return fmt.Sprint("c", i) + g.direction() })
		return "SELECT DISTINCT ON (c0) * FROM (" + g.query(kinds, outer, depth-1) + ") AS " + g.alias() +
			" ORDER BY " + rest
	case choice < 55 && depth > 0:
		return "SELECT * FROM (" + g.query(kinds, outer, depth-1) + ") AS " + g.alias() + " ORDER BY 1" +
			g.direction() + " FETCH FIRST 2 ROWS WITH TIES"
	default:
		from, s := g.from(outer, depth)
		items := selectList(kinds, func(k kind) string { return g.expr(k, g.sometimesWith(s, outer), depth) })
		sql = "SELECT " + g.maybe(15, "DISTINCT ") + items + " FROM " + from + g.where(s, outer, depth)
	}
	if g.chance(15) {
		sql += g.orderByAll(len(kinds)) + fmt.Sprint(" LIMIT ", oneOf(g, []int{0, 1, 2, 5, 30, 1100})) +
			g.maybe(30, " OFFSET "+g.either("1", "3"))
	}
	return sql
}

func selectList(kinds []kind, item func(kind) string) string {
	return list(len(kinds), func(i int) string { return fmt.Sprintf("%s AS c%d", item(kinds[i]), i) })
}

func (g *Generator) orderByAll(columns int) string {
	order := g.random.Perm(columns)
	return " ORDER BY " + list(columns, func(i int) string { return fmt.Sprint(order[i]+1) + g.direction() })
}

func (g *Generator) sometimesWith(s, outer scope) scope {
	if g.chance(25) {
		return slices.Concat(s, outer)
	}
	return s
}

func (g *Generator) where(s, outer scope, depth int) string {
	var conditions []string
	if len(outer) > 0 && g.chance(70) {
		conditions = append(conditions, g.link(s, outer))
	}
	for g.chance(45) {
		conditions = append(conditions, g.condition(g.sometimesWith(s, outer), depth))
	}
	if g.chance(12) {
		conditions = append(conditions, g.alternatives(s, outer))
	}
	if conditions == nil {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

// alternatives is an OR of equalities, on the integers that most often have an index.
func (g *Generator) alternatives(s, outer scope) string {
	equality := func() string {
		return g.column("int4", s) + " = " + g.either(g.literal("int4"), g.column("int4", outer))
	}
	arms := []string{equality()}
	for len(arms) == 1 || g.chance(20) {
		arms = append(arms, equality()+g.maybe(25, " AND "+g.either(equality(), g.condition(s, 0))))
	}
	return "(" + strings.Join(arms, " OR ") + ")"
}

// link compares a column of each side.
func (g *Generator) link(left, right scope) string {
	k, operator := g.kind(), " = "
	if g.chance(20) {
		operator = g.either(g.comparison(), " IS NOT DISTINCT FROM ")
	}
	return "(" + g.column(k, left) + operator + g.column(k, right) + ")"
}

func (g *Generator) from(outer scope, depth int) (string, scope) {
	sql, s := g.item(outer, depth)
	for g.chance(20 + 10*min(depth, 2)) {
		join, lateral, reach := g.either("", "", "LEFT", "LEFT", "RIGHT", "FULL", "CROSS"), "", outer
		if join != "RIGHT" && join != "FULL" && g.chance(25) {
			lateral, reach = "LATERAL ", slices.Concat(s, outer)
		}
		item, columns := g.item(reach, depth)
		if !strings.HasPrefix(item, "(") || strings.HasPrefix(item, "(t") {
			lateral = ""
		} else if lateral == "" && depth > 0 && g.chance(30) {
			item, columns = g.from(outer, depth-1)
			item = g.grouping(item)
		}
		sql += " " + join + " JOIN " + lateral + item + g.on(join, s, columns, depth)
		s = slices.Concat(s, columns)
	}
	return sql, s
}

// grouping puts a join in parentheses, which a lone item may not have.
func (g *Generator) grouping(from string) string {
	return "(" + from + " CROSS JOIN (SELECT) AS " + g.alias() + ")"
}

func (g *Generator) on(join string, left, right scope, depth int) string {
	both := slices.Concat(left, right)
	switch {
	case join == "CROSS":
		return ""
	case join == "FULL":
		// PostgreSQL runs a FULL JOIN only if it has an equality.
		return " ON " + g.column("int4", left) + " = " + g.column("int4", right) +
			g.maybe(40, " AND "+g.condition(both, 0))
	case g.chance(20):
		return " ON " + g.either(g.condition(both, depth), g.alternatives(right, left))
	}
	return " ON " + g.link(left, right) + g.maybe(15, " AND "+g.link(left, right)) +
		g.maybe(30, " AND "+g.condition(both, 0))
}

func (g *Generator) item(outer scope, depth int) (string, scope) {
	alias, kinds := g.alias(), append(g.kinds(), "int4")
	switch choice := g.random.IntN(100); {
	case choice < 25 && depth > 0:
		return "(" + g.query(kinds, outer, depth-1) + ") AS " + alias, qualified(alias, numbered(kinds))
	case choice < 29:
		row := func(int) string {
			return "(" + list(len(kinds), func(i int) string { return g.expr(kinds[i], outer, 0) }) + ")"
		}
		names := list(len(kinds), func(i int) string { return fmt.Sprint("c", i) })
		return fmt.Sprintf("(VALUES %s) AS %s (%s)", list(1+g.random.IntN(3), row), alias, names), qualified(alias,
			numbered(kinds))
	case choice < 33:
		call := g.either("unnest("+g.column("int4[]", outer)+")", "generate_series(0, "+g.column("int4", outer)+" % 4)")
		return call + " WITH ORDINALITY AS " + alias + " (c0, c1)", qualified(alias, numbered([]kind{"int4", "int8"}))
	case choice < 37:
		left, right := g.affordableTable(), g.affordableTable()
		join := fmt.Sprintf("%s AS %s %s JOIN %s AS %s", left.name, g.alias(), g.either("", "LEFT", "RIGHT", "FULL"),
			right.name, g.alias())
		return "(" + join + " USING (other, bool_)) AS " +
			alias, qualified(alias, []column{{"other", "int4"}, {"bool_", "bool"}})
	case choice < 70 && len(g.shared) > 0:
		shared := oneOf(g, g.shared)
		if shared.rows <= g.allowance {
			g.allowance /= shared.rows
			return shared.name + " AS " + alias, qualified(alias, shared.columns)
		}
	}
	table := g.affordableTable()
	return table.name + " AS " + alias, qualified(alias, table.columns)
}

func (g *Generator) affordableTable() relation {
	i := oneOf(g, []int{0, 1, 1, 2, 2, 2, 3, 3, 4})
	for i > 0 && g.tables[i].rows > g.allowance {
		i--
	}
	g.allowance /= max(1, g.tables[i].rows)
	return g.tables[i]
}

func numbered(kinds []kind) (columns []column) {
	for i, k := range kinds {
		columns = append(columns, column{fmt.Sprint("c", i), k})
	}
	return columns
}

func qualified(alias string, columns []column) (s scope) {
	for _, c := range columns {
		s = append(s, column{alias + "." + c.name, c.kind})
	}
	return s
}

func (g *Generator) grouped(kinds []kind, outer scope, depth int) string {
	from, s := g.from(outer, depth)
	var keys scope
	item := func(k kind) string {
		if slices.ContainsFunc(s, func(c column) bool { return c.kind == k }) && g.chance(40) {
			keys = append(keys, column{g.column(k, s), k})
			return keys[len(keys)-1].name
		}
		if k == "int4" && g.chance(15) {
			return fmt.Sprintf(g.either("rank() OVER (ORDER BY %s)::int4", "max(%s) OVER ()"), g.aggregate(k, s))
		}
		return g.aggregate(k, s)
	}
	sql := "SELECT " + selectList(kinds, item) + " FROM " + from + g.where(s, outer, depth)
	if g.chance(30) {
		keys = append(keys, oneOf(g, s))
	}
	if names := list(len(keys), func(i int) string { return keys[i].name }); names != "" {
		sql += " GROUP BY " +
			fmt.Sprintf(g.either("%s", "%s", "%s", "%s", "ROLLUP (%s)", "CUBE (%s)", "GROUPING SETS ((), %s)"), names)
	}
	return sql + g.maybe(30,
		" HAVING "+g.either(g.aggregate("int4", s)+g.comparison()+g.literal("int4"), g.condition(keys, 0)))
}

func (g *Generator) windowed(kinds []kind, outer scope, depth int) string {
	table, alias := g.affordableTable(), g.alias()
	s := qualified(alias, table.columns)
	items := selectList(kinds, func(k kind) string {
		if g.chance(30) {
			return g.column(k, s)
		}
		return g.windowCall(k, s, alias+".id")
	})
	return "SELECT " + items + " FROM " + table.name + " AS " + alias + g.where(s, outer, depth)
}

// leadingRows is the first rows of a window, in its own order. Rows that tie in that order get the same results.
func (g *Generator) leadingRows(kinds []kind, outer scope, depth int) string {
	table, alias := g.affordableTable(), g.alias()
	s := qualified(alias, table.columns)
	order, total := " ORDER BY "+g.column("int4", s)+g.direction(), g.chance(50)
	if total {
		order += ", " + alias + ".id" + g.direction()
	}
	items := selectList(kinds, func(k kind) string {
		call, cast := g.call(k, s, "")
		switch {
		case k == "int4" && g.chance(40):
			return g.either("rank()", "dense_rank()") + " OVER (" + order + ")::int4"
		case !total:
			return call + " OVER (" + order +
				g.maybe(50, " GROUPS "+g.either("1 PRECEDING", "CURRENT ROW")) + ")" + cast
		case g.chance(30):
			return g.either("lag(", "lead(") + g.column(k, s) + g.maybe(50, ", "+g.literal("int4")) +
				") OVER (" + order + ")"
		}
		return call + " OVER (" + order + g.frame(g.either("ROWS", "GROUPS"), []string{"0", "1", "3"}) + ")" + cast
	})
	limit := " LIMIT " + g.either("1", "3", "30") + g.maybe(30, " OFFSET 2")
	return "SELECT " + items + " FROM " + table.name + " AS " + alias + g.where(s, outer, depth) + order + limit
}

// firstOfEach filters by a rank within groups.
func (g *Generator) firstOfEach(kinds []kind, outer scope, depth int) string {
	from, s := g.from(outer, depth)
	window := g.maybe(80, "PARTITION BY "+g.column(g.kind(), s)) + " ORDER BY " +
		list(1+g.random.IntN(2), func(int) string {
			return g.column(g.kind(), s) + g.direction()
		})
	items := selectList(kinds, func(k kind) string {
		call, cast := g.call(k, s, "")
		return g.either(g.column(k, s), call+" OVER ("+window+")"+cast)
	})
	ranked := "SELECT " + items + ", " + g.either("rank", "rank", "dense_rank") + "() OVER (" + window +
		") AS place FROM " + from
	names := list(len(kinds), func(i int) string { return fmt.Sprint("c", i) })
	return "SELECT " + names + " FROM (" + ranked + ") AS " + g.alias() + " WHERE place" + g.comparison() +
		g.literal("int4")
}

func (g *Generator) with(kinds []kind, outer scope, depth int) string {
	inner, before := append([]kind{"int4"}, g.kinds()...), max(g.allowance, 1)
	shared := relation{name: g.alias(), columns: numbered(inner)}
	head := "WITH " + shared.name + " AS " + g.either("", "MATERIALIZED ", "NOT MATERIALIZED ") + "(" +
		g.query(inner, outer, depth-1) + ")"
	if g.chance(30) {
		const maxRounds = 3
		shared.columns = numbered([]kind{"int4", "int4"})
		head = fmt.Sprintf(
			"WITH RECURSIVE %s (c0, c1) AS (SELECT 0, %s UNION%s SELECT c0 + 1, step.other FROM %[1]s JOIN t1 AS step ON step.int4_ %[4]s c1 WHERE c0 < %[5]d)",
			shared.name, g.expr("int4", outer, 0), g.maybe(50, " ALL"), g.either("=", ">="), maxRounds)
	}
	shared.rows = max(before/max(g.allowance, 1), 10)
	g.allowance, g.shared = before, append(g.shared, shared)
	body := g.query(kinds, outer, depth-1)
	g.shared = g.shared[:len(g.shared)-1]
	return head + " SELECT * FROM (" + body + ") AS " + g.alias()
}
