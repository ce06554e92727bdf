// Package sql is the door to the SQL engine: [Open] it on a store, and then [Engine.Connect] a client
// or make a background worker with [Engine.NewWorker].
//
// Behind the door, package session keeps what belongs to a client, txn a transaction, and run a
// statement. A query passes through syntax, bind, optimize and exec. Features register with plug.
package sql

import (
	"context"
	"strconv"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/sql/advisory"
	"github.com/freshetdb/freshet/sql/catalog"
	_ "github.com/freshetdb/freshet/sql/datatype" // the types that declare themselves
	"github.com/freshetdb/freshet/sql/datatype/textsearch/queries"
	"github.com/freshetdb/freshet/sql/ddl"
	"github.com/freshetdb/freshet/sql/dump"
	_ "github.com/freshetdb/freshet/sql/extension" // and the extensions
	"github.com/freshetdb/freshet/sql/extension/statements"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/routine"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/sequences"
	"github.com/freshetdb/freshet/sql/session"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/system"
	"github.com/freshetdb/freshet/sql/trigger"
	"github.com/freshetdb/freshet/storage"
)

// Options configure an engine.
type Options struct {
	Log zerolog.Logger
	// Now is the clock that SQL reads.
	Now            func() time.Time
	MaxConnections int
	// TLS is what the setting ssl reports.
	TLS bool
	// ColumnCacheBytes is the budget of the column cache.
	ColumnCacheBytes int64
}

// Engine is an open database, with the directory of its clients. It is safe for concurrent use.
type Engine struct {
	*session.Directory
	shared *run.Shared
}

// Open loads the catalog, or makes that of a new store. The registry must not change afterwards.
// Close every session and worker, then the engine, and then the store.
func Open(store *storage.Store, registry *plug.Registry, options Options) (*Engine, error) {
	shared := &run.Shared{
		Store: store, Features: registry.Features, Log: options.Log, Now: options.Now,
		Facts: map[string]string{
			settings.MaxConnections.Name: strconv.Itoa(options.MaxConnections),
			"ssl":                        settings.FormatBool(options.TLS),
		},
	}
	sequences.Register(registry)
	advisory.Register(registry)
	queries.Register(registry)
	trigger.Register(registry)
	ddl.Register(registry)
	routine.Register(registry)
	dump.Register(registry)
	statements.Register(registry)
	directory := session.NewDirectory(shared, registry, options.MaxConnections)
	system.Register(registry)
	if err := catalog.Open(context.Background(), store, systemViews(registry), registry.NewDefinition); err != nil {
		return nil, err
	}
	shared.Segments = segment.NewCache(store, options.ColumnCacheBytes)
	engine := &Engine{directory, shared}
	if err := engine.AsSuperuser(context.Background(), catalog.RelationalAI, ddl.DropLeftovers); err != nil {
		engine.Close()
		return nil, err
	}
	return engine, nil
}

func systemViews(registry *plug.Registry) []catalog.SystemView {
	views := make([]catalog.SystemView, len(registry.Views))
	for i, view := range registry.Views {
		views[i] = catalog.SystemView{
			Schema: view.Schema, Name: view.Name, ID: view.ID, Columns: view.Columns, Private: view.Private,
			Query: view.Query,
		}
	}
	return views
}

// NewWorker makes a runner that no client is attached to. The caller must Close it. Its transactions
// show in pg_stat_activity, and fail with 57014 when they are cancelled or stand in the way of DDL.
func (e *Engine) NewWorker(database, role catalog.OID, settings map[string]string) (*run.Runner, error) {
	worker, err := e.newRunner(database, role, settings)
	if err == nil {
		e.Supervise(worker)
	}
	return worker, err
}

func (e *Engine) newRunner(database, role catalog.OID, settings map[string]string) (*run.Runner, error) {
	owner := e.Catalog().Role(role)
	if owner == nil {
		return nil, pgerr.New(pgerr.UndefinedObject, "role with OID %d does not exist", role)
	}
	worker := run.NewRunner(e.shared, database, owner, nil)
	for name, value := range settings {
		if err := worker.InitSetting(name, value); err != nil {
			return nil, err
		}
	}
	return worker, nil
}

// AsSuperuser does the server's own work in a transaction. Of the databases, only
// [catalog.RelationalAI] is sure to exist.
func (e *Engine) AsSuperuser(ctx context.Context, database catalog.OID, work func(*run.Frame) error) error {
	worker, err := e.newRunner(database, catalog.BootstrapRole, map[string]string{"search_path": ""})
	if err != nil {
		return err
	}
	defer worker.Close()
	return worker.Transact(ctx, storage.ReadCommitted, work)
}

// Close gives back the memory of the engine's caches.
func (e *Engine) Close() { e.shared.Segments.Close() }

// Store holds the engine's data.
func (e *Engine) Store() *storage.Store { return e.shared.Store }

// Catalog is the latest committed one.
func (e *Engine) Catalog() *catalog.Catalog { return catalog.Latest(e.shared.Store) }

// ColumnCacheBytes is the memory that the column cache holds.
func (e *Engine) ColumnCacheBytes() int64 { return e.shared.Segments.Bytes() }
