package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Freeze checks a query and returns it in the form to store.
func Freeze(session Resolver, query *pg.Node) (text catalog.Text, statement *plan.Statement, err error) {
	return newBinder(session).freeze(query)
}

// FreezeView is Freeze for a query whose rights are checked whenever it is used. The statement must not be run.
func FreezeView(session Resolver, query *pg.Node) (catalog.Text, *plan.Statement, error) {
	b := newBinder(session)
	b.neverRuns = true
	return b.freeze(query)
}

func (b *binder) freeze(query *pg.Node) (text catalog.Text, statement *plan.Statement, err error) {
	defer catch(&err)
	b.mentions = &mentions{}
	query = proto.CloneOf(query)
	statement = b.statement(query)
	return b.frozenText(b.queryText(query)), statement, nil
}

// frozenText joins a text that has been bound with what its names meant.
func (b *binder) frozenText(sql string) catalog.Text {
	return catalog.Text{SQL: sql, Settled: true, Names: b.mentions.frozen(b.used)}
}

// meaning finds what stored text meant by a name of some kind, or gives nil.
func (b *binder) meaning(name catalog.FrozenName) *catalog.FrozenName {
	if i := indexOfName(b.frozen, name); i >= 0 {
		return &b.frozen[i]
	}
	return nil
}

func indexOfName(names []catalog.FrozenName, name catalog.FrozenName) int {
	return slices.IndexFunc(names, func(other catalog.FrozenName) bool {
		return other.IsType == name.IsType && other.IsFunction == name.IsFunction && other.ReadAs == name.ReadAs &&
			other.IsCollation == name.IsCollation &&
			(!name.IsFunction || other.ID == name.ID) && // a name may mean several overloads
			slices.Equal(other.Written, name.Written)
	})
}

// Stored binds a stored query with the session's rights.
func Stored(session Resolver, text catalog.Text) (*plan.Statement, error) {
	return StoredAs(session, text, session.Role())
}

// StoredAs binds a stored query with a role's rights.
func StoredAs(session Resolver, text catalog.Text, role catalog.OID) (statement *plan.Statement, err error) {
	defer catch(&err)
	defer inStoredText()
	b := newBinder(session).forText(text, role)
	b.allowParams, b.invoker = true, role
	return b.statement(parseQuery(text)), nil
}

// Outline binds a stored query with no regard to privileges or policies. The result must not be run.
func Outline(session Resolver, text catalog.Text) (statement *plan.Statement, err error) {
	defer catch(&err)
	defer inStoredText()
	b := newBinder(session).forText(text, session.Role())
	b.allowParams, b.neverRuns = true, true
	return b.statement(parseQuery(text)), nil
}

// forText is a binder for stored text that the statement uses.
func (b *binder) forText(text catalog.Text, role catalog.OID) *binder {
	return &binder{progress: b.progress, role: role, database: b.database, frozen: text.Names, stored: true}
}

func parseQuery(text catalog.Text) *pg.Node {
	node, err := syntax.ParseQuery(text.SQL)
	check(err, nowhere)
	return node
}

func parseExpr(text catalog.Text) *pg.Node {
	node, err := syntax.ParseExpr(text.SQL)
	check(err, nowhere)
	return node
}

// freeze limits a relation's fields to those that stored text knew, under their names of then.
func (item *fromItem) freeze(meant *catalog.FrozenName) {
	if meant == nil || meant.Columns == nil {
		return
	}
	var fields []field
	for _, column := range meant.Columns {
		if position := item.table.Position(column.ID); position >= 0 {
			fields = append(fields, field{column.Name, item.fields[position].expr, item})
		} else {
			// A dropped column was not in use, but an alias's column list may still count it.
			fields = append(fields, field{column.Name, plan.Null(types.Text), item})
		}
	}
	item.fields = fields
}

// mentions collects what a text's names mean. A nil *mentions collects nothing.
type mentions struct {
	names []catalog.FrozenName
	// columns has, for each name, the plan's columns for every mention of the relation.
	columns [][]*plan.Column
}

// add gives the name's position.
func (m *mentions) add(name catalog.FrozenName) int {
	if m == nil {
		return -1
	}
	if index := indexOfName(m.names, name); index >= 0 {
		return index
	}
	m.names, m.columns = append(m.names, name), append(m.columns, nil)
	return len(m.names) - 1
}

func (m *mentions) addRelation(written []string, table *catalog.Relation, columns []*plan.Column) {
	if index := m.add(catalog.FrozenName{Written: written, ID: table.ID}); index >= 0 {
		m.names[index].Columns = mapped(table.Columns, func(c catalog.Column) catalog.FrozenColumn {
			return catalog.FrozenColumn{ID: c.ID, Name: c.Name}
		})
		m.columns[index] = append(m.columns[index], columns...)
	}
}

// relyOnKey records that the text would not bind without a table's primary key.
func (m *mentions) relyOnKey(table *catalog.Relation) {
	for i := 0; m != nil && i < len(m.names); i++ {
		if m.names[i].ID == table.ID {
			m.names[i].Key = table.PrimaryKey().ID
		}
	}
}

func (m *mentions) frozen(used plan.ColumnSet) []catalog.FrozenName {
	for i, name := range m.names {
		for j, column := range name.Columns {
			name.Columns[j].Used = slices.ContainsFunc(m.columns[i], func(c *plan.Column) bool {
				return c.ID == column.ID && used[c]
			})
		}
	}
	return m.names
}
