package matview

import (
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/pipeline"
	"github.com/freshetdb/freshet/streams/upkeep"
)

func (s *service) statusView() plug.View {
	return plug.View{
		Schema: "freshet", Name: "materialized_views", Rows: s.statusRows,
		Columns: []types.Field{
			{Name: "schema_name", Type: types.Text}, {Name: "view_name", Type: types.Text},
			{Name: "refresh", Type: types.Text},
			{Name: "backlog", Type: types.Int8}, {Name: "last_success", Type: types.Timestamptz},
			{Name: "last_error", Type: types.Text}, {Name: "next_run", Type: types.Timestamptz},
			{Name: "maintenance", Type: types.Text}, {Name: "reason", Type: types.Text},
			{Name: "state_bytes", Type: types.Int8},
		},
	}
}

func (s *service) statusRows(f *run.Frame, emit func(...types.Value)) error {
	cat := f.Catalog()
	for schema := range cat.Schemas(f.Path().Database) {
		for view := range cat.Relations(schema.ID) {
			if view.Kind() != catalog.MaterializedViewKind {
				continue
			}
			now, err := s.stateOf(f, view)
			if err != nil {
				return err
			}
			if access(cat, f.Role(), view) != pipeline.Inspected {
				now.lastError = "" // it may quote the data
			}
			emit(types.Of(schema.Name), types.Of(view.Name), types.Of(now.clause), types.Int(now.upkeep.Backlog.Changes),
				object.TimeOrNull(now.lastSuccess), object.TextOrNull(now.lastError), object.TimeOrNull(now.nextRun),
				types.Of(now.upkeep.Maintenance()), object.TextOrNull(now.upkeep.Reason), types.Int(now.upkeep.StateBytes))
		}
	}
	return nil
}

type state struct {
	// clause is what follows REFRESH in a statement that recreates the view.
	clause, lastError    string
	upkeep               upkeep.Status
	lastSuccess, nextRun time.Time
}

func (s *service) stateOf(env Env, view *catalog.Relation) (now state, err error) {
	now.clause, now.upkeep.Reason = "OFF", "it is refreshed only by REFRESH MATERIALIZED VIEW"
	if extra := refreshOf(env.Catalog(), view.ID); extra != nil {
		r, err := refreshes.Decode(extra)
		if err != nil {
			return now, err
		}
		snapshot := env.Txn().View()
		defer snapshot.Release()
		if now.upkeep, err = upkeep.StatusOf(snapshot, view.ID); err != nil {
			return now, err
		}
		now.clause = "ON CHANGE"
		if r.Def.Schedule != nil {
			now.clause, now.nextRun = r.Def.Schedule.SQL(true), r.Def.Schedule.Next(lastSuccess(view, now.upkeep))
		}
	}
	if view.Unpopulated() {
		return state{clause: now.clause, upkeep: upkeep.Status{Reason: "it has not been populated"}}, nil
	}
	now.lastSuccess = lastSuccess(view, now.upkeep)
	if failed := s.lastFailure(view.ID, now.upkeep); failed.message != "" {
		now.lastError, now.nextRun = failed.message, failed.retry
	}
	return now, nil
}
