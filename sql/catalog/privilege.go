package catalog

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Grant gives privileges to a role, or to PUBLIC when Grantee is zero.
type Grant struct {
	Grantee    OID       `json:"grantee"`
	Grantor    OID       `json:"grantor"`
	Privileges Privilege `json:"privileges"`
	Grantable  Privilege `json:"grantable,omitempty"`
}

// Privilege is a set of rights.
type Privilege uint32

// The privileges. Their bits are stored.
const (
	Insert Privilege = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Execute
	Usage
	Create
	Temporary
	Connect
	Maintain
	Admin
)

var privilegeNames = []string{
	"insert", "select", "update", "delete", "truncate", "references", "trigger",
	"execute", "usage", "create", "temporary", "connect", "maintain", "admin",
}

// PrivilegeNamed finds a privilege by its name in lower case, or gives zero.
func PrivilegeNamed(name string) Privilege {
	if name == "temp" {
		return Temporary
	}
	if bit := slices.Index(privilegeNames, name); bit >= 0 {
		return 1 << bit
	}
	return 0
}

// Names lists the privileges in a set, in lower case.
func (p Privilege) Names() (names []string) {
	for bit, name := range privilegeNames {
		if p&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Class groups the objects that take the same privileges. Where pg_default_acl has a letter for a
// class, that is its value.
type Class string

// The classes.
const (
	TableClass    Class = "r"
	SequenceClass Class = "S"
	TypeClass     Class = "T"
	RoutineClass  Class = "f"
	SchemaClass   Class = "n"
	DatabaseClass Class = "d"
	ExtraClass    Class = "x"
)

// ClassOf is the class of any object but a role.
func ClassOf(d Descriptor) Class {
	switch d := d.(type) {
	case *Database:
		return DatabaseClass
	case *Schema:
		return SchemaClass
	case *Routine:
		return RoutineClass
	case *Enum, *Domain, *Range:
		return TypeClass
	case *Relation:
		switch d.Kind() {
		case SequenceKind:
			return SequenceClass
		case CompositeKind:
			return TypeClass
		}
		return TableClass
	default:
		return ExtraClass
	}
}

// classPrivileges holds what ALL means for each class, and what PUBLIC has at first.
var classPrivileges = map[Class]struct{ all, public Privilege }{
	TableClass:    {all: Insert | Select | Update | Delete | Truncate | References | Trigger | Maintain},
	SequenceClass: {all: Select | Update | Usage},
	TypeClass:     {all: Usage, public: Usage},
	RoutineClass:  {all: Execute, public: Execute},
	SchemaClass:   {all: Usage | Create},
	DatabaseClass: {all: Create | Temporary | Connect, public: Temporary | Connect},
	ExtraClass:    {all: Usage | Connect | Admin},
}

// All is every privilege that objects of the class take.
func (c Class) All() Privilege { return classPrivileges[c].all }

// InitialGrants are those of an object on which nothing has been granted or revoked.
func (c Class) InitialGrants(owner OID) []Grant {
	grants := []Grant{{Grantee: owner, Grantor: owner, Privileges: c.All()}}
	if public := classPrivileges[c].public; public != 0 {
		return slices.Insert(grants, 0, Grant{Grantor: owner, Privileges: public})
	}
	return grants
}

// DefaultGrants are what ALTER DEFAULT PRIVILEGES gives the objects that a role will create in a
// database. Those with no Schema replace the initial grants, and those with one add to them.
type DefaultGrants struct {
	Database OID     `json:"database"`
	Schema   OID     `json:"schema,omitempty"`
	Class    Class   `json:"class"`
	Grants   []Grant `json:"grants"`
}

// GrantsOf gives the grants in force on an object.
func GrantsOf(d Descriptor) []Grant {
	if head := d.Head(); head.Grants != nil {
		return head.Grants
	}
	return ClassOf(d).InitialGrants(d.Head().Owner)
}

// IsSuperuser reports whether a role passes every check.
func (c *Catalog) IsSuperuser(role OID) bool {
	r := c.Role(role)
	return r != nil && r.Superuser
}

// groups lists a role and the groups that it reaches through the memberships that follow accepts.
func (c *Catalog) groups(role OID, follow func(Membership) bool) []OID {
	reached := []OID{role}
	for i := 0; i < len(reached); i++ {
		member := c.Role(reached[i])
		if member == nil {
			continue
		}
		for _, membership := range member.MemberOf {
			if follow(membership) && !slices.Contains(reached, membership.Group) {
				reached = append(reached, membership.Group)
			}
		}
	}
	return reached
}

// Groups lists a role and every group that it is in, directly or not, whatever the options.
func (c *Catalog) Groups(role OID) []OID {
	return c.groups(role, func(Membership) bool { return true })
}

func (c *Catalog) inherited(role OID) []OID {
	return c.groups(role, func(m Membership) bool { return m.Inherit })
}

// IsMember reports whether a role has a group's privileges: it is the group, inherits from it, or
// is a superuser.
func (c *Catalog) IsMember(role, group OID) bool {
	return c.IsSuperuser(role) || slices.Contains(c.inherited(role), group)
}

// CanSetRole reports whether a role may SET ROLE to another.
func (c *Catalog) CanSetRole(role, target OID) bool {
	return c.IsSuperuser(role) || slices.Contains(c.groups(role, func(m Membership) bool { return m.Set }), target)
}

// CanAdminister reports whether a role holds the ADMIN option on a group.
func (c *Catalog) CanAdminister(role, group OID) bool {
	return c.IsSuperuser(role) || slices.ContainsFunc(c.Groups(role), func(id OID) bool {
		member := c.Role(id)
		return member != nil && slices.ContainsFunc(member.MemberOf, func(m Membership) bool {
			return m.Group == group && m.Admin
		})
	})
}

// Holders lists the roles whose privileges on an object a role can use.
func (c *Catalog) Holders(role OID, d Descriptor) []OID {
	roles := c.inherited(role)
	if database := c.Database(c.DatabaseOf(d)); database != nil && slices.Contains(roles, database.Owner) {
		roles = append(roles, DatabaseOwner)
	}
	return roles
}

// blanketGrants are what some predefined roles have on every object of a class.
var blanketGrants = map[OID]map[Class]Privilege{
	ReadAllData:  {TableClass: Select, SequenceClass: Select, SchemaClass: Usage},
	WriteAllData: {TableClass: Insert | Update | Delete, SequenceClass: Update, SchemaClass: Usage},
	MaintainAll:  {TableClass: Maintain},
}

// Privileges is everything that a role may do to an object.
func (c *Catalog) Privileges(role OID, d Descriptor) Privilege {
	if c.IsSuperuser(role) {
		return ^Privilege(0)
	}
	if multi, ok := d.(*Range); ok && multi.Multi {
		return c.Privileges(role, c.Get(multi.Over))
	}
	holders := c.Holders(role, d)
	held := granted(GrantsOf(d), holders)
	if !d.Head().builtIn {
		for _, holder := range holders {
			held |= blanketGrants[holder][ClassOf(d)]
		}
	}
	return held
}

func granted(grants []Grant, holders []OID) (held Privilege) {
	for _, grant := range grants {
		if grant.Grantee == 0 || slices.Contains(holders, grant.Grantee) {
			held |= grant.Privileges
		}
	}
	return held
}

// Allowed reports whether a role has all of these privileges on an object.
func (c *Catalog) Allowed(role OID, d Descriptor, need Privilege) bool {
	return need == 0 || c.Privileges(role, d)&need == need
}

// Authorize is Allowed as an error.
func (c *Catalog) Authorize(role OID, d Descriptor, need Privilege) error {
	if c.Allowed(role, d, need) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied for %s %s", Noun(d), d.Head().Name)
}

// Owns reports whether a role has the rights of an object's owner.
func (c *Catalog) Owns(role OID, d Descriptor) bool {
	return c.IsSuperuser(role) || slices.Contains(c.Holders(role, d), d.Head().Owner)
}

// RequireOwner is Owns as an error.
func (c *Catalog) RequireOwner(role OID, d Descriptor) error {
	if c.Owns(role, d) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "must be owner of %s %s", Noun(d), d.Head().Name)
}
