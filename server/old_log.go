package server

import (
	"time"

	"github.com/freshetdb/freshet/server/status"
)

// holdsOldLog is true of a stream that is as far behind as would make a data stream let go.
func (s *Server) holdsOldLog(c status.Consumer) bool {
	return c.Kind == status.Stream && c.Lag > s.config.MaxLogAge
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
	consumers, err := status.Consumers(s.closing, s.engine)
	if err != nil && s.closing.Err() == nil {
		s.config.Log.Error().Err(err).Msg("cannot measure the streams' lag")
	}
	for _, c := range consumers {
		if s.holdsOldLog(c) {
			s.config.Log.Warn().Str("database", c.Database).Str("schema", c.Schema).Str("stream", c.Name).
				Float64("lag_seconds", c.Lag.Seconds()).Int64("retained_bytes", c.RetainedBytes).
				Msg("a stream holds on to log older than --max-log-age: mend its target and RESUME it, or SKIP ALL or DROP it")
		}
	}
}
