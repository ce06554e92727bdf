package system

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// inquiry answers a question about a role. Its arguments are those that follow the role.
type inquiry func(r *reader, role catalog.OID, args []types.Value) types.Value

func privilegeFunctions() []declaration {
	object := []*types.Type{types.Text, types.Oid}
	relation := byReg(types.Regclass)
	return slices.Concat(
		inquiries("has_table_privilege", onObject(relation, classCatalog, catalog.TableClass.All()), object),
		inquiries("has_sequence_privilege", onObject(relation, classCatalog, catalog.SequenceClass.All()), object),
		inquiries("has_any_column_privilege", hasAnyColumnPrivilege, object),
		inquiries("has_column_privilege", hasColumnPrivilege, object, []*types.Type{types.Text, types.Int2}),
		inquiries("has_schema_privilege",
			onObject((*reader).schemaNamed, namespaceCatalog, catalog.SchemaClass.All()), object),
		inquiries("has_database_privilege",
			onObject((*reader).databaseNamed, databaseCatalog, catalog.DatabaseClass.All()), object),
		inquiries("has_type_privilege", hasTypePrivilege, object),
		inquiries("has_function_privilege", hasFunctionPrivilege, object),
		inquiries("pg_has_role", hasRole, []*types.Type{types.Name, types.Oid}),
	)
}

// inquiries declares every overload of a function that takes an optional role, by name or OID, then
// an argument of each choice of types, and then a list of privileges.
func inquiries(name string, ask inquiry, choices ...[]*types.Type) (overloads []declaration) {
	signatures := [][]*types.Type{{types.Text}}
	for _, choice := range slices.Backward(choices) {
		var longer [][]*types.Type
		for _, t := range choice {
			longer = append(longer, mapped(signatures, func(rest []*types.Type) []*types.Type {
				return append([]*types.Type{t}, rest...)
			})...)
		}
		signatures = longer
	}
	ofCurrentRole := func(r *reader, args []types.Value) types.Value { return ask(r, r.Role(), args) }
	ofGivenRole := func(r *reader, args []types.Value) types.Value {
		return ask(r, r.identify(args[0], (*reader).roleOrPublic), args[1:])
	}
	for _, args := range signatures {
		overloads = append(overloads, function(name, types.Bool, ofCurrentRole, args...))
		for _, role := range []*types.Type{types.Name, types.Oid} {
			overloads = append(overloads,
				function(name, types.Bool, ofGivenRole, append([]*types.Type{role}, args...)...))
		}
	}
	return overloads
}

// finder resolves a name, or records an error and gives zero.
type finder func(r *reader, name string) catalog.OID

// identify reads an argument that is either a name or an OID.
func (r *reader) identify(arg types.Value, find finder) catalog.OID {
	if arg.Rep() == types.RepText {
		return find(r, arg.Text())
	}
	return oidOf(arg)
}

func byReg(regType *types.Type) finder {
	return func(r *reader, name string) catalog.OID { return r.find(regType, name) }
}

func (r *reader) roleNamed(name string) catalog.OID { return r.find(types.Regrole, alwaysQuoted(name)) }

func (r *reader) roleOrPublic(name string) catalog.OID {
	if name == "public" {
		return 0
	}
	return r.roleNamed(name)
}

func (r *reader) schemaNamed(name string) catalog.OID {
	return r.find(types.Regnamespace, alwaysQuoted(name))
}

func alwaysQuoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (r *reader) databaseNamed(name string) catalog.OID {
	if database := r.cat.DatabaseNamed(name); database != nil {
		return database.ID
	}
	r.fail(pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name))
	return 0
}

// onObject asks about an object that one catalog lists. An index is judged as its table is.
func onObject(find finder, listedIn catalog.OID, valid catalog.Privilege) inquiry {
	return func(r *reader, role catalog.OID, args []types.Value) types.Value {
		id := r.identify(args[0], find)
		plain, toGrant := r.readPrivileges(args[len(args)-1].Text(), valid)
		object := r.cat.Get(id)
		if table, _ := r.cat.Index(id); table != nil {
			object = table
		}
		if catalogOf(object) != listedIn {
			return types.Null
		}
		isOwnTemporary := id == r.Path().Temporary && role == r.Role()
		return flag(isOwnTemporary || r.cat.Privileges(role, object)&plain != 0 ||
			r.grantable(role, object, catalog.GrantsOf(object))&toGrant != 0)
	}
}

// readPrivileges splits a list into those asked for plainly and those WITH GRANT OPTION.
func (r *reader) readPrivileges(list string, valid catalog.Privilege) (plain, toGrant catalog.Privilege) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		name, withOption := strings.CutSuffix(strings.ToLower(item), " with grant option")
		switch bit := catalog.PrivilegeNamed(name) & valid; {
		case bit == 0:
			r.fail(errPrivilegeType(item))
		case withOption:
			toGrant |= bit
		default:
			plain |= bit
		}
	}
	return plain, toGrant
}

func errPrivilegeType(name string) error {
	return pgerr.New(pgerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, name)
}

func (r *reader) grantable(role catalog.OID, object catalog.Descriptor, grants []catalog.Grant) (held catalog.Privilege) {
	if r.cat.Owns(role, object) {
		return ^held
	}
	holders := r.cat.Holders(role, object)
	for _, grant := range grants {
		if slices.Contains(holders, grant.Grantee) {
			held |= grant.Grantable
		}
	}
	return held
}

func hasColumnPrivilege(r *reader, role catalog.OID, args []types.Value) types.Value {
	table := r.cat.Relation(r.identify(args[0], byReg(types.Regclass)))
	if table == nil {
		return types.Null
	}
	var column *catalog.Column
	if args[1].Rep() != types.RepText {
		column = columnOf(table, catalog.ColumnID(args[1].Int()))
	} else if column = table.Column(args[1].Text()); column == nil {
		return r.fail(errNoColumn(table, args[1].Text()))
	}
	if column == nil {
		return types.Null
	}
	return r.hasOnAnyOf(role, table, args[2], *column)
}

func hasAnyColumnPrivilege(r *reader, role catalog.OID, args []types.Value) types.Value {
	table := r.cat.Relation(r.identify(args[0], byReg(types.Regclass)))
	if table == nil {
		return types.Null
	}
	return r.hasOnAnyOf(role, table, args[1], table.Columns...)
}

func (r *reader) hasOnAnyOf(
	role catalog.OID, table *catalog.Relation, list types.Value, columns ...catalog.Column,
) types.Value {
	plain, toGrant := r.readPrivileges(list.Text(), catalog.ColumnPrivileges)
	held, grantable := r.cat.Privileges(role, table), r.grantable(role, table, catalog.GrantsOf(table))
	for _, column := range columns {
		held |= r.cat.PrivilegesOn(role, table, &column)
		grantable |= r.grantable(role, table, column.Grants)
	}
	return flag(held&plain != 0 || grantable&toGrant != 0)
}

func hasTypePrivilege(r *reader, role catalog.OID, args []types.Value) types.Value {
	id := r.identify(args[0], byReg(types.Regtype))
	if definer := r.cat.TypeDefiner(id); definer != nil && catalog.ClassOf(definer) == catalog.TypeClass {
		return onObject(nil, typeCatalog, catalog.Usage)(r, role, []types.Value{number(definer.Head().ID), args[1]})
	}
	return onlyIf(r.cat.Type(id) != nil, r.hasPublicPrivilege(role, args[1], catalog.Usage))
}

func hasFunctionPrivilege(r *reader, role catalog.OID, args []types.Value) types.Value {
	p, found := r.routine(r.identify(args[0], byReg(types.Regprocedure)))
	if p.object != nil {
		return onObject(nil, procCatalog, catalog.Execute)(r, role, []types.Value{number(p.id), args[1]})
	}
	return onlyIf(found, r.hasPublicPrivilege(role, args[1], catalog.Execute))
}

// hasPublicPrivilege answers for an object that everyone may use.
func (r *reader) hasPublicPrivilege(role catalog.OID, list types.Value, valid catalog.Privilege) types.Value {
	plain, _ := r.readPrivileges(list.Text(), valid)
	return flag(plain != 0 || r.cat.IsSuperuser(role))
}

func hasRole(r *reader, role catalog.OID, args []types.Value) types.Value {
	group, has := r.identify(args[0], (*reader).roleNamed), false
	isDatabaseOwner := group == catalog.DatabaseOwner && r.cat.Owns(role, r.cat.Get(r.Path().Database))
	for item := range strings.SplitSeq(args[1].Text(), ",") {
		item = strings.TrimSpace(item)
		kind, option, _ := strings.Cut(strings.ToLower(item), " ")
		switch withOption := option == "with admin option" || option == "with grant option"; {
		case kind != "member" && kind != "usage" && kind != "set", option != "" && !withOption:
			return r.fail(errPrivilegeType(item))
		case withOption:
			has = has || r.cat.CanAdminister(role, group)
		case kind == "set":
			has = has || r.cat.CanSetRole(role, group)
		default:
			has = has || isDatabaseOwner || r.cat.IsMember(role, group) ||
				kind == "member" && slices.Contains(r.cat.Groups(role), group)
		}
	}
	return flag(has)
}
