package sql

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/ddl"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/write"
)

func (s *Session) discard(target pg.DiscardMode) (command string, err error) {
	switch target {
	case pg.DiscardMode_DISCARD_PLANS:
		s.plans.clear()
		return "DISCARD PLANS", nil
	case pg.DiscardMode_DISCARD_SEQUENCES:
		write.ForgetSequences(s)
		return "DISCARD SEQUENCES", nil
	case pg.DiscardMode_DISCARD_TEMP:
		return "DISCARD TEMP", ddl.DropTemporary(s)
	}
	return "DISCARD ALL", s.discardAll()
}

// discardAll leaves the session as it was at login, as a pool wants before lending it again.
func (s *Session) discardAll() error {
	if err := s.refuseInBlock("DISCARD ALL"); err != nil {
		return err
	}
	s.closePortals(func(*portal) bool { return true })
	s.deallocateAll()
	s.locks.ReleaseAllSession()
	s.kept.release(&s.variables.keptBytes)
	s.locals, s.variables = plug.Locals{}, variables{version: s.variables.version + 1}
	s.database = s.loginDatabase
	s.settings.ResetAll()
	for _, setting := range []*settings.Setting{settings.SessionAuthorization, settings.Role} {
		s.settings.Put(setting, s.settings.ResetValue(setting), false)
	}
	s.applySettings()
	return ddl.DropTemporary(s)
}
