package run_test

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/sql"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/session"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// engine is a database with the function crash(), which panics, and the immutable planned(), which
// counts the plans that it has been folded into.
type engine struct {
	*sql.Engine
	t     *testing.T
	plans int
}

func open(t *testing.T) *engine {
	store, err := storage.Open("data", storage.Options{FS: vfs.NewMem()})
	sqltest.Must(t, err)
	t.Cleanup(func() { sqltest.Must(t, store.Close()) })
	e, registry := &engine{t: t}, plug.NewRegistry()
	declare := func(name string, compute func(*run.Frame) (types.Value, error)) {
		registry.AddFunctions(run.Function{
			Function: builtin.Function{Name: name, Result: types.Int4},
			ScalarIn: run.OnValues(func(f *run.Frame, _ []types.Value) (types.Value, error) { return compute(f) }),
		})
	}
	declare("crash", func(*run.Frame) (types.Value, error) { panic("a bug") })
	declare("planned", func(*run.Frame) (types.Value, error) {
		e.plans++
		return types.Int(0), nil
	})
	e.Engine, err = sql.Open(store, registry, sql.Options{Now: time.Now, MaxConnections: 10})
	sqltest.Must(t, err)
	return e
}

// client ignores results.
type client struct{ session.Client }

func (*client) Columns([]*plan.Column, session.Formats) {}
func (*client) Rows(types.Batch, session.Formats) error { return nil }
func (*client) Complete(string, int64)                  {}
func (*client) Notice(string, *pgerr.Error)             {}
func (*client) SettingChanged(string, string)           {}

func (e *engine) connect() *session.Session {
	s, err := e.Connect(session.Login{User: "postgres", Database: "postgres"}, &client{})
	sqltest.Must(e.t, err)
	e.t.Cleanup(s.Close)
	return s
}

// plansMadeBy runs some texts, and counts the plans that were made for them.
func (e *engine) plansMadeBy(s *session.Session, texts ...string) int {
	e.t.Helper()
	before := e.plans
	for _, text := range texts {
		sqltest.Must(e.t, s.Query(text))
	}
	return e.plans - before
}

func TestAPanicFailsOneStatement(t *testing.T) {
	e := open(t)
	s := e.connect()
	if err := s.Query("BEGIN; SELECT pg_advisory_xact_lock(1); SELECT crash()"); !pgerr.Is(err, pgerr.InternalError) {
		t.Fatal(err)
	}
	if status, locks := s.Ready(), e.Store().Locks().Locks(); status != session.InFailedTransaction || len(locks) > 0 {
		t.Errorf("status %c, with the locks %v", status, locks)
	}
	sqltest.Must(t, s.Query("ROLLBACK; SELECT 1"))
}

func TestTextsOfOneShapeShareAPlan(t *testing.T) {
	e := open(t)
	made := e.plansMadeBy(e.connect(),
		"SELECT planned() FROM generate_series(1, 9) n WHERE n = 1",
		"SELECT planned() FROM generate_series(1, 9) n WHERE n=2 -- again")
	if made != 1 {
		t.Errorf("%d plans were made", made)
	}
}

func TestDDLCostsOnlyThePlansThatItTouches(t *testing.T) {
	e := open(t)
	reader, admin := e.connect(), e.connect()
	const query = "SELECT planned(), * FROM v"
	e.plansMadeBy(admin, `CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (n int, m mood); CREATE VIEW v AS TABLE t;
		CREATE TABLE other (n int); CREATE ROLE clerk; GRANT SELECT ON v TO clerk`)
	e.plansMadeBy(reader, "SET ROLE clerk; SET search_path = first, public", query)
	for _, step := range []struct {
		ddl   string
		plans int
	}{
		{"CREATE TABLE another (n int); CREATE TEMP TABLE v (n int); DROP TABLE v", 0},
		{"TRUNCATE other; ANALYZE other; CREATE INDEX ON other (n); CREATE ROLE visitor", 0},
		{"BEGIN; DROP VIEW v; ROLLBACK", 0},
		{"CREATE INDEX ON t (n)", 1},
		{"TRUNCATE t", 1},
		{"ALTER TYPE mood ADD VALUE 'sad'", 1},
		{"GRANT visitor TO clerk", 1},
		{"CREATE SCHEMA first AUTHORIZATION clerk", 1},
		{"CREATE TABLE first.elsewhere (n int)", 0},
		{"CREATE TABLE first.v (n int); GRANT SELECT ON first.v TO clerk", 1},
	} {
		e.plansMadeBy(admin, step.ddl)
		if made := e.plansMadeBy(reader, query, query); made != step.plans {
			t.Errorf("%d plans were made after %s", made, step.ddl)
		}
	}
}
