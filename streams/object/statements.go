package object

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Finder resolves the names in statements. A Kind is one.
type Finder[D any] interface {
	Find(session plug.Session, name []string) (*Of[D], error)
	Select(session plug.Session, pattern *pg.RangeVar) ([]*Of[D], error)
}

// Presenter is what the statements that all kinds share, DROP, GRANT, SHOW and DESCRIBE, need of one.
type Presenter[D any] struct {
	Finder Finder[D]
	// DDL is the statement that recreates an object, secrets aside.
	DDL func(plug.Session, *Of[D]) (string, error)
	// Columns and Describe are DESCRIBE's result.
	Columns  []types.Field
	Describe func(plug.Session, *Of[D]) ([]types.Value, error)
}

// Statements is a Presenter of any kind.
type Statements interface {
	drop(plug.Session, *syntax.DropObject) error
	grant(plug.Session, *syntax.GrantObject) error
	columns(*syntax.ShowObjects) []types.Field
	show(plug.Session, *syntax.ShowObjects) ([][]types.Value, error)
}

// Register handles the shared statements for these kinds.
func Register(registry *plug.Registry, kinds map[syntax.ObjectKind]Statements) {
	plug.HandleCommand(registry, func(session plug.Session, statement *syntax.DropObject) (string, error) {
		return statement.Command(), kinds[statement.Kind].drop(session, statement)
	})
	plug.HandleCommand(registry, func(session plug.Session, statement *syntax.GrantObject) (string, error) {
		return statement.Command(), kinds[statement.Kind].grant(session, statement)
	})
	plug.HandleShow(registry,
		func(statement *syntax.ShowObjects) []types.Field { return kinds[statement.Kind].columns(statement) },
		func(session plug.Session, statement *syntax.ShowObjects) ([][]types.Value, error) {
			return kinds[statement.Kind].show(session, statement)
		})
}

func (p Presenter[D]) drop(session plug.Session, statement *syntax.DropObject) error {
	found, err := p.Finder.Find(session, Name(statement.Name))
	if statement.IfExists && pgerr.Is(err, pgerr.UndefinedObject) {
		session.Notice(pgerr.New(pgerr.SuccessfulCompletion, "%v, skipping", err))
		return nil
	}
	if err != nil {
		return err
	}
	if err := MayAdminister(session, found.Extra); err != nil {
		return err
	}
	err = session.Registry().Schema.Drop(session, found.Extra, false)
	if pgerr.Is(err, pgerr.DependentObjectsStillExist) {
		return pgerr.From(err).WithHint("Drop or change those objects first.") // these statements have no CASCADE
	}
	return err
}

func (p Presenter[D]) grant(session plug.Session, statement *syntax.GrantObject) error {
	found, err := p.Finder.Find(session, Name(statement.Name))
	if err != nil {
		return err
	}
	return session.Registry().Schema.Grant(session, found.Extra, statement)
}

func (p Presenter[D]) columns(statement *syntax.ShowObjects) []types.Field {
	if statement.Describe {
		return p.Columns
	}
	return TextColumns("ddl")
}

func (p Presenter[D]) show(session plug.Session, statement *syntax.ShowObjects) ([][]types.Value, error) {
	objects, err := p.Finder.Select(session, statement.Name)
	rows := make([][]types.Value, len(objects))
	for i := 0; err == nil && i < len(objects); i++ {
		if statement.Describe {
			rows[i], err = p.Describe(session, objects[i])
			continue
		}
		var ddl string
		ddl, err = p.DDL(session, objects[i])
		rows[i] = []types.Value{types.Of(ddl)}
	}
	return rows, err
}

// TextColumns makes result columns of type text.
func TextColumns(names ...string) []types.Field {
	fields := make([]types.Field, len(names))
	for i, name := range names {
		fields[i] = types.Field{Name: name, Type: types.Text}
	}
	return fields
}

// TextOrNull is a text value that is NULL when empty.
func TextOrNull(text string) types.Value {
	if text == "" {
		return types.Null
	}
	return types.Of(text)
}

// NameOf is the bare name of an object, or empty if it does not exist.
func NameOf(cat *catalog.Catalog, id catalog.OID) string {
	if d := cat.Get(id); d != nil {
		return d.Head().Name
	}
	return ""
}
