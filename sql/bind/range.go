package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/datatype/ranges"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// The constructors of a user's range or multirange type have no descriptors: a call of the type's name means them.

func (b *binder) rangeConstructors(name []string) []*builtin.Function {
	var t *types.Type
	if !b.stored {
		t, _ = b.session.Catalog().FindType(b.session.Path(), name) // a bad schema is reported for the function
	} else if meant := b.meaning(catalog.FrozenName{Written: name, IsType: true}); meant != nil {
		t = b.session.Catalog().Type(meant.ID)
	}
	if t == nil || !isUsersRange(t) {
		return nil
	}
	return mapped(ranges.Constructors(t), func(f builtin.Function) *builtin.Function { return &f })
}

func isUsersRange(t *types.Type) bool {
	return (t.IsRange() || t.IsMultirange()) && types.ByOID(t.OID) == nil
}

func isUsersConstructor(f *builtin.Function) bool { return !isRoutine(f) && isUsersRange(f.Result) }

func (b *binder) multirangeOf(single *types.Type, at int32) *types.Type {
	for _, polymorphic := range []*types.Type{types.AnyMultirange, types.AnyCompatibleMultirange} {
		if multi := standIn(polymorphic); multi.Range.Single == single {
			return multi
		}
	}
	multi := b.session.Catalog().MultirangeOf(single)
	if multi == nil {
		fail(pgerr.UndefinedObject, at, "could not find multirange type for data type %s", single)
	}
	return multi
}

// noteConstructor records a call as a mention of the type.
func (b *binder) noteConstructor(node *pg.FuncCall, t *types.Type) {
	b.mentions.add(catalog.FrozenName{Written: words(node.Funcname), IsType: true, ID: t.OID})
	name := &pg.TypeName{Names: node.Funcname}
	b.renamer.typeName(name, t)
	node.Funcname = name.Names
}
