package monitor

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/streams/sink"
)

// recipe makes a stream that starts at its own commit, and does not scan again the rows that this
// one has published. One that calls out is suspended in that same commit, since the dump may be
// loaded anywhere.
func recipe(f *run.Frame, extra *catalog.Extra) (plug.Recreation, error) {
	cat := f.Catalog()
	s, err := streams.Copy(extra)
	if err != nil || s.Def.draining() {
		return plug.Recreation{}, err
	}
	to, err := sink.Sinks.Get(cat, s.Def.Sink)
	if err != nil {
		return plug.Recreation{}, err
	}
	// Levelling a mirror writes only what the dump caught it without, but would delete other streams' rows.
	now, target := s.Def.current(), tableOf(cat, s)
	levels := now.Result != nil && s.Def.mirrors(now) && target != nil && !sharesTarget(cat, s, target)
	s.Def.InitialScan = s.Def.InitialScan && levels
	create, err := ddl(f, s)
	// The bodies of the query's functions must be read as the stream's runner reads them.
	statements := []string{"SET LOCAL search_path TO DEFAULT", create}
	if s.Def.Suspended || to.Def.Medium != sink.Table {
		statements = append(statements, "ALTER STREAM "+cat.QualifiedName(extra)+" SUSPEND")
	}
	return plug.Recreation{Statements: statements, Settings: s.Def.Settings, Grantable: true}, err
}
