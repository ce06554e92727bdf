package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Render gives stored text under today's names, so that running it in this session means the same.
// table is the one that an expression belongs to, and nil for a query.
func Render(session plug.Session, table *catalog.Relation, text catalog.Text) (sql string, err error) {
	defer catch(&err)
	defer inStoredText()
	b := newBinder(session).forText(text, session.Role())
	b.renamer = &renamer{session: session, unqualify: table != nil}
	if table != nil {
		node := parseExpr(text)
		b.tableExpr(table, tableColumns(table), node, Use{Kind: Transform})
		return syntax.DeparseExpr(node)
	}
	node := parseQuery(text)
	if b.query(node, nil, asSubquery); b.renamer.joinsOnRenamed {
		node, b.renamer.keepColumnNames = parseQuery(text), true
		b.query(node, nil, asSubquery)
	}
	return syntax.DeparseQuery(node)
}

// renamer writes today's names into a syntax tree as it is bound. A nil *renamer does nothing.
type renamer struct {
	session plug.Session
	// keepObjectNames leaves relations and types as written, which is how a Text records them.
	keepObjectNames bool
	// unqualify writes columns without their table's name.
	unqualify bool
	// joinsOnRenamed is set when USING names a renamed column. That cannot be written with the new
	// name, so the tree is made again with keepColumnNames: aliases then bring back the old names.
	joinsOnRenamed, keepColumnNames bool
}

func (r *renamer) relation(name *pg.RangeVar, item *fromItem) {
	if r == nil {
		return
	}
	parts := r.nameOf(item.table, func(name []string) bool {
		found, _ := r.session.Catalog().FindRelation(r.session.Path(), name)
		return found != nil && found.ID == item.table.ID
	})
	parts = append(make([]string, 3-len(parts)), parts...)
	name.Catalogname, name.Schemaname, name.Relname = parts[0], parts[1], parts[2]
	if len(name.GetAlias().GetColnames()) == 0 && !r.keepColumnNames {
		return
	}
	item.keepsNames = true
	name.Alias = &pg.Alias{Aliasname: item.alias}
	item.aliased = true
	for _, f := range item.fields {
		if isColumn(f.expr) {
			name.Alias.Colnames = append(name.Alias.Colnames, pg.MakeStrNode(f.name))
		}
	}
}

func (r *renamer) renamesObjects() bool { return r != nil && !r.keepObjectNames }

func (r *renamer) typeName(name *pg.TypeName, t *types.Type) {
	if !r.renamesObjects() || r.session.Catalog().Get(t.OID) == nil {
		return
	}
	name.Names = mapped(r.nameOf(r.session.Catalog().Get(t.OID), func(name []string) bool {
		found, _ := r.session.Catalog().FindType(r.session.Path(), name)
		return found != nil && found.OID == t.OID
	}), pg.MakeStrNode)
}

// nameOf is the shortest name by which the session finds an object.
func (r *renamer) nameOf(object catalog.Descriptor, finds func([]string) bool) []string {
	name := []string{object.Head().Name}
	for !finds(name) && object.Head().Parent != 0 {
		object = r.session.Catalog().Get(object.Head().Parent)
		name = slices.Insert(name, 0, object.Head().Name)
	}
	return name
}

// currentName is what a field is called in the rewritten tree.
func currentName(f *field) string {
	if column, ok := f.expr.(*plan.Column); ok && f.owner != nil && f.owner.table != nil && !f.owner.keepsNames {
		return column.Name
	}
	return f.name
}

// column qualifies a name wherever a column added since could otherwise capture it.
func (r *renamer) column(ref *pg.ColumnRef, f *field, s *scope) {
	if r == nil {
		return
	}
	name := []string{currentName(f)}
	owner := f.owner
	switch alone := len(s.items) == 1 && s.items[0] == owner && s.parent == nil; {
	case r.unqualify || alone && s.clause != "ORDER BY":
	case owner == nil || owner.alias == "":
		return
	case owner.table != nil && !owner.aliased:
		name = slices.Insert(name, 0, owner.table.Name)
	default:
		name = slices.Insert(name, 0, owner.alias)
	}
	ref.Fields = mapped(name, pg.MakeStrNode)
}

// keepLabel gives a target an alias if renaming changed the name that it would get.
func (r *renamer) keepLabel(node *pg.Node, name string) *pg.Node {
	if entry := node.GetResTarget(); r != nil && targetLabel(entry) != name {
		entry.Name = name
	}
	return node
}

// star spells out the columns of a * in a select list.
func (r *renamer) star(node *pg.Node, fields []field, s *scope) []*pg.Node {
	if r == nil || node.GetResTarget().Val.GetColumnRef() == nil {
		return []*pg.Node{node}
	}
	return mapped(fields, func(f field) *pg.Node {
		ref := pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(f.name)}, nowhere)
		r.column(ref.GetColumnRef(), &f, s)
		return r.keepLabel(pg.MakeResTargetNodeWithVal(ref, nowhere), f.name)
	})
}

func (r *renamer) joinedOn(f *field) {
	if r != nil && currentName(f) != f.name {
		r.joinsOnRenamed = true
	}
}
