package mirror

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/jsonb"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/upkeep"
)

func column(name string, t *types.Type) []types.Field { return []types.Field{{Name: name, Type: t}} }

var (
	streamColumns = slices.Concat(column("id", types.Text), column("created_at", types.Timestamptz),
		object.TextColumns("created_by", "status", "reference_name", "fq_object_name", "rai_relation",
			"data_sync_status"),
		column("pending_batches_count", types.Int8))
	batchColumns = slices.Concat(object.TextColumns("id", "data_stream_id", "rai_relation", "fq_object_name"),
		column("batch_details", types.JSONB), column("unloaded", types.Timestamptz), column("status", types.Text),
		column("last_update", types.Timestamptz))
	errorColumns = slices.Concat(object.TextColumns("source", "id"), column("timestamp", types.Timestamptz),
		column("error", types.Text))
	engineColumns = slices.Concat(object.TextColumns("name", "id", "size", "status"),
		column("created_on", types.Timestamptz), column("updated_on", types.Timestamptz))
	lagColumns = slices.Concat(object.TextColumns("stream_name", "status"),
		column("backlog", types.Int8), column("retained_bytes", types.Int8), column("lag", types.Interval),
		column("source", types.Text), column("rows_read", types.Int8), column("last_error", types.Text),
		object.TextColumns("maintenance", "reason"), column("state_bytes", types.Int8))
)

type emitter = func(row ...types.Value)

func (s *service) views() []plug.View {
	return []plug.View{
		{Schema: apiSchema, Name: "data_streams", Columns: streamColumns, Rows: perStream(streamRows)},
		{Schema: apiSchema, Name: "data_stream_batches", Columns: batchColumns, Rows: perStream(s.batchRows)},
		{Schema: apiSchema, Name: "data_stream_errors", Columns: errorColumns, Rows: perStream(s.errorRows)},
		{Schema: apiSchema, Name: "engines", Columns: engineColumns, Rows: s.engineRows},
		{Schema: "freshet", Name: "data_streams", Columns: lagColumns, Rows: perStream(s.lagRows)},
	}
}

// perStream shows cdc_admin every stream, and another role those whose copies it may read.
func perStream(rows func(*run.Frame, *stream, emitter) error) func(*run.Frame, emitter) error {
	return func(f *run.Frame, emit emitter) error {
		cat, role := f.Catalog(), f.Role()
		all, err := allStreams(cat)
		for i := 0; err == nil && i < len(all); i++ {
			if cat.IsMember(role, catalog.CDCAdmin) ||
				cat.Allowed(role, cat.Relation(all[i].Def.Copy), catalog.Select) {
				err = rows(f, all[i], emit)
			}
		}
		return err
	}
}

// statusOf is a stream's state as of the statement's snapshot.
func statusOf(env Env, s *stream) (syncStatus, upkeep.Status, error) {
	if s.Def.Halted != "" {
		return s.Def.Halted, upkeep.Status{}, nil
	}
	view := env.Txn().View()
	defer view.Release()
	status, err := specOf(env.Catalog(), s).Status(view)
	switch {
	case s.Def.Suspended:
		return suspended, status, err
	case status.Published.IsZero():
		return notInitialized, status, err
	case status.Current():
		return synced, status, err
	}
	return syncing, status, err
}

func streamID(s *stream) string { return fmt.Sprintf("ds_%d", s.ID) }

func (b batch) id(s *stream) string { return fmt.Sprintf("%s_%d", streamID(s), b.number) }

func streamRow(f *run.Frame, found *stream) ([]types.Value, error) {
	cat := f.Catalog()
	sync, status, err := statusOf(f, found)
	return slices.Concat(
		[]types.Value{types.Of(streamID(found)), object.TimeOrNull(found.Def.Created)},
		texts(object.NameOf(cat, found.Owner), "ACTIVE", "DATA_STREAM_"+found.Def.SourceType,
			found.Def.sourceName(cat), found.Name, string(sync)),
		[]types.Value{types.Int(status.Steps())},
	), err
}

func streamRows(f *run.Frame, found *stream, emit emitter) error {
	row, err := streamRow(f, found)
	emit(row...)
	return err
}

func (s *service) lagRows(f *run.Frame, found *stream, emit emitter) error {
	sync, status, err := statusOf(f, found)
	now := s.clock.Now()
	lag := max(now.Sub(cmp.Or(status.Backlog.Oldest, now)), 0)
	emit(types.Of(found.Name), types.Of(string(sync)), types.Int(status.Backlog.Changes),
		types.Int(status.Backlog.Bytes),
		types.Of(calendar.Interval{Micros: lag.Microseconds()}), types.Of(found.Def.sourceName(f.Catalog())),
		types.Int(s.history.latest(found.ID).readSoFar), object.TextOrNull(s.lastError(f, found)),
		types.Of(status.Maintenance()), object.TextOrNull(status.Reason), types.Int(status.StateBytes))
	return err
}

// lastError is why a stream has halted or its latest batch has failed, or empty.
func (s *service) lastError(env Env, found *stream) (message string) {
	if found.Def.Halted != "" {
		message = last(found.Def.Halts).Reason
	} else if err := s.history.latest(found.ID).err; err != nil {
		message = err.Error()
	}
	if message != "" && !maySeeErrors(env, found) && !env.Catalog().IsMember(env.Role(), catalog.Monitor) {
		return "<insufficient privilege>"
	}
	return message
}

// maySeeErrors is true of cdc_admin and the owner alone, as an error may quote rows that the copy lacks.
func maySeeErrors(env Env, found *stream) bool {
	cat := env.Catalog()
	return cat.IsMember(env.Role(), catalog.CDCAdmin) || cat.Owns(env.Role(), found.Extra)
}

func (s *service) batchRows(f *run.Frame, found *stream, emit emitter) error {
	for _, b := range s.history.of(found.ID) {
		details, err := types.JSONB.Parse(f,
			fmt.Sprintf(`{"engine": %s, "position": %d, "read": %d, "inserted": %d, "deleted": %d}`,
				jsonb.AppendString(nil, b.engine), b.Position, b.Read, b.Inserted, b.Deleted))
		if err != nil {
			return err
		}
		status := "LOADED"
		if b.err != nil {
			status = "FAILED"
		}
		emit(append(texts(b.id(found), streamID(found), found.Name, found.Def.sourceName(f.Catalog())),
			details, object.TimeOrNull(b.started), types.Of(status), object.TimeOrNull(b.ended))...)
	}
	return nil
}

func (s *service) errorRows(f *run.Frame, found *stream, emit emitter) error {
	if !maySeeErrors(f, found) {
		return nil
	}
	report := func(source, id string, when time.Time, message string) {
		emit(types.Of(source), types.Of(id), object.TimeOrNull(when), types.Of(message))
	}
	for _, b := range s.history.of(found.ID) {
		if b.err != nil {
			report("BATCH", b.id(found), b.ended, b.err.Error())
		}
	}
	for _, h := range found.Def.Halts {
		report("STREAM", streamID(found), h.Time, h.Reason)
	}
	return nil
}

func (s *service) engineRows(f *run.Frame, emit emitter) error {
	app, err := s.application(f.Catalog())
	if err != nil {
		return err
	}
	for _, e := range app.Def.Engines {
		emit(append(texts(e.Name, fmt.Sprintf("eng_%d", e.ID), e.Size, e.status()), object.TimeOrNull(e.Created),
			object.TimeOrNull(e.Updated))...)
	}
	return nil
}
