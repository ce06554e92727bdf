package object

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Finder resolves the names in statements. A Kind is one.
type Finder[D any] interface {
	Find(env Env, name []string) (*Of[D], error)
	Select(env Env, pattern *pg.RangeVar) ([]*Of[D], error)
}

// Presenter is what the statements that all kinds share, DROP, GRANT, SHOW and DESCRIBE, need of one.
type Presenter[D any] struct {
	Finder Finder[D]
	// FindBurden, if set, finds an object that the role may drop without administering it, or gives nil.
	FindBurden func(f *run.Frame, name []string) (*Of[D], error)
	// DDL is the statement that recreates an object, secrets aside.
	DDL func(*run.Frame, *Of[D]) (string, error)
	// Columns and Describe are DESCRIBE's result.
	Columns  []types.Field
	Describe func(*run.Frame, *Of[D]) ([]types.Value, error)
}

// Statements is a Presenter of any kind.
type Statements interface {
	drop(*run.Frame, *syntax.DropObject) error
	grant(*run.Frame, *syntax.GrantObject) error
	columns(*syntax.ShowObjects) []types.Field
	show(*run.Frame, *syntax.ShowObjects) ([][]types.Value, error)
}

// Register handles the shared statements for these kinds.
func Register(registry *plug.Registry, kinds map[syntax.ObjectKind]Statements) {
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.DropObject) (string, error) {
		return statement.Command(), kinds[statement.Kind].drop(f, statement)
	})
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.GrantObject) (string, error) {
		return statement.Command(), kinds[statement.Kind].grant(f, statement)
	})
	plug.HandleShow(registry,
		func(statement *syntax.ShowObjects) []types.Field { return kinds[statement.Kind].columns(statement) },
		func(f *run.Frame, statement *syntax.ShowObjects) ([][]types.Value, error) {
			return kinds[statement.Kind].show(f, statement)
		})
}

func (p Presenter[D]) drop(f *run.Frame, statement *syntax.DropObject) error {
	found, err := p.findToDrop(f, Name(statement.Name))
	if statement.IfExists && pgerr.Is(err, pgerr.UndefinedObject) {
		f.Notice(pgerr.New(pgerr.SuccessfulCompletion, "%v, skipping", err))
		return nil
	}
	if err != nil {
		return err
	}
	err = f.DDL().Drop(found.Extra, false)
	if pgerr.Is(err, pgerr.DependentObjectsStillExist) {
		return pgerr.From(err).WithHint("Drop or change those objects first.") // these statements have no CASCADE
	}
	return err
}

func (p Presenter[D]) findToDrop(f *run.Frame, name []string) (*Of[D], error) {
	found, refusal := p.Finder.Find(f, name)
	if refusal == nil {
		refusal = MayAdminister(f, found.Extra)
	}
	if p.FindBurden != nil && pgerr.Is(refusal, pgerr.InsufficientPrivilege) {
		if burden, err := p.FindBurden(f, name); burden != nil || err != nil {
			return burden, err
		}
	}
	return found, refusal
}

func (p Presenter[D]) grant(f *run.Frame, statement *syntax.GrantObject) error {
	found, err := p.Finder.Find(f, Name(statement.Name))
	if err != nil {
		return err
	}
	return f.DDL().Grant(found.Extra, statement)
}

func (p Presenter[D]) columns(statement *syntax.ShowObjects) []types.Field {
	if statement.Describe {
		return p.Columns
	}
	return TextColumns("ddl")
}

func (p Presenter[D]) show(f *run.Frame, statement *syntax.ShowObjects) ([][]types.Value, error) {
	objects, err := p.Finder.Select(f, statement.Name)
	rows := make([][]types.Value, len(objects))
	for i := 0; err == nil && i < len(objects); i++ {
		if statement.Describe {
			rows[i], err = p.Describe(f, objects[i])
			continue
		}
		var ddl string
		ddl, err = p.DDL(f, objects[i])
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
