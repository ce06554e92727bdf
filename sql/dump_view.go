package sql

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/dump"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// dumpView is what `freshet dump` reads.
var dumpView = plug.View{
	Schema: "freshet", Name: "dump", Private: true,
	Columns: append([]types.Field{{Name: "step", Type: types.Int8}}, textFields("statement", "rows_from")...),
	Rows: func(session plug.Session, emit func(...types.Value)) error {
		steps, err := dump.Steps(session.(*Session))
		for i, step := range steps {
			emit(types.Int(i+1), types.Of(step.Statement), types.Of(step.Rows))
		}
		return err
	},
}

// Within implements [dump.Session].
func (s *Session) Within(database catalog.OID, work func()) {
	defer func(saved planContext) { s.config.planContext, s.database = saved, saved.database }(s.config.planContext)
	s.database, s.config.database, s.config.searchPath = database, database, ""
	work()
}
