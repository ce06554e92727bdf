package sql

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
)

// deafClient ignores results.
type deafClient struct{ Client }

func (deafClient) Columns([]*plan.Column, Formats) {}
func (deafClient) Rows(types.Batch, Formats) error { return nil }
func (deafClient) Complete(string, int64)          {}
func (deafClient) SettingChanged(string, string)   {}

// openSession gives a session on an engine that has the function crash().
func openSession(t *testing.T) *Session {
	store, err := storage.Open("data", storage.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	registry := plug.NewRegistry()
	write.Register(registry)
	registry.Functions.Add(fact("crash", types.Int4, func(*Session) types.Value { panic("a bug") }))
	engine, err := Open(store, registry, Options{Now: time.Now, MaxConnections: 1})
	if err != nil {
		t.Fatal(err)
	}
	s, err := engine.Connect(Login{User: "postgres", Database: "postgres"}, deafClient{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestAPanicFailsOneStatement(t *testing.T) {
	s := openSession(t)
	if err := s.Query("BEGIN; SELECT pg_advisory_xact_lock(1); SELECT crash()"); !pgerr.Is(err, pgerr.InternalError) {
		t.Fatal(err)
	}
	if status, locks := s.Ready(), s.engine.store.Locks().Locks(); status != InFailedTransaction || len(locks) > 0 {
		t.Errorf("status %c, with the locks %v", status, locks)
	}
	if err := s.Query("ROLLBACK; SELECT 1"); err != nil {
		t.Error(err)
	}
}

func TestTextsOfOneShapeShareAPlan(t *testing.T) {
	s := openSession(t)
	for _, text := range []string{"SELECT n FROM generate_series(1, 9) n WHERE n = 1", "SELECT n FROM generate_series(1, 9) n WHERE n=2 -- again"} {
		if err := s.Query(text); err != nil {
			t.Fatal(err)
		}
	}
	plans := 0
	for _, variants := range s.plans.byShape {
		plans += len(variants)
	}
	if plans != 1 {
		t.Errorf("%d plans are cached", plans)
	}
}
