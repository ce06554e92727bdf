package system

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// ObjectName implements [run.Names].
func (s *source) ObjectName(f *run.Frame, regType *types.Type, id catalog.OID) (string, bool) {
	return s.reader(f).objectName(regType, id)
}

// ObjectID implements [run.Names].
func (s *source) ObjectID(f *run.Frame, regType *types.Type, name string) (catalog.OID, error) {
	return s.reader(f).objectID(regType, name)
}

func (r *reader) objectName(regType *types.Type, id catalog.OID) (string, bool) {
	cat := r.cat
	switch regType {
	case types.Regclass:
		if table, index := cat.Index(id); index != nil {
			return r.visibleIndexName(table, index), true
		}
		if relation := cat.Relation(id); relation != nil {
			return cat.VisibleName(r.Path(), relation), true
		}
	case types.Regtype:
		if t := cat.Type(id); t != nil {
			return r.visibleTypeName(t), true
		}
	case types.Regnamespace:
		if schema := cat.Schema(id); schema != nil {
			return syntax.QuoteName(schema.Name), true
		}
	case types.Regrole:
		if role := cat.Role(id); role != nil {
			return syntax.QuoteName(role.Name), true
		}
	case types.Regproc, types.Regprocedure:
		return r.routineName(regType, id)
	case types.Regcollation:
		return r.collationName(id)
	}
	return "", false
}

func (r *reader) visibleIndexName(table *catalog.Relation, index *catalog.Index) string {
	name := syntax.QuoteName(index.Name)
	if slices.Contains(r.Path().Schemas, table.Parent) {
		return name
	}
	return syntax.QuoteName(r.cat.Schema(table.Parent).Name) + "." + name
}

func (r *reader) visibleTypeName(t *types.Type) string {
	switch definer := r.cat.TypeDefiner(t.OID); {
	case t.Extension != "":
		return r.inExtension(t.Extension, t.Display)
	case definer == nil:
		return t.Display
	case t.IsArray():
		return r.visibleTypeName(t.Elem) + "[]"
	default:
		return r.cat.VisibleTypeName(r.Path(), definer)
	}
}

func (r *reader) objectID(regType *types.Type, text string) (catalog.OID, error) {
	switch regType {
	case types.Regtype:
		return r.typeID(text)
	case types.Regproc, types.Regprocedure:
		return r.routineID(regType, text)
	}
	name, err := syntax.ParseName(text)
	if err != nil {
		return 0, err
	}
	cat, written := r.cat, strings.Join(name, ".")
	switch regType {
	case types.Regcollation:
		return r.collationID(name)
	case types.Regclass:
		id, err := cat.FindRelationID(r.Path(), name)
		if id == 0 && err == nil {
			err = pgerr.New(pgerr.UndefinedTable, `relation "%s" does not exist`, written)
		}
		return id, err
	case types.Regnamespace:
		if schema := cat.SchemaNamed(r.Path().Database, written); schema != nil {
			return schema.ID, nil
		}
		return 0, pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, written)
	case types.Regrole:
		if role := cat.RoleNamed(written); role != nil {
			return role.ID, nil
		}
		return 0, pgerr.New(pgerr.UndefinedObject, `role "%s" does not exist`, written)
	}
	return 0, pgerr.Unsupported("reading a name as %s", regType)
}

func (r *reader) typeID(text string) (catalog.OID, error) {
	name, err := syntax.ParseTypeName(text)
	if err != nil {
		return 0, err
	}
	t, _, err := bind.TypeName(r.Env, name)
	if err != nil {
		return 0, run.WithoutPosition(err)
	}
	return t.OID, nil
}
