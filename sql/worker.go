package sql

import (
	"context"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/storage"
)

var _ plug.Engine = (*Engine)(nil)

// worker is a session with no client.
type worker struct{ *Session }

// NewWorker implements [plug.Engine].
func (e *Engine) NewWorker(database, role catalog.OID, settings map[string]string) (plug.Worker, error) {
	owner := e.Catalog().Role(role)
	if owner == nil {
		return nil, pgerr.New(pgerr.UndefinedObject, "role with OID %d does not exist", role)
	}
	s := e.newSession(database, owner, nil)
	for name, value := range settings {
		if err := s.initSetting(name, value); err != nil {
			return nil, err
		}
	}
	s.applySettings()
	return worker{s}, nil
}

// AsSuperuser does the server's own work in a transaction. Of the databases, only
// [catalog.RelationalAI] is sure to exist.
func (e *Engine) AsSuperuser(ctx context.Context, database catalog.OID, work func(plug.Session) error) error {
	w, err := e.NewWorker(database, catalog.BootstrapRole, map[string]string{"search_path": ""})
	if err != nil {
		return err
	}
	defer w.Close()
	return w.Transact(ctx, storage.ReadCommitted, work)
}

func (w worker) Transact(ctx context.Context, isolation storage.Isolation, work func(plug.Session) error) error {
	return w.transact(ctx, isolation, work)
}

// transact runs work in a transaction of its own, which no client's message has asked for.
func (s *Session) transact(ctx context.Context, isolation storage.Isolation, work func(plug.Session) error) (err error) {
	defer func() {
		s.parsing.Release()
		if cause := recover(); cause != nil {
			err = s.panicked(cause)
		}
		if err != nil {
			s.rollback()
		}
	}()
	s.activity.ctx = ctx
	s.activity.update(func(r *report) { r.queryStart = s.engine.options.Now() })
	s.begin(modes{isolation: isolationNames[isolation]}, s.activity.queryStart)
	s.draft.Refresh()
	if err := work(s); err != nil {
		return err
	}
	return s.commit()
}
