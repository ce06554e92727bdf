package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/datatype/money"
	"github.com/freshetdb/freshet/sql/types"
)

// firstOwnOID is where a database's own objects start.
const firstOwnOID types.OID = 16384

// layout is a table as its server holds it.
type layout struct {
	columns []remoteColumn
	// otherEncoding says that the server's text is not UTF-8, so that its bytes have another order.
	otherEncoding bool
}

type remoteColumn struct {
	name   string
	typeID types.OID
	mod    types.Mod
	// enum is set if the type is one, or with isArray an array of one.
	enum    *remoteEnum
	isArray bool
	// otherMoney says that the type is money, or its array, and that the server's locale writes that otherwise.
	otherMoney bool
}

type remoteEnum struct {
	remote.Enum
	// hasDomains says that a column may be of a domain over it, which looks the same but has no operators.
	hasDomains bool
}

// find gives nil if the server has no such column.
func (l *layout) find(name string) *remoteColumn {
	at := slices.IndexFunc(l.columns, func(column remoteColumn) bool { return column.name == name })
	if at < 0 {
		return nil
	}
	return &l.columns[at]
}

// Stored describes a column of a PostgreSQL server by its type.
func Stored(typeID types.OID, mod types.Mod) filter.Stored {
	// Every type reads what it prints, but bytes are sent as they are.
	stored := filter.Stored{Mod: mod, Labels: typeID != types.Bytea.OID}
	if t := types.ByOID(typeID); t != nil && isShared(t) {
		stored.Type = t
	}
	return stored
}

// describe waits for a table's layout on behalf of a statement.
func (t *transaction) describe(ctx context.Context, w *remote.Watchdog, table *catalog.Relation) (*layout, error) {
	var l *layout
	err := t.wait(ctx, w, func() (err error) {
		l, err = t.layoutOf(table)
		return err
	})
	return l, err
}

// layoutOf asks the server once in a transaction. For the first table that comes before the snapshot is taken, and so
// waits out a TRUNCATE and reload, which an earlier snapshot would see as an empty table.
func (t *transaction) layoutOf(table *catalog.Relation) (*layout, error) {
	name := remoteName(table)
	if known := t.layouts[name]; known != nil {
		return known, nil
	}
	if err := t.takeTurn(nil); err != nil {
		return nil, err
	}
	l := &layout{otherEncoding: t.conn.pg.ParameterStatus("server_encoding") != "UTF8"}
	t.conn.queue(&pgproto3.Parse{Query: "SELECT * FROM " + name}, &pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Sync{})
	if err := t.conn.await(l.addColumns); err != nil {
		return nil, err
	}
	if err := l.addEnums(t.conn); err != nil {
		return nil, err
	}
	if err := l.checkMoney(t.conn); err != nil {
		return nil, err
	}
	if t.layouts == nil {
		t.layouts = map[string]*layout{}
	}
	t.layouts[name] = l
	return l, nil
}

func (l *layout) addColumns(message pgproto3.BackendMessage) {
	description, ok := message.(*pgproto3.RowDescription)
	if !ok {
		return
	}
	for _, field := range description.Fields {
		l.columns = append(l.columns, remoteColumn{
			name:   types.ClipName(string(field.Name)),
			typeID: types.OID(field.DataTypeOID), mod: types.Mod(field.TypeModifier),
		})
	}
}

func isMoney(t *types.Type) bool { return t == money.Type || t == money.Type.Array }

func (c remoteColumn) isMoney() bool { return isMoney(types.ByOID(c.typeID)) }

func (l *layout) checkMoney(c *conn) error {
	if !slices.ContainsFunc(l.columns, remoteColumn.isMoney) {
		return nil
	}
	alike, err := c.rows(`SELECT 1 WHERE (-1234.5)::pg_catalog.money::text = '-$1,234.50'`)
	for i, column := range l.columns {
		l.columns[i].otherMoney = column.isMoney() && len(alike) == 0
	}
	return err
}

const labelsSQL = `SELECT t.oid, t.typarray, t.typname, e.enumlabel,
	t.oid IN (SELECT typbasetype FROM pg_catalog.pg_type)
	FROM pg_catalog.pg_type t JOIN pg_catalog.pg_enum e ON e.enumtypid = t.oid
	WHERE t.oid IN (%[1]s) OR t.typarray IN (%[1]s) ORDER BY e.enumsortorder`

func (l *layout) addEnums(c *conn) error {
	var own []string
	for _, column := range l.columns {
		if column.typeID >= firstOwnOID {
			own = append(own, fmt.Sprintf("'%d'", column.typeID))
		}
	}
	if own == nil {
		return nil
	}
	rows, err := c.rows(fmt.Sprintf(labelsSQL, strings.Join(own, ", ")))
	for i := range l.columns {
		l.columns[i].findEnum(rows)
	}
	return err
}

// findEnum picks the column's labels from the rows of labelsSQL.
func (c *remoteColumn) findEnum(rows [][]string) {
	const width = 5
	id := strconv.FormatUint(uint64(c.typeID), 10)
	for _, row := range rows {
		if len(row) != width || row[0] != id && row[1] != id {
			continue
		}
		if c.enum == nil {
			c.enum, c.isArray = &remoteEnum{remote.Enum{Name: row[2]}, row[4] == "t"}, row[1] == id
		}
		c.enum.Labels = append(c.enum.Labels, row[3])
	}
}
