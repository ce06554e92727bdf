package sql

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/system"
	"github.com/freshetdb/freshet/sql/types"
)

// ObjectName implements [types.Env].
func (s *Session) ObjectName(regType *types.Type, id catalog.OID) (string, bool) {
	cat := s.Catalog()
	switch regType {
	case types.Regclass:
		if table, index := cat.Index(id); index != nil {
			return s.indexName(table, index), true
		}
		if relation := cat.Relation(id); relation != nil {
			return cat.VisibleName(s.Path(), relation), true
		}
	case types.Regtype:
		if t := cat.Type(id); t != nil {
			return s.typeName(t), true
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
		return system.RoutineName(s, regType, id)
	}
	return "", false
}

func (s *Session) indexName(table *catalog.Relation, index *catalog.Index) string {
	name := syntax.QuoteName(index.Name)
	if slices.Contains(s.Path().Schemas, table.Parent) {
		return name
	}
	return syntax.QuoteName(s.Catalog().Schema(table.Parent).Name) + "." + name
}

func (s *Session) typeName(t *types.Type) string {
	switch enum := s.Catalog().Enum(t.OID); {
	case enum == nil:
		return t.Display
	case t.Elem != nil:
		return s.typeName(t.Elem) + "[]"
	default:
		return s.Catalog().VisibleName(s.Path(), enum)
	}
}

// ObjectID implements [types.Env].
func (s *Session) ObjectID(regType *types.Type, text string) (catalog.OID, error) {
	switch regType {
	case types.Regtype:
		return s.typeID(text)
	case types.Regproc, types.Regprocedure:
		return system.RoutineID(s, regType, text)
	}
	name, err := syntax.ParseName(text)
	if err != nil {
		return 0, err
	}
	cat, written := s.Catalog(), strings.Join(name, ".")
	switch regType {
	case types.Regclass:
		id, err := cat.FindRelationID(s.Path(), name)
		if id == 0 && err == nil {
			err = pgerr.New(pgerr.UndefinedTable, `relation "%s" does not exist`, written)
		}
		return id, err
	case types.Regnamespace:
		if schema := cat.SchemaNamed(s.database, written); schema != nil {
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

func (s *Session) typeID(text string) (catalog.OID, error) {
	name, err := syntax.ParseTypeName(text)
	if err != nil {
		return 0, err
	}
	t, _, err := bind.TypeName(s, name)
	if err != nil {
		return 0, withoutPosition(err)
	}
	return t.OID, nil
}
