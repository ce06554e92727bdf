//go:build interop

package applications

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/peer"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// database is an empty one, in the locale C.UTF-8.
type database struct {
	port int
	name string
}

// command runs a program that finds the database in its environment.
func (d database) command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "DATABASE_URL="+peer.PostgresURL(d.port, d.name), "LC_ALL=C.UTF-8", "TZ=UTC",
		"PGHOST=127.0.0.1", fmt.Sprint("PGPORT=", d.port), "PGUSER=postgres", "PGDATABASE="+d.name)
	return cmd
}

// output is what a program prints. It must succeed.
func output(t *testing.T, cmd *exec.Cmd, env ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Env, cmd.Stderr = append(cmd.Env, env...), &complaints
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, printed, &complaints)
	}
	return string(printed)
}

func onBothServers(t *testing.T, name string, run func(*testing.T, database) string) {
	path := filepath.Join("testdata", name+".out")
	t.Run("PostgreSQL", func(t *testing.T) {
		oracle := sqltest.StartOracle(t)
		printed := run(t, database{oracle.Port, oracle.NewDatabase(t, "LOCALE_PROVIDER builtin BUILTIN_LOCALE 'C.UTF-8'")})
		if flag.Lookup("rewrite").Value.String() == "true" {
			sqltest.Must(t, os.WriteFile(path, []byte(printed), 0o600))
		}
		requireOutput(t, path, printed)
	})
	t.Run("Freshet", func(t *testing.T) {
		server := testserver.Start(t)
		server.Connect().Exec("CREATE DATABASE app")
		requireOutput(t, path, run(t, database{server.Port(), "app"}))
	})
}

func requireOutput(t *testing.T, path, printed string) {
	t.Helper()
	diff := exec.CommandContext(t.Context(), "diff", "-u", path, "-")
	diff.Stdin = strings.NewReader(printed)
	if difference, err := diff.CombinedOutput(); err != nil || printed == "" {
		t.Errorf("the output is empty or not the one kept: %v\n%s", err, difference)
	}
}

func installed(t *testing.T, language string) string {
	t.Helper()
	folder, err := peer.Applications(language)
	sqltest.Must(t, err)
	return folder
}

func TestInteropRiver(t *testing.T) {
	river := filepath.Join(t.TempDir(), "river")
	output(t, exec.CommandContext(t.Context(), "go", "build", "-C", "testdata/river", "-o", river))
	onBothServers(t, "river", func(t *testing.T, d database) string { return output(t, d.command(t, river)) })
}

func TestInteropPgBoss(t *testing.T)         { onNode(t, "pg-boss") }
func TestInteropGraphileWorker(t *testing.T) { onNode(t, "graphile-worker") }
func TestInteropSequelize(t *testing.T)      { onNode(t, "sequelize") }
func TestInteropTypeORM(t *testing.T)        { onNode(t, "typeorm") }
func TestInteropKnex(t *testing.T)           { onNode(t, "knex") }

func onNode(t *testing.T, name string) {
	folder := installed(t, "node")
	onBothServers(t, name, func(t *testing.T, d database) string {
		return output(t, d.command(t, folder+"/bin/node", "testdata/"+name+".cjs"), "NODE_PATH="+folder+"/node_modules")
	})
}

func TestInteropActiveRecord(t *testing.T) {
	onBothServers(t, "activerecord", func(t *testing.T, d database) string {
		return output(t, d.command(t, "ruby", "testdata/activerecord.rb"))
	})
}

func TestInteropDjango(t *testing.T) {
	python := installed(t, "python") + "/bin/python"
	onBothServers(t, "django", func(t *testing.T, d database) string {
		project := t.TempDir() // Django writes its migrations there.
		sqltest.Must(t, os.CopyFS(project, os.DirFS("testdata/django")))
		return output(t, d.command(t, python, project+"/run.py"), "DJANGO_SETTINGS_MODULE=settings")
	})
}
