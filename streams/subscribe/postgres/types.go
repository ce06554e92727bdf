package postgres

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/sql/datatype/money"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

//go:embed types.sql
var typesQuery string

const (
	// firstLocalOID starts the OIDs that differ between servers. Freshet has some types of its own among them.
	firstLocalOID = 9000
	// maxTypeDepth bounds the domains, arrays and composite types around a type.
	maxTypeDepth = 16
)

// remoteType is what types.sql gives.
type remoteType struct {
	ID, Base, Element types.OID
	Name              source.Name
	Kind, Display     string
	Mod               types.Mod
	Labels            []source.Label
	Ranges            *source.Ranges
	PlainMoney        bool
	Checks            map[string]string
	Attributes        []attribute
}

type typeSet map[types.OID]*remoteType

// shared finds the built-in type whose values mean the same on both sides, or gives nil.
func shared(id types.OID) *types.Type {
	t := types.ByOID(id)
	if t == nil || id >= firstLocalOID {
		return nil
	}
	element := t
	if t.Elem != nil && t.Elem.Array == t {
		element = t.Elem
	}
	if element.IsReg() || element == types.AclItem || element == types.NodeTree {
		return nil // they name the source's objects
	}
	if element == money.Type {
		return nil // that depends on the source's locale
	}
	return t
}

// readTypes reads those that the tables have and that are not shared, with the types within them.
func readTypes(ctx context.Context, conn *pgconn.PgConn, tables []*table) (typeSet, error) {
	known := typeSet{}
	var wanted []string
	want := func(id types.OID) {
		if _, seen := known[id]; !seen && id != 0 && shared(id) == nil {
			known[id], wanted = nil, append(wanted, fmt.Sprint(id))
		}
	}
	for _, t := range tables {
		for _, a := range t.Attributes {
			want(a.Type)
		}
	}
	for depth := 0; len(wanted) > 0 && depth < maxTypeDepth; depth++ {
		found, err := decodeRows[remoteType](query(ctx, conn, typesQuery, arrayOf(wanted)))
		if err != nil {
			return nil, err
		}
		wanted = nil
		for _, t := range found {
			known[t.ID] = t
			want(t.Base)
			want(t.Element)
			for _, a := range t.Attributes {
				want(a.Type)
			}
		}
	}
	return known, nil
}

// translate gives the local type for one of the source's, and tells lacks of any that becomes text.
func (known typeSet) translate(id types.OID, mod types.Mod, depth int, lacks func(name string)) source.Type {
	if builtin := shared(id); builtin != nil {
		return source.Builtin(builtin, mod)
	}
	t := known[id]
	if t == nil || depth >= maxTypeDepth {
		lacks(fmt.Sprint(id))
		return source.Builtin(types.Text, types.NoMod)
	}
	defined := &source.Definition{Name: t.Name}
	switch {
	case t.PlainMoney:
		return source.Builtin(money.Type, types.NoMod)
	case t.Element != 0:
		return arrayType(known.translate(t.Element, mod, depth+1, lacks))
	case t.Kind == "e":
		defined.Labels = t.Labels
	case t.Kind == "d" && t.Name.Schema == "information_schema":
		return known.translate(t.Base, t.Mod, depth+1, lacks)
	case t.Kind == "d":
		defined.Base, defined.Checks = new(known.translate(t.Base, t.Mod, depth+1, lacks)), t.Checks
	case t.Ranges != nil && (shared(t.Base) != nil || known[t.Base] != nil && known[t.Base].Kind == "e"):
		defined.Base, defined.Ranges = new(known.translate(t.Base, types.NoMod, depth+1, lacks)), t.Ranges
	case len(t.Attributes) > 0:
		for _, a := range t.Attributes {
			field := source.Column{ID: a.ID, Name: a.Name, Type: known.translate(a.Type, a.Mod, depth+1, lacks)}
			defined.Fields = append(defined.Fields, field)
		}
	default:
		lacks(t.Display)
		return source.Builtin(types.Text, types.NoMod)
	}
	return source.Type{Defined: defined, Mod: types.NoMod}
}

func arrayType(element source.Type) source.Type {
	if element.Defined != nil {
		element.Array = true
		return element
	}
	return source.Builtin(types.ByOID(element.Builtin).Array, element.Mod)
}
