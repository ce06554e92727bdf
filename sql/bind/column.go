package bind

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

func (b *binder) columnRef(ref *pg.ColumnRef, s *scope) plan.Expr {
	if value := b.variableRef(ref, s); value != nil {
		return value
	}
	name, at := words(ref.Fields), ref.Location
	if len(name) > 1 {
		return b.qualifiedRef(ref, s)
	}
	if f, home := s.findField(name[0], at); f != nil {
		b.renamer.column(ref, f, s)
		return b.useField(*f, home, at)
	}
	if item := s.onlyTable(); item != nil {
		if e := b.systemColumn(item, name[0], s, at); e != nil {
			return e
		}
	}
	if item, home := b.findItem(s, name, at); home != nil && name[0] != "" {
		b.renamer.qualifier(ref, item)
		return b.wholeRow(item, home, at)
	}
	s.refuseOldAndNew(name, at)
	panic(problem(pgerr.UndefinedColumn, at, "column \"%s\" does not exist", name[0]))
}

func (b *binder) qualifiedRef(ref *pg.ColumnRef, s *scope) plan.Expr {
	name, at := words(ref.Fields), ref.Location
	if len(name) > 4 {
		fail(pgerr.SyntaxError, at, "improper qualified name (too many dotted names): %s", strings.Join(name, "."))
	}
	item, home := b.requireItem(s, name[:len(name)-1], at)
	if isStar(ref.Fields) {
		b.renamer.qualifier(ref, item)
		return b.wholeRow(item, home, at)
	}
	if f := item.lookup(last(name), at); f != nil {
		b.renamer.column(ref, f, s)
		return b.useField(*f, home, at)
	}
	if e := b.systemColumn(item, last(name), home, at); e != nil {
		b.renamer.qualifier(ref, item)
		return e
	}
	if len(b.overloads(name[len(name)-1:])) > 0 {
		if call := b.fieldAsCall(b.wholeRow(item, home, at), last(name), at); call != nil {
			b.renamer.qualifier(ref, item)
			return call
		}
	}
	panic(problem(pgerr.UndefinedColumn, at, "column %s.%s does not exist", name[len(name)-2], last(name)))
}

func (b *binder) systemColumn(item *fromItem, name string, home *scope, at int32) plan.Expr {
	if item.table == nil || item.table.Kind() == catalog.ViewKind && item.table.Engine() == "" {
		return nil
	}
	switch name {
	case "tableoid":
		return b.use(item.computed(name, b.tableOID(item), b), home, at)
	case "ctid", "xmin", "xmax", "cmin", "cmax":
		panic(unsupported(at, "the system column %s", name))
	}
	return nil
}

func (b *binder) useField(f field, home *scope, at int32) plan.Expr {
	if f.owner != nil && f.owner.read != nil {
		f.owner.read.AddUses(f.expr)
	}
	return b.use(f.expr, home, at)
}

// use records that the text refers to a value of the query that home belongs to.
func (b *binder) use(e plan.Expr, home *scope, at int32) plan.Expr {
	level := home.level
	level.references++
	if column, ok := e.(*plan.Column); ok {
		b.read(column)
		if home.permits&permitAggregates != 0 {
			if level.firstUse == nil {
				level.firstUse = map[*plan.Column]int32{}
			}
			level.firstUse[column] = cmp.Or(level.firstUse[column], at)
		}
	}
	return e
}

func (b *binder) wholeRow(item *fromItem, home *scope, at int32) plan.Expr {
	if item.isOld {
		panic(unsupported(at, "the whole row old in RETURNING"))
	}
	if item.scalar {
		return b.use(item.fields[0].expr, home, at)
	}
	if item.row != nil {
		if item.read != nil {
			item.read.AddUses(item.row...)
		}
		args := item.row
		if !item.rowFollowsTable {
			args = mapped(args, func(e plan.Expr) plan.Expr { return b.use(e, home, at) })
		}
		return item.computed(item.alias, &plan.MakeRow{T: item.rowType, Fields: item.rowType.Fields, Args: args}, b)
	}
	row := &plan.MakeRow{}
	for _, f := range item.fields {
		row.Fields = append(row.Fields, types.Field{Name: f.name, Type: f.expr.Type()})
		row.Args = append(row.Args, b.useField(f, home, at))
	}
	return item.computed(item.alias, row, b)
}

// expandStar lists the fields that `*`, `t.*` or `(row).*` stands for, or nil for any other node.
func (b *binder) expandStar(node *pg.Node, s *scope) (fields []field, isExpanded bool) {
	if indirect := node.GetAIndirection(); isStar(indirect.GetIndirection()) {
		row := b.indirection(b.expr(indirect.Arg, s), indirect.Indirection[:len(indirect.Indirection)-1],
			s, location(node))
		return b.rowFieldsOf(row, location(node)), true
	}
	ref := node.GetColumnRef()
	if !isStar(ref.GetFields()) {
		return nil, false
	}
	if row := b.variableRef(ref, s); row != nil {
		return b.variableFields(row, ref.Location), true
	}
	home := s
	if qualifier := words(ref.Fields[:len(ref.Fields)-1]); len(qualifier) > 0 {
		var item *fromItem
		item, home = b.requireItem(s, qualifier, ref.Location)
		fields = item.fields
	} else {
		fields = s.allFields(ref.Location)
	}
	for _, f := range fields {
		b.useField(f, home, ref.Location)
	}
	return fields, true
}

func (s *scope) allFields(at int32) (fields []field) {
	if len(s.items) == 0 {
		fail(pgerr.SyntaxError, at, "SELECT * with no tables specified is not valid")
	}
	for _, item := range s.items {
		if !item.joined && !item.barred {
			fields = append(fields, item.fields...)
		}
	}
	return fields
}

// columnFor makes a column to hold an expression, and keeps what is known of its origin.
func (b *binder) columnFor(name string, e plan.Expr) *plan.Column {
	column := &plan.Column{Name: name, T: e.Type(), Mod: plan.ModOf(e), Collating: collatingOf(nowhere, e)}
	if source, ok := e.(*plan.Column); ok {
		column.Table, column.ID = source.Table, source.ID
	}
	if fields := b.fieldsOf(e); fields != nil {
		b.rowFields[column] = fields
	}
	return column
}

// copyColumns makes new columns like the given ones.
func (b *binder) copyColumns(columns []*plan.Column) []*plan.Column {
	return mapped(columns, func(column *plan.Column) *plan.Column { return b.columnFor(column.Name, column) })
}

// project gives each value to the column at its position.
func project(input plan.Node, columns []*plan.Column, values []plan.Expr) *plan.Project {
	node := &plan.Project{Input: input, Items: make([]plan.Item, len(columns))}
	for i, column := range columns {
		node.Items[i] = plan.Item{Column: column, Expr: values[i]}
	}
	return node
}

func tableColumns(table *catalog.Relation) []*plan.Column {
	return mapped(table.Columns, func(c catalog.Column) *plan.Column {
		return &plan.Column{
			Name: c.Name, T: c.Type, Mod: c.Mod, Collating: plan.Declared(c.Collation), Table: table.ID, ID: c.ID,
		}
	})
}
