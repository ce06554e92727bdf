package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Render gives stored text under today's names, so that running it in this session means the same.
// table is the one that an expression belongs to, and nil for a query.
func Render(session Resolver, table *catalog.Relation, text catalog.Text) (sql string, err error) {
	defer catch(&err)
	defer inStoredText()
	b := newRenderer(session, text)
	if table != nil {
		return b.renderExpr(table, text, Use{Kind: Transform}), nil
	}
	return b.renderQuery(text), nil
}

// RenderWithStars is Render for a query whose relations have no other columns than it knows. It leaves each * as it is.
func RenderWithStars(session Resolver, text catalog.Text) (sql string, err error) {
	defer catch(&err)
	defer inStoredText()
	b := newRenderer(session, text)
	b.renamer.keepStars = true
	return b.renderQuery(text), nil
}

func (b *binder) renderQuery(text catalog.Text) string {
	node := parseQuery(text)
	b.query(node, nil, asSubquery)
	if b.renamer.needsOldNames {
		node, b.renamer.keepOldNames = parseQuery(text), true
		b.query(node, nil, asSubquery)
	}
	return b.queryText(node)
}

// RenderDefault is Render for a column's default or formula, in which a bare literal has the column's type.
func RenderDefault(session Resolver, table *catalog.Relation, column *catalog.Column) (sql string, err error) {
	defer catch(&err)
	defer inStoredText()
	return newRenderer(session, *column.Default).renderExpr(table, *column.Default, Use{Default, column}), nil
}

func newRenderer(session Resolver, text catalog.Text) *binder {
	b := newBinder(session).forText(text, session.Role())
	b.renamer, b.neverRuns = &renamer{session: session}, true
	return b
}

func (b *binder) renderExpr(table *catalog.Relation, text catalog.Text, use Use) string {
	node := parseExpr(text)
	b.renamer.unqualify = true
	b.tableExpr(table, tableColumns(table), node, use)
	return b.exprText(node)
}

// renamer writes today's names into a syntax tree as it is bound. A nil *renamer does nothing.
type renamer struct {
	session Resolver
	// keepObjectNames leaves relations and types as written, which is how a Text records them.
	keepObjectNames bool
	// unqualify writes columns without their table's name.
	unqualify bool
	keepStars bool
	// needsOldNames is set when the text cannot be written with a new name, as when USING names a
	// renamed column. The tree is then made again with keepOldNames, which brings them back as aliases.
	needsOldNames, keepOldNames bool
	// aliases has the name in the text of whatever each name in the new FROM clauses stands for.
	aliases map[string]string
	// withQueries are the names that would hide a relation's bare name.
	withQueries []string
}

func (r *renamer) relation(name *pg.RangeVar, item *fromItem) {
	if r == nil {
		return
	}
	parts := r.nameOf(item.table, func(name []string) bool {
		found, _ := r.session.Catalog().FindRelation(r.session.Path(), name)
		return found != nil && found.ID == item.table.ID && (len(name) > 1 || !slices.Contains(r.withQueries, name[0]))
	})
	parts = append(make([]string, 3-len(parts)), parts...)
	name.Catalogname, name.Schemaname, name.Relname = parts[0], parts[1], parts[2]
	if len(name.GetAlias().GetColnames()) == 0 && !r.keepOldNames {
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

// functionAlias names the one column of a function in FROM, as PostgreSQL does.
func (r *renamer) functionAlias(alias *pg.Alias, item *fromItem) {
	if r != nil && !r.keepObjectNames && item.scalar && alias != nil {
		alias.Colnames = []*pg.Node{pg.MakeStrNode(item.fields[0].name)}
	}
}

func (r *renamer) withQuery(name string) {
	if r != nil {
		r.withQueries = append(r.withQueries, name)
	}
}

// item notices when a relation's new name is one that the text gives to something else.
func (r *renamer) item(item *fromItem) {
	if r == nil {
		return
	}
	name := item.aliasToday()
	if other, taken := r.aliases[name]; taken && other != item.alias {
		r.needsOldNames = true
	}
	if r.aliases == nil {
		r.aliases = map[string]string{}
	}
	r.aliases[name] = item.alias
}

// aliasToday is what an item is called in the rewritten tree.
func (item *fromItem) aliasToday() string {
	if item.table != nil && !item.aliased {
		return item.table.Name
	}
	return item.alias
}

// itemNamed is told of a use of an item's name by itself, such as for its whole row.
func (r *renamer) itemNamed(item *fromItem) {
	if r != nil && item.aliasToday() != item.alias {
		r.needsOldNames = true
	}
}

// qualifier rewrites a reference to an item's whole row or system column. It leaves out the schema,
// which an alias would not have.
func (r *renamer) qualifier(ref *pg.ColumnRef, item *fromItem) {
	if r == nil {
		return
	}
	r.itemNamed(item)
	ref.Fields = ref.Fields[max(0, len(ref.Fields)-2):]
	ref.Fields[0] = pg.MakeStrNode(item.alias)
}

// natural spells out the columns of a NATURAL join, which a column added since could otherwise join.
func (r *renamer) natural(join *pg.JoinExpr, names []string) {
	if r == nil {
		return
	}
	join.IsNatural, join.UsingClause = false, mapped(names, pg.MakeStrNode)
	if len(names) == 0 {
		always := &pg.A_Const{Val: &pg.A_Const_Boolval{Boolval: &pg.Boolean{Boolval: true}}}
		join.Quals = &pg.Node{Node: &pg.Node_AConst{AConst: always}}
	}
}

func (r *renamer) renamesObjects() bool { return r != nil && !r.keepObjectNames }

func (r *renamer) typeName(name *pg.TypeName, t *types.Type) {
	if !r.renamesObjects() {
		return
	}
	finds := func(t *types.Type, name []string) bool {
		found, _ := r.session.Catalog().FindType(r.session.Path(), name)
		return found != nil && found.OID == t.OID
	}
	switch definer := r.session.Catalog().TypeDefiner(t.OID); {
	case definer != nil:
		findsIt := func(name []string) bool { return finds(definer.DefinedType(), name) }
		name.Names = mapped(r.nameOf(definer, findsIt), pg.MakeStrNode)
		if t.IsArray() {
			name.ArrayBounds = []*pg.Node{pg.MakeIntNode(-1)}
		}
	case t.Extension != "":
		name.Names = r.extensionName(t.Extension, t.Name)
	case !finds(t, words(name.Names)):
		name.Names = mapped([]string{"pg_catalog", t.Name}, pg.MakeStrNode)
	}
}

// function writes a name that no other function, built in or made since, can answer to.
func (r *renamer) function(node *pg.FuncCall, function *builtin.Function) {
	if !r.renamesObjects() {
		return
	}
	usersOwn := func(name []string) []*catalog.Routine {
		found, _ := r.session.Catalog().FindRoutines(r.session.Path(), name)
		return found
	}
	if function.Extension != "" {
		node.Funcname = r.extensionName(function.Extension, function.Name)
		return
	}
	if function.ID == 0 {
		if len(node.Funcname) == 1 && usersOwn(words(node.Funcname)) != nil {
			node.Funcname = mapped([]string{"pg_catalog", function.Name}, pg.MakeStrNode)
		}
		return
	}
	object := r.session.Catalog().Routine(function.ID)
	isBuiltInName := len(r.session.Functions().Lookup("", object.Name)) > 0
	node.Funcname = mapped(r.nameOf(object, func(name []string) bool {
		found := usersOwn(name)
		isElsewhere := func(other *catalog.Routine) bool { return other.Parent != object.Parent }
		return found != nil && !slices.ContainsFunc(found, isElsewhere) && (len(name) > 1 || !isBuiltInName)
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
	default:
		name = slices.Insert(name, 0, owner.aliasToday())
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
	if ref := node.GetResTarget().Val.GetColumnRef(); r.keepStars {
		if len(ref.Fields) > 1 && len(fields) > 0 && fields[0].owner != nil {
			r.qualifier(ref, fields[0].owner)
		}
		return []*pg.Node{node}
	}
	columns := r.starColumns(node.GetResTarget().Val, fields, s)
	for i, ref := range columns {
		columns[i] = r.keepLabel(pg.MakeResTargetNodeWithVal(ref, nowhere), fields[i].name)
	}
	return columns
}

// starColumns gives a reference to each column that a * stands for.
func (r *renamer) starColumns(node *pg.Node, fields []field, s *scope) []*pg.Node {
	if r == nil || node.GetColumnRef() == nil {
		return []*pg.Node{node}
	}
	return mapped(fields, func(f field) *pg.Node {
		ref := pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(f.name)}, nowhere)
		r.column(ref.GetColumnRef(), &f, s)
		return ref
	})
}

func (r *renamer) joinedOn(f *field) {
	if r != nil && currentName(f) != f.name {
		r.needsOldNames = true
	}
}
