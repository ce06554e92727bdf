package mirror

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
	"github.com/freshetdb/freshet/storage/lock"
)

// objectReference gives {"type": ..., "name": ...}. A reference only names an object: whoever uses
// one resolves it again, with their own rights.
var objectReference = run.Function{
	Function: builtin.Function{
		Schema: apiSchema, Name: "object_reference", Volatility: builtin.Stable,
		Args: []*types.Type{types.Text, types.Text}, ArgNames: []string{"type", "name"}, Result: types.JSONB,
	},
	ScalarIn: run.OnValues(func(f *run.Frame, args []types.Value) (types.Value, error) {
		objectType := strings.ToUpper(args[0].Text())
		relation, err := resolve(f, objectType, args[1].Text())
		if err != nil {
			return types.Null, err
		}
		name := jsonb.AppendString(nil, fullName(f.Catalog(), relation))
		return types.JSONB.Parse(f, fmt.Sprintf(`{"type": "%s", "name": %s}`, objectType, name))
	}),
}

// dereference gives what a reference names, and the type that it names it by.
func dereference(env Env, reference *jsonb.Value) (_ *catalog.Relation, objectType string, err error) {
	kind, name := reference.Field("type"), reference.Field("name")
	if kind == nil || name == nil {
		return nil, "", pgerr.New(pgerr.InvalidParameterValue, "object_reference is not an object reference").
			WithHint("Make one with relationalai.api.object_reference(type, name).")
	}
	objectType = strings.ToUpper(kind.Text())
	relation, err := resolve(env, objectType, name.Text())
	return relation, objectType, err
}

// resolve finds a table or a view that the role may read. A materialized view passes for either.
func resolve(env Env, objectType, name string) (*catalog.Relation, error) {
	kind, known := map[string]catalog.Kind{"TABLE": catalog.TableKind, "VIEW": catalog.ViewKind}[objectType]
	if !known {
		return nil, pgerr.New(pgerr.InvalidParameterValue,
			`the type of an object reference must be TABLE or VIEW, not "%s"`, objectType)
	}
	parts, err := syntax.ParseName(name)
	if err != nil {
		return nil, err
	}
	relation, err := env.Relation(parts, lock.AccessShare, catalog.Select)
	switch {
	case pgerr.Is(err, pgerr.InvalidCatalogName) || pgerr.Is(err, pgerr.InvalidSchemaName):
		return nil, pgerr.New(pgerr.UndefinedTable, `relation "%s" does not exist`, strings.Join(parts, "."))
	case err == nil && relation.Kind() != kind && relation.Kind() != catalog.MaterializedViewKind:
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a %s`, relation.Name, kind).
			WithDetail("It is a %s.", relation.Kind())
	}
	return relation, err
}
