// Command streams measures how streams scale. Run `make build`, and then from the project's root:
//
//	go run ./bench/streams idle       the CPU time of idle streams
//	go run ./bench/streams geofence   the cost of a row against few and many polygons
package main

import (
	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/bench/rig"
)

type commands struct {
	Binary   string   `default:"bin/freshet" help:"The server to measure."`
	Idle     idle     `cmd:"" help:"Compare the CPU time of an idle server with and without streams."`
	Geofence geofence `cmd:"" help:"Compare the cost of a row against few and against many polygons."`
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
