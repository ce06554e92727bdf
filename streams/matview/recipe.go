package matview

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
)

// recipe gives a schedule its first tick, so that the ticks stay where they were.
func recipe(_ *run.Frame, extra *catalog.Extra) (plug.Recreation, error) {
	r, err := refreshes.Copy(extra)
	if err != nil {
		return plug.Recreation{}, err
	}
	clause := "REFRESH ON CHANGE"
	if r.Def.Schedule != nil {
		clause = "REFRESH " + r.Def.Schedule.SQL(true)
	}
	return plug.Recreation{Relation: r.Def.View, Clause: clause, Settings: r.Def.Settings}, nil
}
