package server

import (
	"context"

	"github.com/freshetdb/freshet/external"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/server/safety"
	"github.com/freshetdb/freshet/sql"
	"github.com/freshetdb/freshet/sql/ddl"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams"
)

// openEngine opens the store, plugs each feature into SQL and starts the background work.
func (s *Server) openEngine() error {
	config := &s.config
	dialer, err := outbound.NewDialer(config.DenyOutbound)
	if err != nil {
		return err
	}
	store, err := storage.Open(config.Data, storage.Options{
		FS: config.FS, Logger: config.Log, Now: config.Clock.Now,
		CacheBytes: config.cacheBytes(), MaxTxnBytes: int64(config.MaxTransactionMemory),
	})
	if err != nil {
		return err
	}
	s.onClose(store.Close)

	registry := plug.NewRegistry()
	safety.Register(registry)
	s.onClose(external.Register(registry, dialer).Close)
	consumers := streams.Register(registry, streams.Config{
		Dialer: dialer, Log: config.Log, Clock: config.Clock, MaxLogAge: config.MaxLogAge, Drivers: config.Drivers,
	})

	s.engine, err = sql.Open(store, registry, sql.Options{
		Log: config.Log, Now: config.Clock.Now, TLS: s.certificate != nil,
		MaxConnections: config.MaxConnections, ColumnCacheBytes: int64(config.ColumnCache),
	})
	if err != nil {
		return err
	}
	if err := ddl.SettleDefinitions(context.Background(), s.engine, config.Log); err != nil {
		return err
	}
	s.pipeline = consumers.Pipeline
	consumers.Start(s.engine)
	s.onClose(func() error {
		consumers.Close()
		s.engine.Close()
		return nil
	})
	return nil
}
