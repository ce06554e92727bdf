package system

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

// routine is an entry of pg_proc: a function of the library, a user's function, or one of the
// entries by which clients recognise a type, which cannot be called.
type routine struct {
	id catalog.OID
	*builtin.Function
	// object is set for a user's function.
	object *catalog.Routine
}

func newRoutine(f *builtin.Function) routine {
	p := routine{Function: f}
	p.id = builtInID(cmp.Or(f.Extension, f.Schema), f.Name, p.signature())
	return p
}

// builtInID derives the OID from the signature, so that it is the same in every release.
func builtInID(schema, name string, args []catalog.OID) catalog.OID {
	return catalog.SystemViewID(schema, fmt.Sprint(name, args), 0)
}

func entry(name string, result *types.Type, args ...*types.Type) routine {
	return newRoutine(&builtin.Function{Name: name, Args: args, Result: result})
}

var subscriptHandler = entry("array_subscript_handler", internalType, internalType)

// unseparated are the types whose entries PostgreSQL names without an underscore, as in int4in.
var unseparated = []*types.Type{
	types.Bool, types.Bytea, types.Char, types.Name, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8,
	types.Text,
	types.Varchar, types.Bpchar, types.Oid, types.Xid, types.Int2Vector, types.OidVector, types.AclItem, types.Unknown,
}

// domainIO stands for any domain in the signatures of domain_in and domain_recv.
var domainIO = &types.Type{OID: types.Any.OID, Name: "domain", Display: types.Any.Display}

// ioRoutines gives a type's input, output, receive and send entries.
func ioRoutines(t *types.Type) [4]routine {
	prefix := cmp.Or(t.IOPrefix, t.Name+"_")
	// Reading a value takes its type's OID and modifier too, where those matter.
	var more []*types.Type
	if t.Category == types.CategoryEnum && !t.IsDomain() {
		more = []*types.Type{types.Oid}
	} else if t == domainIO || t.IsArray() || t.Rep == types.RepRecord || t.Range != nil || t.HasMod() {
		more = []*types.Type{types.Oid, types.Int4}
	}
	switch {
	case t.IsArray():
		prefix, t = "array_", types.AnyArray
	case t.IsDomain():
		io, base := ioRoutines(domainIO), ioRoutines(t.Base())
		return [4]routine{io[0], base[1], io[2], base[3]}
	case t.Range != nil:
		t = either(t.IsRange(), types.AnyRange, types.AnyMultirange)
	case t.IsComposite():
		prefix, t = "record_", types.Row
	case t.Category == types.CategoryEnum:
		prefix, t = "enum_", types.AnyEnum
	case t.IsReg() || slices.Contains(unseparated, t):
		prefix = t.Name
	}
	io := [4]routine{
		entry(prefix+"in", t, slices.Insert(slices.Clone(more), 0, cstringType)...), entry(prefix+"out", cstringType, t),
		entry(prefix+"recv", t, slices.Insert(more, 0, internalType)...), entry(prefix+"send", types.Bytea, t),
	}
	for _, p := range io {
		p.Extension = t.Extension
	}
	return io
}

// routineList is the built-in routines.
type routineList struct {
	all    []routine
	byID   map[catalog.OID]routine
	byName map[string][]routine
}

func builtInRoutines(library *builtin.Library) *routineList {
	list := &routineList{byID: map[catalog.OID]routine{}, byName: map[string][]routine{}}
	add := func(routines ...routine) {
		for _, p := range routines {
			if _, taken := list.byID[p.id]; !taken {
				list.all, list.byID[p.id], list.byName[p.Name] = append(list.all, p), p, append(list.byName[p.Name], p)
			}
		}
	}
	add(mapped(library.All(), newRoutine)...)
	add(builtInTriggers...)
	add(subscriptHandler, ioRoutines(domainIO)[0], ioRoutines(domainIO)[2])
	anyEnum := &types.Type{Category: types.CategoryEnum}
	described := slices.Concat(types.Builtins(), signingTypes, []*types.Type{anyEnum})
	for _, extension := range builtin.Extensions() {
		described = append(described, types.OfExtension(extension.Name)...)
	}
	for _, t := range described {
		io := ioRoutines(t)
		add(io[:]...)
	}
	return list
}

// routines lists the current database's routines.
func (r *reader) routines() []routine {
	list := slices.DeleteFunc(slices.Clone(r.builtIns().all), func(p routine) bool { return r.schemaOf(p) == 0 })
	for object := range all[*catalog.Routine](r) {
		if p, found := r.routine(object.ID); found {
			list = append(list, p)
		}
	}
	return list
}

func (r *reader) routine(id catalog.OID) (routine, bool) {
	object := r.cat.Routine(id)
	if object == nil {
		p, found := r.builtIns().byID[id]
		return p, found
	}
	declared, err := r.cat.Declaration(object)
	if err != nil {
		r.fail(err)
		return routine{}, false
	}
	return routine{id, declared, object}, true
}

// schemaOf is zero for a routine of another database.
func (r *reader) schemaOf(p routine) catalog.OID {
	if p.object != nil {
		return p.object.Parent
	}
	if p.Extension != "" {
		return r.homeOf(p.Extension)
	}
	if schema := r.cat.SchemaNamed(r.Path().Database, cmp.Or(p.Schema, "pg_catalog")); schema != nil {
		return schema.ID
	}
	return 0
}

func (r *reader) isRoutineVisible(p routine) bool {
	if p.object != nil {
		return r.cat.IsRoutineVisible(r.Path(), p.object)
	}
	return slices.Contains(r.Path().Schemas, r.schemaOf(p))
}

// routinesNamed finds the overloads of a name, which may be qualified.
func (r *reader) routinesNamed(name []string) []routine {
	last, schemas := len(name)-1, r.Path().Schemas
	if last > 0 {
		schema, err := r.cat.FindSchema(r.Path(), name[:last])
		if err != nil {
			r.fail(err)
			return nil
		}
		schemas = []catalog.OID{schema.ID}
	}
	found := slices.DeleteFunc(slices.Clone(r.builtIns().byName[name[last]]), func(p routine) bool {
		return !slices.Contains(schemas, r.schemaOf(p))
	})
	for _, schema := range schemas {
		for _, object := range r.cat.RoutinesNamed(schema, name[last]) {
			if p, ok := r.routine(object.ID); ok {
				found = append(found, p)
			}
		}
	}
	return found
}

func (r *reader) qualifiedName(p routine) string {
	if schema := r.cat.Schema(r.schemaOf(p)); schema != nil {
		return quote(schema.Name) + "." + quote(p.Name)
	}
	return p.Schema + "." + quote(p.Name)
}
