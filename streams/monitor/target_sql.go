package monitor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/follow"
)

// verb is what a run of events does to a target table.
type verb uint8

const (
	putRows verb = iota
	deleteRows
	deleteAll
	verbs
)

// tableStatements write published rows to a table. They are ordinary SQL, so casts, defaults,
// constraints and privileges apply as they would for a client.
type tableStatements struct {
	target, rows *catalog.Relation
	sql          [verbs]string
}

// newTableStatements matches columns by name. A mirror replaces and deletes rows by its primary key.
func newTableStatements(target, rows *catalog.Relation, mirror bool) tableStatements {
	var names []string
	for _, column := range rows.Columns {
		if same := target.Column(column.Name); same == nil || !same.Generated {
			names = append(names, column.Name)
		}
	}
	t := tableStatements{target: target, rows: catalog.Clone(rows)}
	t.rows.Stored().Indexes = nil
	into := "INSERT INTO target"
	if names != nil {
		into += " (" + quoteNames(names, ", ") + ")"
	}
	t.sql[putRows] = into + " OVERRIDING SYSTEM VALUE SELECT " + quoteNames(names, ", ") + " FROM changes"
	if mirror {
		t.sql[putRows] += replaceOnConflict(names, keyNames(target))
		t.sql[deleteRows] = "DELETE FROM target USING changes WHERE " + sameKey(target, rows)
		t.sql[deleteAll] = "DELETE FROM target"
	}
	return t
}

func replaceOnConflict(columns, key []string) string {
	var assignments []string
	for _, name := range columns {
		if !slices.Contains(key, name) {
			assignments = append(assignments, fmt.Sprintf("%[1]s = excluded.%[1]s", syntax.QuoteName(name)))
		}
	}
	if assignments == nil {
		return " ON CONFLICT (" + quoteNames(key, ", ") + ") DO NOTHING"
	}
	return " ON CONFLICT (" + quoteNames(key, ", ") + ") DO UPDATE SET " + strings.Join(assignments, ", ")
}

func sameKey(target, rows *catalog.Relation) string {
	var conditions []string
	for _, position := range keyPositions(target) {
		key := target.Columns[position]
		value := "changes." + syntax.QuoteName(key.Name)
		if given := rows.Column(key.Name); given != nil && (given.TypeID != key.TypeID || given.Mod != key.Mod) {
			value = fmt.Sprintf("CAST(%s AS %s)", value, key.Type.Format(key.Mod))
		}
		conditions = append(conditions, "target."+syntax.QuoteName(key.Name)+" = "+value)
	}
	return strings.Join(conditions, " AND ")
}

// compile makes the program of a verb, over a feed of the rows. Privileges on supposed go unchecked.
func (t tableStatements) compile(
	env Env, do verb, feed *follow.Feed, supposed ...*catalog.Relation,
) (*run.Program, error) {
	text := catalog.Text{
		SQL: t.sql[do], Names: []catalog.FrozenName{frozen(t.target, "target"), frozen(t.rows, "changes")},
	}
	bound, err := follow.BindOver(env, text, append(supposed, t.rows)...)
	if err != nil {
		return nil, err
	}
	return env.Compile(follow.Replace(bound.Root, func(scan *plan.Scan) run.Request {
		if scan.Table.ID == publishedID {
			return feed
		}
		return nil
	}))
}

// check finds what would make the statements fail on every row.
func (t tableStatements) check(env Env, supposed ...*catalog.Relation) error {
	for do := putRows; do < verbs && t.sql[do] != ""; do++ {
		if _, err := t.compile(env, do, follow.NewFeed(t.rows, 1), supposed...); err != nil {
			return err
		}
	}
	for _, column := range t.target.Columns {
		if column.NotNull && column.Default == nil && column.Identity == "" && t.rows.Column(column.Name) == nil {
			return pgerr.New(pgerr.NotNullViolation,
				`the stream has no value for column "%s" of "%s", which cannot be null`, column.Name, t.target.Name)
		}
	}
	return nil
}
