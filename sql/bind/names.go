package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// Relation resolves a name, locks the relation, and checks that the session has these privileges on it or on
// any of its columns.
func Relation(
	session Resolver, name []string, mode lock.Mode, need catalog.Privilege,
) (relation *catalog.Relation, err error) {
	defer catch(&err)
	b := newBinder(session)
	relation = b.lockRelation(name, mode, nowhere)
	check(refuseComposite(relation), nowhere)
	b.authorizeColumns(relation, need)
	return relation, nil
}

// TypeName resolves the name of a type and its modifier.
func TypeName(session Resolver, name *pg.TypeName) (t *types.Type, mod types.Mod, err error) {
	defer catch(&err)
	t, mod = newBinder(session).typeName(name)
	return t, mod, nil
}

// lockRelation looks the name up again after each wait, since whoever held the lock may have
// dropped, renamed or altered the relation.
func (b *binder) lockRelation(name []string, mode lock.Mode, at int32) *catalog.Relation {
	for locked := catalog.OID(0); ; {
		relation := b.findRelation(name, at)
		if relation == nil {
			check(MissingRelation(name), at)
		}
		if relation.ID == locked {
			return relation
		}
		b.lockTable(relation.ID, mode)
		locked = relation.ID
	}
}

func (b *binder) lockTable(table catalog.OID, mode lock.Mode) {
	if need := (plan.TableLock{Table: table, Mode: mode}); !b.locked[need] {
		check(b.session.LockTable(table, mode), nowhere)
		b.locks, b.locked[need] = append(b.locks, need), true
	}
}

func (b *binder) findRelation(name []string, at int32) *catalog.Relation {
	current := b.session.Catalog()
	if meant := b.meaning(catalog.FrozenName{Written: name}); meant != nil {
		return current.Relation(meant.ID)
	}
	relation, err := current.FindRelation(b.session.Path(), name)
	if pgerr.Is(err, pgerr.InvalidSchemaName) {
		return nil
	}
	check(err, at)
	if relation != nil && len(name) > 1 {
		b.authorize(current.Get(relation.Parent), catalog.Usage)
	}
	return relation
}

func (b *binder) typeName(name *pg.TypeName) (*types.Type, types.Mod) {
	if name.PctType || name.Setof {
		panic(unsupported(name.Location, "%%TYPE or SETOF"))
	}
	parts := words(name.Names)
	t := b.findType(parts, name.Location)
	if t == nil {
		panic(missingType(parts, name.Location))
	}
	b.renamer.typeName(name, t)
	mod := types.NoMod
	if len(name.Typmods) > 0 {
		var err error
		mod, err = t.ParseMod(mapped(name.Typmods, modifierArgument))
		check(err, name.Location)
	}
	if len(name.ArrayBounds) > 0 {
		t = arrayOf(t, name.Location)
	}
	return t, mod
}

// standardDomains are those of information_schema, whose views have the base types in their place.
var standardDomains = map[string]*types.Type{
	"sql_identifier": types.Name, "character_data": types.Varchar, "yes_or_no": types.Varchar,
	"cardinal_number": types.Int4, "time_stamp": types.Timestamptz,
}

func (b *binder) findType(name []string, at int32) *types.Type {
	if len(name) == 2 && name[0] == "information_schema" && standardDomains[name[1]] != nil {
		return standardDomains[name[1]]
	}
	written := catalog.FrozenName{Written: name, IsType: true}
	if meant := b.meaning(written); meant != nil {
		if b.session.Catalog().Extension(meant.ID) != nil {
			return types.InExtension(last(name))
		}
		return b.session.Catalog().Type(meant.ID)
	}
	// Stored text has recorded every type but the built-in ones, which no search path may hide from it.
	if builtIn := types.ByName(last(name)); b.stored && builtIn != nil && len(name) == 1 {
		return builtIn
	}
	t, err := b.session.Catalog().FindType(b.session.Path(), name)
	check(err, at)
	switch {
	case t == nil:
	case t.Extension != "":
		if extension, _ := b.session.Catalog().FindExtension(b.session.Path(), t.Extension, name); extension != nil {
			written.ID = extension.ID
			b.mentions.add(written)
		}
	case types.ByOID(t.OID) == nil:
		written.ID = t.OID
		b.mentions.add(written)
	}
	return t
}

func modifierArgument(node *pg.Node) int {
	number := node.GetAConst().GetIval()
	if number == nil {
		fail(pgerr.SyntaxError, location(node), "type modifiers must be integer constants")
	}
	return int(number.Ival)
}

func arrayOf(t *types.Type, at int32) *types.Type {
	if t.Array == nil && t.Elem != nil {
		return t
	}
	if t.Array == nil {
		fail(pgerr.UndefinedObject, at, "could not find array type for data type %s", t.Display)
	}
	return t.Array
}
