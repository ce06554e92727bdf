package monitor

import (
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/sink"
)

func (d *definition) status() string {
	switch {
	case d.draining():
		return "draining"
	case d.Suspended:
		return "suspended"
	}
	return "enabled"
}

func sourceName(cat *catalog.Catalog, s *stream) string {
	source := s.Def.current().Source
	return qualifiedName(cat, source.Parent, source.Name)
}

func streamsView(clock follow.Clock) plug.View {
	return plug.View{
		Schema: "freshet", Name: "streams",
		Columns: append(object.TextColumns("schema_name", "stream_name", "source", "target", "status"),
			types.Field{Name: "backlog", Type: types.Int8}, types.Field{Name: "retained_bytes", Type: types.Int8},
			types.Field{Name: "lag", Type: types.Interval}, types.Field{Name: "delivered", Type: types.Int8},
			types.Field{
				Name: "consecutive_failures", Type: types.Int8,
			}, types.Field{Name: "last_error", Type: types.Text},
			types.Field{Name: "next_run", Type: types.Timestamptz}),
		Rows: func(f *run.Frame, emit func(...types.Value)) error {
			all, err := streams.InDatabase(f.Catalog(), f.Path().Database)
			for i := 0; err == nil && i < len(all); i++ {
				var row []types.Value
				if row, err = statusRow(f, all[i], clock.Now()); err == nil {
					emit(row...)
				}
			}
			return err
		},
	}
}

func statusRow(env Env, s *stream, clock time.Time) ([]types.Value, error) {
	cat := env.Catalog()
	now, err := measure(env.Txn().Store(), s)
	if err != nil {
		return nil, err
	}
	to, err := sink.Sinks.Get(cat, s.Def.Sink)
	if err != nil {
		return nil, err
	}
	now.heedClock(clock)
	var lag calendar.Interval
	if now.backlog.Changes > 0 {
		lag.Micros = max(clock.Sub(now.backlog.Oldest).Microseconds(), 0)
	}
	nextRun, status := types.Null, s.Def.status()
	if status == "enabled" && to.Def.Medium != sink.Table && s.Def.Epoch != epochOf(env.Txn().Store()) {
		status = "suspended" // it has just been restored, and its runner is about to say so
	}
	if s.Def.Schedule != nil && status == "enabled" {
		nextRun = types.Of(calendar.FromTime(s.Def.Schedule.Next(clock)))
	}
	// An error can quote a row.
	if now.LastError != "" && object.MayAdminister(env, s.Extra) != nil && !cat.IsMember(env.Role(), catalog.Monitor) {
		now.LastError = "<insufficient privilege>"
	}
	return []types.Value{
		types.Of(object.NameOf(cat, s.Parent)), types.Of(nameOf(s)), types.Of(sourceName(cat, s)),
		types.Of(to.Def.Origin()),
		types.Of(status), types.Int(now.backlog.Changes), types.Int(now.backlog.Bytes), types.Of(lag),
		types.Int(now.Delivered), types.Int(now.Failures), object.TextOrNull(now.LastError), nextRun,
	}, nil
}
