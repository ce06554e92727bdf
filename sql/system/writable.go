package system

import (
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

var writableFunctions = []declaration{
	function("pg_relation_is_updatable", types.Int4, relationIsUpdatable, types.Regclass, types.Bool),
	function("pg_column_is_updatable", types.Bool, columnIsUpdatable, types.Regclass, types.Int2, types.Bool),
}

// takes reports whether a relation takes all of some kinds of write: see [bind.Writes].
func (r *reader) takes(table *catalog.Relation, events catalog.Event, withTriggers bool, positions ...int) bool {
	taken, err := bind.Writes(r.Env, table, withTriggers, positions...)
	r.fail(err)
	return taken&events == events
}

// updates is what the standard calls being updatable.
const updates = catalog.OnUpdate | catalog.OnDelete

func relationIsUpdatable(r *reader, args []types.Value) types.Value {
	table, bits := r.cat.Relation(oidOf(args[0])), 0
	for event, bit := range map[catalog.Event]int{catalog.OnUpdate: 4, catalog.OnInsert: 8, catalog.OnDelete: 16} {
		if table != nil && r.takes(table, event, args[1].Bool()) {
			bits |= bit
		}
	}
	return number(bits)
}

func columnIsUpdatable(r *reader, args []types.Value) types.Value {
	table := r.cat.Relation(oidOf(args[0]))
	return flag(table != nil && args[1].Int() > 0 &&
		r.takes(table, updates, args[2].Bool(), table.Position(catalog.ColumnID(args[1].Int()))))
}
