package dump

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

func (s *script) roles() {
	for role := range s.catalog.Roles() {
		if role.BuiltIn() {
			continue
		}
		if role.Name == initialName {
			s.add("ALTER ROLE %s%s", initialName, attributes(role))
		} else {
			s.add("CREATE ROLE %s%s", s.name(role), attributes(role))
		}
		s.comment(role)
	}
	for role := range s.catalog.Roles() {
		for _, m := range role.MemberOf {
			if !role.BuiltIn() {
				s.add("GRANT %s TO %s WITH ADMIN %t, INHERIT %t, SET %t", s.nameOf(m.Group), s.name(role), m.Admin,
					m.Inherit, m.Set)
			}
		}
	}
}

// attributes gives a password as its verifier, which lets nobody log in who lacks the password.
func attributes(role *catalog.Role) string {
	text := optional(role.Superuser, " SUPERUSER") + " " + optional(!role.Login, "NO") + "LOGIN" +
		optional(role.NoInherit, " NOINHERIT") +
		optional(role.CreateRole, " CREATEROLE") + optional(role.CreateDB, " CREATEDB") +
		optional(role.Replication, " REPLICATION") +
		optional(role.BypassRLS, " BYPASSRLS") + connectionLimit(role.ConnectionLimit) +
		optional(role.Verifier != "", " PASSWORD "+literal(role.Verifier))
	if role.ValidUntil != nil {
		text += " VALID UNTIL " + literal(types.Timestamptz.Text(types.UTC, types.Int(*role.ValidUntil)))
	}
	return text
}

func connectionLimit(limit *int32) string {
	if limit == nil {
		return ""
	}
	return fmt.Sprint(" CONNECTION LIMIT ", *limit)
}

// keyword is an object's kind as ALTER and COMMENT spell it.
func keyword(object catalog.Descriptor) string { return strings.ToUpper(catalog.Noun(object)) }

func (s *script) comment(object catalog.Descriptor) {
	if comment := object.Head().Comment; comment != "" {
		s.add("COMMENT ON %s %s IS %s", keyword(object), s.name(object), literal(comment))
	}
}

// handOver gives an object its owner, its privileges and its comment.
func (s *script) handOver(object catalog.Descriptor) {
	s.setOwner(object)
	s.grants(object)
	s.comment(object)
}

func (s *script) setOwner(object catalog.Descriptor) {
	// A sequence that belongs to a column changes hands with its table.
	if sequence, ok := object.(*catalog.Relation); !ok || sequence.Sequence() == nil || sequence.Sequence().Table == 0 {
		s.add("ALTER %s %s OWNER TO %s", keyword(object), s.name(object), s.nameOf(object.Head().Owner))
	}
}

var classKeywords = map[catalog.Class]string{
	catalog.TableClass: "TABLE", catalog.SequenceClass: "SEQUENCE", catalog.TypeClass: "TYPE",
	catalog.SchemaClass: "SCHEMA", catalog.DatabaseClass: "DATABASE", catalog.RoutineClass: "ROUTINE",
}

func (s *script) grants(object catalog.Descriptor) {
	head := object.Head()
	kind, revocable := classKeywords[catalog.ClassOf(object)]
	if !revocable {
		kind = keyword(object)
	}
	on := kind + " " + s.name(object)
	if revocable && head.Grants != nil {
		s.add("REVOKE ALL ON %s FROM PUBLIC, %s", on, s.nameOf(head.Owner))
	}
	for _, grant := range head.Grants {
		if revocable || grant.Grantor != head.Owner || grant.Grantee != head.Owner {
			s.asGrantor(grant, head.Owner, s.spellGrant(grant, "", on))
		}
	}
	if relation, isRelation := object.(*catalog.Relation); isRelation {
		for _, column := range relation.Columns {
			for _, grant := range column.Grants {
				s.asGrantor(grant, head.Owner, s.spellGrant(grant, " ("+syntax.QuoteName(column.Name)+")", on))
			}
		}
	}
}

func (s *script) asGrantor(grant catalog.Grant, owner catalog.OID, statements []string) {
	if grant.Grantor != owner {
		statements = slices.Concat([]string{"SET ROLE " + s.nameOf(grant.Grantor)}, statements, []string{"RESET ROLE"})
	}
	s.addAll(statements...)
}

// spellGrant puts column, which may be empty, after each privilege.
func (s *script) spellGrant(grant catalog.Grant, column, on string) (statements []string) {
	grantee := "PUBLIC"
	if grant.Grantee != 0 {
		grantee = s.nameOf(grant.Grantee)
	}
	add := func(privileges catalog.Privilege, option string) {
		if privileges != 0 {
			names := strings.ReplaceAll(strings.ToUpper(strings.Join(privileges.Names(), " ")), " ", column+", ") + column
			statements = append(statements, "GRANT "+names+" ON "+on+" TO "+grantee+option)
		}
	}
	add(grant.Privileges&^grant.Grantable, "")
	add(grant.Grantable, " WITH GRANT OPTION")
	return statements
}

// defaults come last, as they would otherwise shape the objects and the session of the load itself.
func (s *script) defaults() {
	for role := range s.catalog.Roles() {
		for _, scope := range role.Defaults {
			s.defaultGrants(role, scope)
		}
		for _, setting := range role.Settings {
			var in string
			if setting.Database != 0 {
				in = " IN DATABASE " + s.nameOf(setting.Database)
			}
			s.add("ALTER ROLE %s%s %s", s.name(role), in, spellSetting(setting))
		}
	}
	for database := range s.catalog.Databases() {
		for _, setting := range database.Settings {
			s.add("ALTER DATABASE %s %s", s.name(database), spellSetting(setting))
		}
		if options := connectionLimit(database.ConnectionLimit) + optional(database.Template, " IS_TEMPLATE true") +
			optional(database.Closed, " ALLOW_CONNECTIONS false"); options != "" {
			s.leave(database)
			s.add("ALTER DATABASE %s%s", s.name(database), options)
		}
	}
}

// leave steps out of a database that is about to be closed, which cannot be done from within.
func (s *script) leave(database *catalog.Database) {
	for other := range s.catalog.Databases() {
		if s.database == database.ID && database.Closed && !other.Closed {
			s.enter(other)
		}
	}
}

func (s *script) defaultGrants(role *catalog.Role, scope catalog.DefaultGrants) {
	s.enter(s.catalog.Get(scope.Database))
	prefix, kind := "ALTER DEFAULT PRIVILEGES FOR ROLE "+s.name(role), classKeywords[scope.Class]+"S"
	if scope.Schema == 0 {
		s.add("%s REVOKE ALL ON %s FROM PUBLIC, %s", prefix, kind, s.name(role))
	} else {
		prefix += " IN SCHEMA " + s.nameOf(scope.Schema)
	}
	for _, grant := range scope.Grants {
		for _, statement := range s.spellGrant(grant, "", kind) {
			s.add("%s %s", prefix, statement)
		}
	}
}

func spellSetting(stored catalog.Setting) string {
	values := []string{stored.Value}
	if setting := settings.Lookup(stored.Name); setting != nil && setting.NameList && stored.Value != "" {
		values = catalog.SplitNames(stored.Value)
	}
	for i, value := range values {
		values[i] = literal(value)
	}
	return "SET " + quoteParts(stored.Name) + " = " + strings.Join(values, ", ")
}

func quoteParts(name string) string {
	return `"` + strings.NewReplacer(`"`, `""`, ".", `"."`).Replace(name) + `"`
}
