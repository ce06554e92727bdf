package server

import (
	"github.com/freshetdb/freshet/sql"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
)

// openEngine opens the store, plugs each feature into SQL and starts the background work.
func (s *Server) openEngine() error {
	config := &s.config
	store, err := storage.Open(config.Data, storage.Options{FS: config.FS, Logger: config.Log, Now: config.Clock.Now})
	if err != nil {
		return err
	}
	s.onClose(store.Close)

	registry := plug.NewRegistry()
	write.Register(registry)

	s.engine, err = sql.Open(store, registry, sql.Options{Log: config.Log, Now: config.Clock.Now, MaxConnections: config.MaxConnections})
	return err
}
