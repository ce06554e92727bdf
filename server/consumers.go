package server

import (
	"context"
	"fmt"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
)

// consumer is how far a stream or a data stream has got in the change log.
type consumer struct {
	kind                   string
	database, schema, name string
	backlog, retainedBytes int64
	lagSeconds             float64
	running                bool
}

const streamKind, dataStreamKind = "stream", "data_stream"

// streamsQuery groups, because a draining stream may share its name with a new one.
const streamsQuery = `SELECT schema_name, stream_name, sum(backlog)::int8, sum(retained_bytes)::int8,
	extract(epoch FROM max(lag))::float8, bool_and(status <> 'suspended') FROM freshet.streams GROUP BY 1, 2`

const dataStreamsQuery = `SELECT 'data'::text, stream_name, backlog, retained_bytes, extract(epoch FROM lag)::float8,
	status NOT IN ('SUSPENDED', 'QUARANTINED', 'STALE') FROM freshet.data_streams`

// consumers lists those of every database, from the views that users read.
func (s *Server) consumers(ctx context.Context) (all []consumer, err error) {
	read := func(kind string, database *catalog.Database, query string) error {
		return s.asSuperuser(ctx, database.ID, func(session plug.Session) error {
			rows, err := session.Exec(query)
			for _, row := range rows {
				all = append(all, consumer{kind, database.Name, row[0].Text(), row[1].Text(), row[2].Int(), row[3].Int(), row[4].Float(), row[5].Bool()})
			}
			return err
		})
	}
	cat := s.engine.Catalog()
	for database := range cat.Databases() {
		if err := read(streamKind, database, streamsQuery); err != nil {
			return nil, fmt.Errorf("cannot read the streams of database %q: %w", database.Name, err)
		}
	}
	err = read(dataStreamKind, cat.Database(catalog.RelationalAI), dataStreamsQuery)
	return all, err
}

// holdsOldLog is true of a stream that is as far behind as would make a data stream let go.
func (s *Server) holdsOldLog(c consumer) bool {
	return c.kind == streamKind && c.lagSeconds > s.config.MaxLogAge.Seconds()
}

// watchOldLog warns from time to time of each stream that holds on to old log, until Close.
func (s *Server) watchOldLog() {
	ticker := time.NewTicker(min(max(s.config.MaxLogAge, time.Second), time.Hour))
	defer ticker.Stop()
	for {
		select {
		case <-s.closing.Done():
			return
		case <-ticker.C:
			s.warnOfOldLog()
		}
	}
}

func (s *Server) warnOfOldLog() {
	consumers, err := s.consumers(s.closing)
	if err != nil && s.closing.Err() == nil {
		s.config.Log.Error().Err(err).Msg("cannot measure the streams' lag")
	}
	for _, c := range consumers {
		if s.holdsOldLog(c) {
			s.config.Log.Warn().Str("database", c.database).Str("schema", c.schema).Str("stream", c.name).
				Float64("lag_seconds", c.lagSeconds).Int64("retained_bytes", c.retainedBytes).
				Msg("a stream holds on to log older than --max-log-age: mend its target and RESUME it, or SKIP ALL or DROP it")
		}
	}
}
