package datastream

import (
	"io"
	"strings"

	"github.com/rs/zerolog"
	"google.golang.org/grpc/grpclog"
)

// RouteLogs sends gRPC's own messages to log. It is global, and must come before any use of gRPC.
// gRPC's warnings repeat errors that a query reports anyway, so they are logged at debug.
func RouteLogs(log zerolog.Logger) {
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, logWriter{log, zerolog.DebugLevel},
		logWriter{log, zerolog.ErrorLevel}))
}

type logWriter struct {
	log   zerolog.Logger
	level zerolog.Level
}

func (w logWriter) Write(line []byte) (int, error) {
	w.log.WithLevel(w.level).Str("from", "grpc").Msg(strings.TrimSpace(string(line)))
	return len(line), nil
}
