package mirror

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
)

// streamRecipe creates a running stream anew, and restores any other over the rows of its copy.
func streamRecipe(f *run.Frame, extra *catalog.Extra) (plug.Recreation, error) {
	s, err := streams.Copy(extra)
	if err != nil {
		return plug.Recreation{}, err
	}
	source, name := syntax.QuoteLiteral(s.Def.sourceName(f.Catalog())), syntax.QuoteLiteral(s.Name)
	recreation := plug.Recreation{
		Settings: s.Def.Settings, Relation: s.Def.Copy, Source: s.Def.Source,
		Standing: s.Def.Suspended || s.Def.Halted != "",
	}
	statement := call("api.create_data_stream(relationalai.api.object_reference('%s', %s), %s)",
		s.Def.SourceType, source, name)
	if recreation.Standing {
		status, reason := suspended, ""
		if s.Def.Halted != "" {
			status, reason = s.Def.Halted, s.Def.Halts[len(s.Def.Halts)-1].Reason
		}
		statement = call("api.restore_data_stream(%s, '%s', %s, '%s', %s, %t, %t)",
			name, s.Def.SourceType, source, status, syntax.QuoteLiteral(reason),
			f.Catalog().Relation(s.Def.Source) != nil, s.Def.Suspended)
	}
	recreation.Statements = []string{statement}
	return recreation, nil
}

// applicationRecipe comes last, as creating a data stream takes an engine that is READY.
func applicationRecipe(_ *run.Frame, extra *catalog.Extra) (plug.Recreation, error) {
	app, err := applications.Copy(extra)
	if err != nil {
		return plug.Recreation{}, err
	}
	statements := []string{call("api.delete_engine('%s', TRUE)", managedEngine)}
	for _, e := range app.Def.Engines {
		name := syntax.QuoteLiteral(e.Name)
		statements = append(statements, call("api.create_engine(%s, '%s')", name, e.Size))
		if e.Suspended {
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
