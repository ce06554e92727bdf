package system

import (
	"fmt"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	hiddenPassword = "********"
	userColumns    = `usename name, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, usebypassrls bool, passwd text,
		valuntil timestamptz, useconfig _text`
)

var roleRelations = []relation{
	{name: "pg_authid", id: roleCatalog, private: true, rows: roleRows(true),
		columns: `oid oid, rolname name, rolsuper bool, rolinherit bool,
		rolcreaterole bool, rolcreatedb bool, rolcanlogin bool, rolreplication bool, rolbypassrls bool, rolconnlimit int4, rolpassword text,
		rolvaliduntil timestamptz`},
	{name: "pg_roles", rows: roleRows(false),
		columns: `rolname name, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool,
		rolcanlogin bool, rolreplication bool, rolconnlimit int4, rolpassword text, rolvaliduntil timestamptz, rolbypassrls bool,
		rolconfig _text, oid oid`},
	{name: "pg_shadow", private: true, rows: userRows(true), columns: userColumns},
	{name: "pg_user", rows: userRows(false), columns: userColumns},
	{name: "pg_group", rows: groupRows, columns: "groname name, grosysid oid, grolist _oid"},
	{name: "pg_auth_members", id: 1261, rows: membershipRows,
		columns: `oid oid, roleid oid, member oid, grantor oid, admin_option bool,
		inherit_option bool, set_option bool`},
	{
		name: "pg_db_role_setting", id: 2964, rows: loginSettingRows,
		columns: "setdatabase oid, setrole oid, setconfig _text",
	},
	{
		name: "pg_default_acl", id: 826, rows: defaultGrantRows,
		columns: "oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype char, defaclacl _aclitem",
	},
}

var roleFunctions = []declaration{
	function("pg_get_userbyid", types.Name, func(r *reader, args []types.Value) types.Value {
		if role := r.cat.Role(oidOf(args[0])); role != nil {
			return text(role.Name)
		}
		return text(fmt.Sprintf("unknown (OID=%d)", args[0].Int()))
	}, types.Oid),
}

func roleRows(withPasswords bool) func(*reader, func(row)) {
	return func(r *reader, emit func(row)) {
		for role := range r.cat.Roles() {
			values := row{
				"oid": number(role.ID), "rolname": text(role.Name), "rolsuper": flag(role.Superuser),
				"rolinherit":    flag(!role.NoInherit),
				"rolcreaterole": flag(role.CreateRole), "rolcreatedb": flag(role.CreateDB),
				"rolcanlogin":    flag(role.Login),
				"rolreplication": flag(role.Replication), "rolbypassrls": flag(role.BypassRLS),
				"rolconnlimit": connectionLimit(role.ConnectionLimit),
				"rolpassword":  password(role, withPasswords), "rolvaliduntil": validUntil(role),
			}
			if !withPasswords {
				values["rolconfig"] = textArray(settingsByDatabase(role.Settings)[0])
			}
			emit(values)
		}
	}
}

func userRows(withPasswords bool) func(*reader, func(row)) {
	return func(r *reader, emit func(row)) {
		for role := range r.cat.Roles() {
			if role.Login {
				emit(row{
					"usename": text(role.Name), "usesysid": number(role.ID), "usecreatedb": flag(role.CreateDB),
					"usesuper": flag(role.Superuser),
					"userepl":  flag(role.Replication), "usebypassrls": flag(role.BypassRLS),
					"passwd":   password(role, withPasswords),
					"valuntil": validUntil(role), "useconfig": textArray(settingsByDatabase(role.Settings)[0]),
				})
			}
		}
	}
}

func password(role *catalog.Role, shown bool) types.Value {
	if !shown {
		return text(hiddenPassword)
	}
	return onlyIf(role.Verifier != "", text(role.Verifier))
}

func validUntil(role *catalog.Role) types.Value {
	if role.ValidUntil == nil {
		return types.Null
	}
	return number(*role.ValidUntil)
}

func groupRows(r *reader, emit func(row)) {
	members := map[catalog.OID][]catalog.OID{}
	for role := range r.cat.Roles() {
		for _, membership := range role.MemberOf {
			members[membership.Group] = append(members[membership.Group], role.ID)
		}
	}
	for role := range r.cat.Roles() {
		if !role.Login {
			emit(row{
				"groname": text(role.Name), "grosysid": number(role.ID),
				"grolist": array(types.Oid, members[role.ID], number),
			})
		}
	}
}

// madeUpID is an OID for something that is stored as part of another object.
func madeUpID(parts ...catalog.OID) types.Value {
	return number(catalog.SystemViewID("", fmt.Sprint(parts), 0))
}

func membershipRows(r *reader, emit func(row)) {
	for role := range r.cat.Roles() {
		for _, m := range role.MemberOf {
			emit(row{
				"oid": madeUpID(role.ID, m.Group, m.Grantor), "roleid": number(m.Group), "member": number(role.ID),
				"grantor":      number(m.Grantor),
				"admin_option": flag(m.Admin), "inherit_option": flag(m.Inherit), "set_option": flag(m.Set),
			})
		}
	}
}

func enabledRoleRows(r *reader, emit func(row)) {
	for role := range r.cat.Roles() {
		if r.cat.IsMember(r.Role(), role.ID) {
			emit(row{"role_name": text(role.Name)})
		}
	}
}

func applicableRoleRows(r *reader, emit func(row)) {
	for role := range r.cat.Roles() {
		for _, m := range role.MemberOf {
			if r.cat.IsMember(r.Role(), role.ID) {
				emit(row{"grantee": text(role.Name), "role_name": r.nameOf(m.Group), "is_grantable": yesOrNo(m.Admin)})
			}
		}
	}
}

func settingsByDatabase(settings []catalog.Setting) map[catalog.OID][]string {
	lists := map[catalog.OID][]string{}
	for _, s := range settings {
		lists[s.Database] = append(lists[s.Database], s.Name+"="+s.Value)
	}
	return lists
}

func loginSettingRows(r *reader, emit func(row)) {
	for database := range r.cat.Databases() {
		for _, list := range settingsByDatabase(database.Settings) {
			emit(row{"setdatabase": number(database.ID), "setrole": number(0), "setconfig": textArray(list)})
		}
	}
	for role := range r.cat.Roles() {
		lists := settingsByDatabase(role.Settings)
		for _, database := range slices.Sorted(maps.Keys(lists)) {
			emit(row{
				"setdatabase": number(database), "setrole": number(role.ID), "setconfig": textArray(lists[database]),
			})
		}
	}
}

func defaultGrantRows(r *reader, emit func(row)) {
	for role := range r.cat.Roles() {
		for _, d := range role.Defaults {
			if d.Database == r.Path().Database {
				emit(row{
					"oid": madeUpID(role.ID, d.Schema, catalog.OID(d.Class[0])), "defaclrole": number(role.ID),
					"defaclnamespace": number(d.Schema),
					"defaclobjtype":   text(d.Class), "defaclacl": array(types.AclItem, d.Grants, r.aclItem),
				})
			}
		}
	}
}
