package monitor

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
)

// A stream that does not follow its tables' columns knows only some of them, under names of its own.
// Its stages' copies of the tables have just those, so nothing else has to tell the two apart. The
// options COLUMNS and LOOKUP_COLUMNS spell that out, which lets SHOW recreate such a stream.

// narrowed is the outline of a table with only the known columns that it still has, under their
// known names. It has no key if that takes any other column.
func narrowed(table *catalog.Relation, known []catalog.Column) *catalog.Relation {
	whole := outline(table)
	seen := catalog.Clone(whole)
	seen.Columns = nil
	for _, as := range known {
		if position := whole.Position(as.ID); position >= 0 {
			column := whole.Columns[position]
			column.Name = as.Name
			seen.Columns = append(seen.Columns, column)
		}
	}
	if slices.Contains(keyPositions(seen), -1) {
		seen.Stored().Indexes = nil
	}
	return seen
}

// columnList is the option COLUMNS or LOOKUP_COLUMNS.
type columnList struct {
	key, text string
	given     bool
}

func readColumnList(p *object.Parser, key string) columnList {
	text, given := p.Optional(key)
	return columnList{key, text, given}
}

// narrow applies the list, if it was given, to a table.
func (l columnList) narrow(table *catalog.Relation) (*catalog.Relation, error) {
	if !l.given {
		return table, nil
	}
	entries, err := l.entries()
	if err != nil {
		return nil, err
	}
	var known []catalog.Column
	for _, entry := range entries {
		column := table.Column(entry.column)
		if column == nil {
			return nil, errNoColumn(l.key, entry.column, table)
		}
		if slices.ContainsFunc(known, func(c catalog.Column) bool { return c.ID == column.ID || c.Name == entry.as }) {
			return nil, object.Invalid(l.key, "repeats a column or a name")
		}
		known = append(known, catalog.Column{ID: column.ID, Name: entry.as})
	}
	return narrowed(table, known), nil
}

func errNoColumn(key, column string, table *catalog.Relation) error {
	return pgerr.New(pgerr.UndefinedColumn, `option "%s" names column "%s", which "%s" does not have`,
		key, column, table.Name)
}

type columnEntry struct{ column, as string }

// entries reads the list as a select list, which must be all that it is.
func (l columnList) entries() (entries []columnEntry, _ error) {
	malformed := object.Invalid(l.key, "must list columns, each as: column [AS name]")
	node, err := syntax.ParseQuery("SELECT " + l.text)
	query := node.GetSelectStmt()
	if err != nil || !proto.Equal(query, selecting(query.GetTargetList()...)) {
		return nil, malformed
	}
	for _, item := range query.TargetList {
		target := item.GetResTarget()
		fields := target.Val.GetColumnRef().GetFields()
		if len(fields) != 1 || fields[0].GetString_() == nil {
			return nil, malformed
		}
		entry := columnEntry{fields[0].GetString_().Sval, target.Name}
		if entry.as == "" {
			entry.as = entry.column
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func selecting(targets ...*pg.Node) *pg.SelectStmt {
	return &pg.SelectStmt{
		TargetList: targets, Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}
}

// writeColumns adds COLUMNS and LOOKUP_COLUMNS, each if the stream sees that table otherwise than it is.
func (d *definition) writeColumns(cat *catalog.Catalog, options object.Options) {
	if d.draining() {
		return
	}
	s := d.current()
	if list, differs := columnsSQL(s.Source, cat.Relation(s.Source.ID)); differs {
		options[keyColumns] = list
	}
	if s.Lookup == nil || s.Lookup.ID == s.Source.ID {
		return
	}
	if list, differs := columnsSQL(s.Lookup, cat.Relation(s.Lookup.ID)); differs {
		options[keyLookupColumns] = list
	}
}

func columnsSQL(seen, live *catalog.Relation) (list string, differs bool) {
	var entries []string
	for _, column := range seen.Columns {
		entry := syntax.QuoteName(column.Name)
		if name := live.Columns[live.Position(column.ID)].Name; name != column.Name {
			entry = syntax.QuoteName(name) + " AS " + entry
		}
		entries = append(entries, entry)
	}
	same := func(a, b catalog.Column) bool { return a.ID == b.ID && a.Name == b.Name }
	return strings.Join(entries, ", "), !slices.EqualFunc(seen.Columns, live.Columns, same)
}

// sameColumns reports whether two stages see their tables' rows alike.
func sameColumns(a, b stage) bool {
	same := func(a, b catalog.Column) bool {
		return a.ID == b.ID && a.Name == b.Name && a.TypeID == b.TypeID && a.Mod == b.Mod
	}
	return slices.EqualFunc(a.tables(), b.tables(), func(a, b *catalog.Relation) bool {
		return slices.EqualFunc(a.Columns, b.Columns, same)
	})
}
