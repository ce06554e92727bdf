package mirror

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
)

// streamRecipe leaves out a halted stream, which could not be created as it is.
func streamRecipe(session plug.Session, extra *catalog.Extra) (plug.Recreation, error) {
	s, err := streams.Decode(extra)
	if err != nil || s.Def.Halted != "" {
		return plug.Recreation{}, err
	}
	source, name := syntax.QuoteLiteral(s.Def.sourceName(session.Catalog())), syntax.QuoteLiteral(s.Name)
	statements := []string{call("api.create_data_stream(relationalai.api.object_reference('%s', %s), %s)", s.Def.SourceType, source, name)}
	if s.Def.Suspended {
		statements = append(statements, call("api.suspend_data_stream(%s)", name))
	}
	return plug.Recreation{Statements: statements, Settings: s.Def.Settings, Relation: s.Def.Copy, Source: s.Def.Source}, nil
}

// applicationRecipe comes last, as creating a data stream takes an engine that is READY.
func applicationRecipe(_ plug.Session, extra *catalog.Extra) (plug.Recreation, error) {
	app, err := applications.Decode(extra)
	if err != nil {
		return plug.Recreation{}, err
	}
	statements := []string{call("api.delete_engine('%s', TRUE)", managedEngine)}
	for _, e := range app.Def.Engines {
		name := syntax.QuoteLiteral(e.Name)
		if statements = append(statements, call("api.create_engine(%s, '%s')", name, e.Size)); e.Suspended {
			statements = append(statements, call("api.suspend_engine(%s)", name))
		}
	}
	if app.Def.Suspended {
		statements = append(statements, call("app.suspend_cdc()"))
	}
	return plug.Recreation{Statements: statements, Last: true}, nil
}

func call(format string, args ...any) string {
	return "CALL relationalai." + fmt.Sprintf(format, args...)
}
