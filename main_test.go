package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/server"
)

// eachFlag visits the flags of every command, with what that command's --help prints, on one line.
func eachFlag(t *testing.T, visit func(command *kong.Node, flag *kong.Flag, help string)) {
	var out strings.Builder
	parser, err := kong.New(&commands{}, append(grammar(), kong.Writers(&out, &out), kong.Exit(func(int) {}))...)
	sqltest.Must(t, err)
	for _, command := range parser.Model.Children {
		out.Reset()
		_, _ = parser.Parse([]string{command.Name, "--help"}) // having not exited, it may miss an argument
		if command.Help == "" || !strings.HasPrefix(out.String(), "Usage: freshet "+command.Name) {
			t.Errorf("%s has no help:\n%s", command.Name, &out)
		}
		for _, flag := range command.Flags {
			visit(command, flag, strings.Join(strings.Fields(out.String()), " "))
		}
	}
}

func TestHelpExplainsEveryFlagAndItsVariable(t *testing.T) {
	eachFlag(t, func(command *kong.Node, flag *kong.Flag, help string) {
		explanation := strings.TrimSuffix(flag.Help, ".")
		variable := "$FRESHET_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if explanation == "" || !strings.Contains(help, explanation+" ("+variable) {
			t.Errorf("%s --%s needs an explanation and then %s in:\n%s", command.Name, flag.Name, variable, help)
		}
	})
}

func TestTheManualNamesEveryFlag(t *testing.T) {
	var manual strings.Builder
	for _, page := range manualPages(t) {
		manual.WriteString(read(t, page))
	}
	eachFlag(t, func(command *kong.Node, flag *kong.Flag, _ string) {
		if !strings.Contains(manual.String(), "--"+flag.Name) &&
			!strings.Contains(manual.String(), "`-"+string(flag.Short)+"`") {
			t.Errorf("no page names %s --%s", command.Name, flag.Name)
		}
	})
}

func TestKubernetesServiceVariablesSetNoFlag(t *testing.T) {
	parse := func(args ...string) (parsed commands) {
		parser, err := kong.New(&parsed, grammar()...)
		sqltest.Must(t, err)
		_, err = parser.Parse(args)
		sqltest.Must(t, err)
		return parsed
	}
	t.Setenv("PGPORT", "6543")
	lines := []string{"serve", "demo", "datastream --config c", "check", "restore b", "dump", "health", "version"}
	plain := map[string]commands{}
	for _, line := range lines {
		plain[line] = parse(strings.Fields(line)...)
	}
	for _, service := range []string{"FRESHET", "FRESHET_HTTP", "FRESHET_DATA"} {
		for suffix, value := range map[string]string{
			"_PORT": "tcp://127.0.0.2:5432", "_SERVICE_HOST": "127.0.0.2", "_SERVICE_PORT": "5432",
			"_SERVICE_PORT_HTTP": "8432", "_PORT_5432_TCP": "tcp://127.0.0.2:5432",
			"_PORT_5432_TCP_PORT": "5432", "_PORT_5432_TCP_ADDR": "127.0.0.2",
		} {
			t.Setenv(service+suffix, value)
		}
	}
	for _, line := range lines {
		if got := parse(strings.Fields(line)...); !reflect.DeepEqual(got, plain[line]) {
			t.Errorf("%s has the flags %+v", line, got)
		}
	}
	t.Setenv("FRESHET_PORT", "7654")
	if got := parse("dump").Dump.Port; got != "7654" {
		t.Errorf("a port of one's own became %s", got)
	}
}

func TestServersOutliveAHangUp(t *testing.T) {
	config := filepath.Join(t.TempDir(), "missing.json")
	for name, run := range map[string]func(context.Context) error{
		"serve":      (&serveCommand{server.Flags{Data: t.TempDir(), Limits: server.Limits{Memory: 1}}}).Run,
		"datastream": (&datastreamCommand{Config: config}).Run,
	} {
		// Listening undoes an earlier Ignore. Each command then stops at its first check.
		heard := make(chan os.Signal, 1)
		signal.Notify(heard, syscall.SIGHUP)
		signal.Stop(heard)
		if err := run(t.Context()); err == nil || !signal.Ignored(syscall.SIGHUP) {
			t.Errorf("%s gave %v, and would end at SIGHUP", name, err)
		}
	}
}
