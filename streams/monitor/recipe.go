package monitor

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/streams/object"
)

// recipe makes a stream that starts at its own commit, and does not scan again the rows that this
// one has published.
func recipe(session plug.Session, extra *catalog.Extra) (plug.Recreation, error) {
	s, err := streams.Decode(extra)
	if err != nil || s.Def.draining() {
		return plug.Recreation{}, err
	}
	s.Def.InitialScan = false
	create, err := ddl(session, s)
	cat := session.Catalog()
	// A filter is kept as written, so it may name a type without its schema.
	statements := []string{"SET LOCAL search_path = " + quoteNames(typeSchemas(cat, s), ", "), create}
	if s.Def.Suspended {
		statements = append(statements, "ALTER STREAM "+cat.QualifiedName(extra)+" SUSPEND")
	}
	return plug.Recreation{Statements: statements, Settings: s.Def.Settings, Grantable: true}, err
}

func typeSchemas(cat *catalog.Catalog, s *stream) []string {
	names := []string{"pg_catalog"}
	for _, id := range s.Uses {
		if enum := cat.Enum(id); enum != nil {
			names = append(names, object.NameOf(cat, enum.Parent))
		}
	}
	return names
}
