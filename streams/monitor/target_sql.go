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
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/follow"
)

// tableStatements write published rows to a table. They are ordinary SQL, so casts, defaults,
// constraints and privileges apply as they would for a client.
type tableStatements struct {
	cat          *catalog.Catalog
	target, rows *catalog.Relation
	// names are the columns that are written. key is the one by which a mirror replaces and deletes rows, or nil.
	names, key []string
	mirror     bool
}

// newTableStatements matches columns by name. One that has no name is left out.
func newTableStatements(cat *catalog.Catalog, target, rows *catalog.Relation, mirror bool) tableStatements {
	t := tableStatements{cat: cat, target: target, rows: catalog.Clone(rows), mirror: mirror}
	t.rows.Stored().Indexes = nil
	for _, column := range rows.Columns {
		if same := target.Column(column.Name); column.Name != "" && (same == nil || !same.Generated) {
			t.names = append(t.names, column.Name)
		}
	}
	if mirror {
		t.key = columnNames(target, targetKey(target))
	}
	return t
}

// targetKey is the index by which a mirror's rows are found, or nil. Only one of these two kinds can
// tell all rows apart.
func targetKey(target *catalog.Relation) *catalog.Index {
	if key := target.PrimaryKey(); key != nil {
		return key
	}
	isComputed := func(part catalog.IndexKey) bool { return part.Expr != nil }
	for i, index := range target.Indexes() {
		if index.Enforces() && index.NullsNotDistinct && index.Predicate == nil &&
			!slices.ContainsFunc(index.Keys, isComputed) {
			return &target.Indexes()[i]
		}
	}
	return nil
}

// put writes the rows that a clause, which may be empty, lets through.
func (t tableStatements) put(where string) string {
	sql := "INSERT INTO target"
	if t.names != nil {
		sql += " (" + quoteNames(t.names, ", ") + ")"
	}
	sql += " OVERRIDING SYSTEM VALUE SELECT " + quoteNames(t.names, ", ") + " FROM changes" + where
	if t.key == nil {
		return sql
	}
	var assignments []string
	for _, name := range t.names {
		if !slices.Contains(t.key, name) {
			assignments = append(assignments, fmt.Sprintf("%[1]s = excluded.%[1]s", syntax.QuoteName(name)))
		}
	}
	sql += " ON CONFLICT (" + quoteNames(t.key, ", ") + ")"
	if assignments == nil {
		return sql + " DO NOTHING"
	}
	return sql + " DO UPDATE SET " + strings.Join(assignments, ", ")
}

const deleteAll = "DELETE FROM target"

// finders are the columns by which a delete finds its row.
func (t tableStatements) finders() []string {
	if t.key != nil {
		return t.key
	}
	return t.names
}

// delete deletes rows that are NULL in just those finders that isNull picks. Only a plain equality
// can use an index. With no key it must also tell 1.0 from 1.00, and compare what has no equality.
func (t tableStatements) delete(isNull func(name string) bool) string {
	conditions := []string{"true"}
	for _, name := range t.finders() {
		held, column := "target."+syntax.QuoteName(name), t.target.Column(name)
		if isNull(name) {
			conditions = append(conditions, held+" IS NULL")
			continue
		}
		if column != nil && column.Type.Ordered() {
			conditions = append(conditions, held+" = "+t.assigned(name))
		}
		if t.key == nil {
			conditions = append(conditions, held+"::text = "+t.assigned(name)+"::text")
		}
	}
	return "DELETE FROM target USING changes WHERE " + strings.Join(conditions, " AND ")
}

func noNulls(string) bool { return false }

// assigned is a published column as the target would hold it.
func (t tableStatements) assigned(name string) string {
	value, given, held := "changes."+syntax.QuoteName(name), t.rows.Column(name), t.target.Column(name)
	if given == nil || held == nil || given.TypeID == held.TypeID && given.Mod == held.Mod {
		return value
	}
	return fmt.Sprintf("CAST(%s AS %s)", value, typeSQL(t.cat, t.cat.DatabaseOf(t.target), held.Type, held.Mod))
}

// bind makes the plan of a statement, over a source of the rows. Privileges on supposed go unchecked.
func (t tableStatements) bind(env Env, sql string, rows run.Request, supposed ...*catalog.Relation) (plan.Node, error) {
	text := catalog.Text{SQL: sql, Names: []catalog.FrozenName{frozen(t.target, "target"), frozen(t.rows, "changes")}}
	bound, err := follow.BindOver(env, text, append(supposed, t.rows)...)
	if err != nil {
		return nil, err
	}
	return follow.Replace(bound.Root, func(scan *plan.Scan) run.Request {
		if scan.Table.ID == publishedID {
			return rows
		}
		return nil
	}), nil
}

func (t tableStatements) compile(env Env, sql string, rows run.Request) (*run.Program, error) {
	root, err := t.bind(env, sql, rows)
	if err != nil {
		return nil, err
	}
	return env.Compile(root)
}

// compileForOne is compile for a delete that must stop at one row. SQL has no way to pick among copies.
func (t tableStatements) compileForOne(env Env, sql string, rows run.Request) (*run.Program, error) {
	root, err := t.bind(env, sql, rows)
	if err != nil {
		return nil, err
	}
	one := &plan.Const{Value: types.Int(1), T: types.Int8}
	return env.Compile(plan.Transform(root, func(n plan.Node) plan.Node {
		if deletion, is := n.(*plan.Modify); is && deletion.Table.ID == t.target.ID {
			limited := *deletion
			limited.Input = &plan.Limit{Input: deletion.Input, Count: one}
			return &limited
		}
		return n
	}))
}

// check finds what would make the statements fail on every row.
func (t tableStatements) check(env Env, supposed ...*catalog.Relation) error {
	statements := []string{t.put("")}
	if t.mirror {
		statements = append(statements, t.delete(noNulls))
	}
	for _, sql := range statements {
		if _, err := t.bind(env, sql, follow.NewFeed(t.rows, 1), supposed...); err != nil {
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
