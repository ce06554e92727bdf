package sqlgen

import (
	"fmt"
	"slices"
)

// write makes an INSERT, UPDATE, DELETE or MERGE that leaves id unique.
func (g *Generator) write() string {
	const depth = 2
	table := g.tables[1+g.random.IntN(3)]
	g.written, g.allowance = table.name, g.allowance/table.rows
	target, own := table.name+" AS w", qualified("w", table.columns)
	changed := oneOf(g, table.columns[1:])
	set := func(s scope) string {
		return " SET " + changed.name + " = " + g.expr(changed.kind, s, 1) + g.maybe(25, ", id = w.id + 1000")
	}
	const returning = " RETURNING w.id, w.int4_, w.text_"
	switch g.random.IntN(4) {
	case 0:

		return fmt.Sprintf(
			"INSERT INTO %s (id, int4_) SELECT 1000 + row_number() OVER (ORDER BY c0), c0 FROM (%s) AS source%s",
			target, g.query([]kind{"int4"}, nil, depth), returning)
	case 1:
		from, s := g.maybeJoined(" FROM ", own)
		return "UPDATE " + target + set(own) + from + g.where(own, s, depth) + returning
	case 2:
		using, s := g.maybeJoined(" USING ", own)
		return "DELETE FROM " + target + using + g.where(own, s, depth) + returning
	}
	source := g.affordableTable()
	theirs := qualified("s", source.columns)
	both := slices.Concat(own, theirs)
	return "MERGE INTO " + target + " USING " + source.name + " AS s ON w.id = s.id + " + g.either("0", "2") +
		g.maybe(30, " AND "+g.condition(both, 0)) +
		g.maybe(50, " WHEN MATCHED AND "+g.condition(both, 1)+" THEN DELETE") +
		" WHEN MATCHED THEN UPDATE" + set(both) +
		g.maybe(70, " WHEN NOT MATCHED AND "+g.condition(theirs, 1)+
			" THEN INSERT (id, other) VALUES (s.id + 5000, s.int4_)") +
		g.maybe(40, " WHEN NOT MATCHED BY SOURCE AND "+g.condition(own, 0)+" THEN DELETE") + returning +
		", merge_action()"
}

func (g *Generator) maybeJoined(keyword string, own scope) (string, scope) {
	if g.chance(50) {
		return "", own
	}
	from, s := g.from(nil, 1)
	return keyword + from, s
}
