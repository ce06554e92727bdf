package system

import (
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

var aclFunctions = []declaration{
	function("acldefault", types.AclItem.Array, aclDefault, types.Char, types.Oid),
	setFunction("aclexplode", []types.Field{
		field("grantor", types.Oid), field("grantee", types.Oid), field("privilege_type", types.Text),
		field("is_grantable", types.Bool),
	}, aclExplode, types.AclItem.Array),
}

// privileges are in the order in which an aclitem lists their letters.
var privileges = []struct {
	bit    catalog.Privilege
	letter string
	name   string
}{
	{catalog.Insert, "a", "INSERT"}, {catalog.Select, "r", "SELECT"}, {catalog.Update, "w", "UPDATE"},
	{catalog.Delete, "d", "DELETE"},
	{catalog.Truncate, "D", "TRUNCATE"}, {catalog.References, "x", "REFERENCES"}, {catalog.Trigger, "t", "TRIGGER"},
	{catalog.Execute, "X", "EXECUTE"}, {catalog.Usage, "U", "USAGE"}, {catalog.Create, "C", "CREATE"},
	{catalog.Temporary, "T", "TEMPORARY"}, {catalog.Connect, "c", "CONNECT"}, {catalog.Maintain, "m", "MAINTAIN"},
}

// acl is NULL for an object that has the default privileges.
func (r *reader) acl(grants []catalog.Grant) types.Value {
	return onlyIf(grants != nil, array(types.AclItem, grants, r.aclItem))
}

// aclItem writes grantee=letters/grantor, with a star after each privilege that may be passed on.
func (r *reader) aclItem(grant catalog.Grant) types.Value {
	var letters strings.Builder
	for _, p := range privileges {
		if grant.Privileges&p.bit != 0 {
			letters.WriteString(p.letter + either(grant.Grantable&p.bit != 0, "*", ""))
		}
	}
	return text(aclName(r.nameOf(grant.Grantee).Text()) + "=" + letters.String() + "/" +
		aclName(r.nameOf(grant.Grantor).Text()))
}

func aclName(name string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	if strings.Trim(name, plain) == "" {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// cutUnquoted is strings.Cut, passing over what stands in double quotes.
func cutUnquoted(s string, separator rune) (before, after string) {
	quoted := false
	for i, c := range s {
		quoted = quoted != (c == '"')
		if c == separator && !quoted {
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}

// aclRole is zero, which is PUBLIC, for the empty name.
func (r *reader) aclRole(written string) catalog.OID {
	if written == "" {
		return 0
	}
	if len(written) > 1 && written[0] == '"' {
		written = strings.ReplaceAll(written[1:len(written)-1], `""`, `"`)
	}
	return r.roleNamed(written)
}

func aclExplode(r *reader, args []types.Value) (rows [][]types.Value) {
	for _, item := range types.As[*types.Array](args[0]).Values {
		grantee, rest := cutUnquoted(item.Text(), '=')
		letters, grantor := cutUnquoted(rest, '/')
		for _, p := range privileges {
			if strings.Contains(letters, p.letter) {
				rows = append(rows, []types.Value{
					number(r.aclRole(grantor)), number(r.aclRole(grantee)), text(p.name),
					flag(strings.Contains(letters, p.letter+"*")),
				})
			}
		}
	}
	return rows
}

// aclClasses has, by acldefault's letter for a kind of object, what its owner and PUBLIC have at first.
// The kinds that take grants here are left to [catalog.Class].
var aclClasses = map[string]struct{ owner, public catalog.Privilege }{
	"l": {catalog.Usage, catalog.Usage},
	"L": {owner: catalog.Select | catalog.Update},
	"t": {owner: catalog.Create}, "F": {owner: catalog.Usage}, "S": {owner: catalog.Usage}, "c": {},
}

var grantedClasses = map[string]catalog.Class{
	"r": catalog.TableClass, "s": catalog.SequenceClass, "T": catalog.TypeClass, "n": catalog.SchemaClass,
	"d": catalog.DatabaseClass, "f": catalog.RoutineClass,
}

func aclDefault(r *reader, args []types.Value) types.Value {
	letter, owner := args[0].Text(), oidOf(args[1])
	if class, found := grantedClasses[letter]; found {
		return r.acl(class.InitialGrants(owner))
	}
	class, found := aclClasses[letter]
	if !found {
		return r.fail(pgerr.New(pgerr.InvalidParameterValue, "unrecognized object type abbreviation: %s", letter))
	}
	grants := []catalog.Grant{}
	for _, grant := range []catalog.Grant{
		{Grantor: owner, Privileges: class.public}, {Grantee: owner, Grantor: owner, Privileges: class.owner},
	} {
		if grant.Privileges != 0 {
			grants = append(grants, grant)
		}
	}
	return r.acl(grants)
}
