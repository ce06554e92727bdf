package mysql

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/types"
)

// layout is a table as its server holds it.
type layout struct {
	columns []mysqldb.Column
	// isView is found out only if it matters, which is to a decimal.
	isView bool
}

const kindSQL = "SELECT table_type FROM information_schema.tables WHERE table_schema = ? AND table_name = ?"

// describe asks the server once in a transaction.
func (t *transaction) describe(name mysqldb.Name) (l *layout, err error) {
	if known := t.layouts[name]; known != nil {
		return known, nil
	}
	if err := t.takeTurn(); err != nil {
		return nil, err
	}
	l = &layout{}
	l.columns, err = t.conn.Describe(name)
	if err == nil && slices.ContainsFunc(l.columns, func(c mysqldb.Column) bool { return c.Type.Name == "decimal" }) {
		var kinds [][]string
		kinds, err = t.conn.Texts(kindSQL, name.Database, name.Table)
		l.isView = len(kinds) != 1 || kinds[0][0] != "BASE TABLE"
	}
	if err != nil {
		return nil, err
	}
	t.layouts[name] = l
	return l, nil
}

// find gives the column that a name in Freshet means, or nil. MySQL's names ignore case, and may be longer.
func (l *layout) find(name string) *mysqldb.Column {
	for i, column := range l.columns {
		if strings.EqualFold(types.ClipName(column.Name), name) {
			return &l.columns[i]
		}
	}
	return nil
}
