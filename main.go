// Freshet is a PostgreSQL-compatible database whose changes flow out and whose queries reach out.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/internal/version"
	"github.com/freshetdb/freshet/server"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run the database server."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

type serveCommand struct {
	server.Flags `embed:""`
}

func (c *serveCommand) Run(ctx context.Context) error {
	return server.Run(ctx, server.Config{Flags: c.Flags, Log: server.NewLogger(os.Stderr, c.LogLevel)}, os.Stdout)
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("freshet", version.Release)
	return err
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	command := kong.Parse(&commands{},
		kong.Name("freshet"),
		kong.Description("A PostgreSQL-compatible database with streams and external tables."),
		kong.DefaultEnvars("FRESHET"),
		kong.Vars(server.FlagDefaults),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	command.FatalIfErrorf(command.Run())
}
