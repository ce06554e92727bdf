// Freshet is a PostgreSQL-compatible database whose changes flow out and whose queries reach out.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/internal/version"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/server/demo"
	"github.com/freshetdb/freshet/server/safety"
	"github.com/freshetdb/freshet/sql/dump"
	"github.com/freshetdb/freshet/storage"
)

type commands struct {
	Serve      serveCommand      `cmd:"" help:"Run the database server."`
	Demo       demoCommand       `cmd:"" help:"Show a geofence alert, a synced copy and a pushed-down join, on a throwaway server."`
	Datastream datastreamCommand `cmd:"" help:"Serve files and other databases to DATASTREAM external tables."`
	Check      checkCommand      `cmd:"" help:"Verify the data folder of a stopped server, or a backup."`
	Restore    restoreCommand    `cmd:"" help:"Verify a backup and copy it into an empty data folder."`
	Dump       dumpCommand       `cmd:"" help:"Write everything on a running server as one psql script."`
	Health     healthCommand     `cmd:"" help:"Exit with 0 if a server takes connections, and else with 1."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

type serveCommand struct {
	server.Flags `embed:""`
}

// Help explains the variables that have no flag.
func (*serveCommand) Help() string {
	return "FRESHET_PASSWORD sets the password of postgres, without which the server listens on loopback alone. " +
		"A variable that starts with FRESHET_SECRET_ holds a secret that SQL can name as 'env:FRESHET_SECRET_NAME'."
}

// outliveTerminal keeps a server up when its terminal closes, when a log rotator asks it to reload, and when the reader
// of its log goes away. There is nothing to reload: certificates and secrets are read at each use.
func outliveTerminal() { signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) }

func (c *serveCommand) Run(ctx context.Context) error {
	outliveTerminal()
	log := server.NewLogger(os.Stderr, c.LogLevel)
	datastream.RouteLogs(log)
	return server.Run(ctx, server.Config{Flags: c.Flags, Password: os.Getenv("FRESHET_PASSWORD"), Log: log}, os.Stdout)
}

type demoCommand struct {
	demo.Flags `embed:""`
}

func (c *demoCommand) Run(ctx context.Context) error {
	// Neither a reader that leaves early, such as head, nor a closed terminal may end the demo before it has
	// cleaned up.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	log := server.NewLogger(os.Stderr, "error")
	datastream.RouteLogs(log)
	if err := demo.Run(ctx, c.Flags, os.Stdout, log); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

type datastreamCommand struct {
	Config   string `required:"" placeholder:"FILE" help:"The JSON file that lists the datasources."`
	LogLevel string `default:"info" enum:"debug,info,warn,error" help:"The least severe messages to log: ${enum}."`
}

func (c *datastreamCommand) Run(ctx context.Context) error {
	outliveTerminal()
	log := server.NewLogger(os.Stderr, c.LogLevel)
	datastream.RouteLogs(log)
	return gateway.Run(ctx, c.Config, log)
}

type checkCommand struct {
	Data string `default:"./freshet-data" placeholder:"DIR" help:"The folder to verify (default: ${default})."`
}

func (c *checkCommand) Run(ctx context.Context) error {
	return safety.Check(ctx, c.Data, storage.Options{}, os.Stdout)
}

type restoreCommand struct {
	From string `arg:"" help:"The folder that BACKUP TO wrote."`
	Data string `default:"./freshet-data" placeholder:"DIR" help:"The folder to fill, which must be missing or empty (default: ${default})."`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	return safety.Restore(ctx, c.From, c.Data, storage.Options{}, os.Stdout)
}

type dumpCommand struct {
	dump.Login `embed:""`
}

func (c *dumpCommand) Run(ctx context.Context) error {
	conn, err := c.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return dump.Write(ctx, conn, os.Stdout)
}

type healthCommand struct {
	server.Addresses `embed:""`
}

func (c *healthCommand) Run(ctx context.Context) error { return server.CheckHealth(ctx, c.Addresses) }

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("freshet %s\n%s\n", version.Release, version.Build())
	return err
}

// freeHostFlag lets -h name the host of a dump, as it does in psql.
func freeHostFlag(parser *kong.Kong) error {
	if len(os.Args) > 2 && os.Args[1] == "dump" {
		parser.Model.HelpFlag.Short = '?'
	}
	return nil
}

// serviceLink matches what Kubernetes and Docker put in NAME_PORT for a service called NAME.
var serviceLink = regexp.MustCompile(`^(tcp|udp|sctp)://`)

// ignoreServiceLinks keeps a service named freshet from setting a flag.
func ignoreServiceLinks(parser *kong.Kong) error {
	isLink := func(variable string) bool {
		return strings.HasSuffix(variable, "_PORT") && serviceLink.MatchString(os.Getenv(variable))
	}
	for _, command := range parser.Model.Children {
		for _, flag := range command.Flags {
			flag.Envs = slices.DeleteFunc(slices.Clone(flag.Envs), isLink)
			flag.Tag.Envs = flag.Envs
		}
	}
	return nil
}

// grammar is what kong needs beside the tags of [commands].
func grammar() []kong.Option {
	return []kong.Option{
		kong.Name("freshet"),
		kong.Description("A PostgreSQL-compatible database with streams and external tables.\n\n" +
			"Every flag is also a variable: --tls-cert is FRESHET_TLS_CERT. For a tour, run \"freshet demo\"."),
		kong.DefaultEnvars("FRESHET"),
		kong.Vars(server.FlagDefaults),
		kong.PostBuild(freeHostFlag),
		kong.PostBuild(ignoreServiceLinks),
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	command := kong.Parse(&commands{}, append(grammar(), kong.BindTo(ctx, (*context.Context)(nil)))...)
	command.FatalIfErrorf(command.Run())
}
