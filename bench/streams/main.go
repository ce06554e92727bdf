// Command streams measures how streams scale. Run `make build`, and then from the project's root:
//
//	go run ./bench/streams drain      a large backlog: rate and peak memory
//	go run ./bench/streams idle       the CPU time of idle streams
//	go run ./bench/streams geofence   the cost of a row against few and many polygons
//	go run ./bench/streams latency    from sending an INSERT to its arrival at a webhook
package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/bench/rig"
)

type commands struct {
	Binary   string   `default:"bin/freshet" help:"The server to measure."`
	Drain    drain    `cmd:"" help:"Drain a backlog, and report the rate and the peak memory."`
	Idle     idle     `cmd:"" help:"Compare the CPU time of an idle server with and without streams."`
	Geofence geofence `cmd:"" help:"Compare the cost of a row against few and against many polygons."`
	Latency  latency  `cmd:"" help:"Time commits at a steady rate until they reach a webhook."`
}

func main() {
	var cli commands
	command := kong.Parse(&cli, kong.Name("streams"))
	server, err := rig.Start(cli.Binary)
	command.FatalIfErrorf(err)
	err = command.Run(server)
	server.Close()
	command.FatalIfErrorf(err)
}

// newCounter starts a webhook that counts the objects it gets, none of which may hold another.
func newCounter() (*httptest.Server, *atomic.Int64) {
	var objects atomic.Int64
	return httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		buffer := make([]byte, min(request.ContentLength, 32<<10))
		for err := error(nil); err == nil; {
			var n int
			n, err = io.ReadFull(request.Body, buffer)
			objects.Add(int64(bytes.Count(buffer[:n], []byte("{"))))
		}
	})), &objects
}

// resume times a suspended stream until its backlog is gone.
func resume(server *rig.Server, stream string) (time.Duration, error) {
	began := time.Now()
	if err := server.Exec("ALTER STREAM " + stream + " RESUME"); err != nil {
		return 0, err
	}
	for ; ; time.Sleep(5 * time.Millisecond) {
		state, err := server.Value("SELECT coalesce(last_error, (backlog = 0)::text) FROM freshet.streams WHERE stream_name = '" + stream + "'")
		switch {
		case err != nil || state == "true":
			return time.Since(began), err
		case state != "false":
			return 0, fmt.Errorf("stream %s failed: %s", stream, state)
		}
	}
}
