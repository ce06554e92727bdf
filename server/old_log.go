package server

import (
	"time"

	"github.com/freshetdb/freshet/streams/pipeline"
)

// holdsOldLog is true of a stream that is as far behind as would make a data stream let go.
func (s *Server) holdsOldLog(v *pipeline.Vertex) bool {
	return v.Kind == pipeline.Stream && v.OwnLag(s.config.Clock.Now()) > s.config.MaxLogAge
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
	g, err := s.pipeline.Read(s.engine.Store())
	if err != nil {
		s.config.Log.Error().Err(err).Msg("cannot measure the streams' lag")
		return
	}
	for _, v := range g.Vertices {
		if s.holdsOldLog(v) {
			s.config.Log.Warn().Str("database", g.DatabaseName(v)).Str("schema", v.Schema).Str("stream", v.Name).
				Float64("lag_seconds", v.Lag.Seconds()).Int64("retained_bytes", v.RetainedBytes).
				Msg("a stream holds on to log older than --max-log-age: mend its target and RESUME it, or SKIP ALL or DROP it")
		}
	}
}
