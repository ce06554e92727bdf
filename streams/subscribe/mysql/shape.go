package mysql

import (
	"slices"
	"strconv"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// shape is a table, with what it takes to read its rows.
type shape struct {
	*source.Table
	columns []column
}

type column struct {
	stored
	name              string
	isBytes, identity bool
	// spelled has the text of the values whose labels the server had to be asked for.
	spelled map[uint64][]byte
}

func newShape(table *source.Table) *shape {
	s := &shape{Table: table}
	for _, c := range table.Columns {
		s.columns = append(s.columns, column{
			stored: storedOf(c), name: c.Name, isBytes: c.Type.Builtin == types.Bytea.OID,
			identity: table.Identity == nil || slices.Contains(table.Identity, c.Name),
		})
	}
	return s
}

// rowBuffer makes fields of cells, for the snapshot and the binlog alike.
type rowBuffer struct {
	fields []source.Field
	digits []byte
}

func (r *rowBuffer) reset() { r.fields, r.digits = r.fields[:0], r.digits[:0] }

func (r *rowBuffer) add(c *column, cell mysqldb.Cell) {
	field := source.Field{Form: source.Text}
	text, isText := cell.([]byte)
	switch number, isInteger := cell.(int64); {
	case c.IsNull(cell):
		field.Form = source.Null
	case isInteger:
		start := len(r.digits)
		r.digits = strconv.AppendInt(r.digits, number, 10)
		field.Data = r.digits[start:]
	case c.isBytes:
		field = source.Field{Form: source.Binary, Data: text}
	case isText && c.Name != "bit":
		field.Data = text
	default:
		field.Data = []byte(c.Spell(cell))
	}
	r.fields = append(r.fields, field)
}
