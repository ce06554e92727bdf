package system

import (
	"sync"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

// contents are a view's rows, which do not change once computed.
type contents struct {
	from     viewpoint
	columns  []*types.Vector
	everyRow []int32
	// parts has the rows that each relation gave, in a view that is made relation by relation.
	parts map[catalog.OID]part

	mu sync.Mutex
	// indexes map a column's keys to their rows. Each is made at its first use.
	indexes map[int]map[string][]int32
}

// part is the rows from start to end, with what they were made from.
type part struct {
	table      *catalog.Relation
	memo       catalog.Memo
	start, end int
}

func (c *contents) add(values ...types.Value) {
	for i, column := range c.columns {
		column.Append(values[i])
	}
	c.everyRow = append(c.everyRow, int32(len(c.everyRow)))
}

func (c *contents) copyRows(from *contents, rows []int32) {
	for i, column := range c.columns {
		column.Gather(from.columns[i], rows)
	}
	for range rows {
		c.everyRow = append(c.everyRow, int32(len(c.everyRow)))
	}
}

// part has rows emit the rows of one relation, unless those of an earlier version of the catalog
// still hold. So DDL costs only the rows that it touches.
func (r *reader) part(table *catalog.Relation, rows func(r *reader)) {
	c := r.filling
	if c == nil {
		rows(r)
		return
	}
	start := len(c.everyRow)
	var p part
	if r.earlier != nil {
		p = r.earlier.parts[table.ID]
	}
	if p.table == table && r.Draft().Holds(&p.memo) {
		c.copyRows(r.earlier, r.earlier.everyRow[p.start:p.end])
	} else {
		var err error
		p.memo, err = r.Draft().Remember(func() error {
			noting := &reader{Env: r.Env, cat: r.Catalog(), builtIns: r.builtIns}
			rows(noting)
			return noting.err
		})
		r.fail(err)
	}
	c.parts[table.ID] = part{table, p.memo, start, len(c.everyRow)}
}

// matching lists the rows that have a value in a column.
func (c *contents) matching(column int, value types.Value) []int32 {
	if value.IsNull() {
		return nil
	}
	return c.index(column)[string(c.columns[column].Type.AppendKey(nil, value))]
}

func (c *contents) index(column int) map[string][]int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.indexes == nil {
		c.indexes = map[int]map[string][]int32{}
	}
	if c.indexes[column] == nil {
		index, values := map[string][]int32{}, c.columns[column]
		for _, i := range c.everyRow {
			if value := values.Get(int(i)); !value.IsNull() {
				key := string(values.Type.AppendKey(nil, value))
				index[key] = append(index[key], i)
			}
		}
		c.indexes[column] = index
	}
	return c.indexes[column]
}
