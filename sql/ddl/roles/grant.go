package roles

import (
	"math/bits"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// GrantChange is a GRANT or REVOKE of privileges, less its objects.
type GrantChange struct {
	Revoke bool
	// Privileges is zero for ALL, unless there are columns, each with its own.
	Privileges catalog.Privilege
	columns    map[string]catalog.Privilege
	Grantees   []catalog.OID
	// Option is WITH GRANT OPTION, or in a revoke GRANT OPTION FOR.
	Option bool
	How    depend.Behavior
}

var grantClasses = map[pg.ObjectType]catalog.Class{
	pg.ObjectType_OBJECT_TABLE: catalog.TableClass, pg.ObjectType_OBJECT_SEQUENCE: catalog.SequenceClass,
	pg.ObjectType_OBJECT_TYPE: catalog.TypeClass, pg.ObjectType_OBJECT_SCHEMA: catalog.SchemaClass,
	pg.ObjectType_OBJECT_DATABASE: catalog.DatabaseClass, pg.ObjectType_OBJECT_DOMAIN: catalog.TypeClass,
	pg.ObjectType_OBJECT_FUNCTION:  catalog.RoutineClass,
	pg.ObjectType_OBJECT_PROCEDURE: catalog.RoutineClass, pg.ObjectType_OBJECT_ROUTINE: catalog.RoutineClass,
}

func Grant(c command.Command, stmt *pg.GrantStmt) error {
	change, err := readGrant(c, stmt)
	if err != nil {
		return err
	}
	return lists.Each(stmt.Objects, func(node *pg.Node) error {
		if stmt.Targtype == pg.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA {
			return grantInSchema(c, clause.NameOf(node), stmt.Objtype, change)
		}
		c.Signature = node.GetObjectWithArgs()
		found, err := c.Find(stmt.Objtype, clause.NameOf(node))
		switch {
		case err != nil:
			return err
		case found.Part == command.IndexPart:
			return pgerr.New(pgerr.WrongObjectType, `"%s" is an index`, lists.Last(clause.NameOf(node)))
		case c.Catalog().RangeOfMultirange(found.ID) != nil:
			return pgerr.New(pgerr.InvalidGrantOperation, "cannot set privileges of multirange types").
				WithHint("Set the privileges of the range type instead.")
		case stmt.Objtype != pg.ObjectType_OBJECT_TABLE:
			if err := c.RequireKind(found, stmt.Objtype); err != nil {
				return err
			}
		}
		return GrantOn(c, found.ID, change)
	})
}

func grantInSchema(c command.Command, name []string, kind pg.ObjectType, change GrantChange) error {
	schema, err := c.Find(pg.ObjectType_OBJECT_SCHEMA, name)
	if err != nil {
		return err
	}
	return lists.Each(slices.Collect(c.Catalog().Children(schema.ID)), func(d catalog.Descriptor) error {
		routine, isRoutine := d.(*catalog.Routine)
		if catalog.ClassOf(d) != grantClasses[kind] || isRoutine && !command.IsRoutineOfKind(routine, kind) {
			return nil
		}
		return GrantOn(c, d.Head().ID, change)
	})
}

func readGrant(c command.Command, stmt *pg.GrantStmt) (change GrantChange, err error) {
	class, known := grantClasses[stmt.Objtype]
	if !known {
		return change, pgerr.Unsupported("a privilege on a %s", command.KindWords(stmt.Objtype))
	}
	change = GrantChange{Revoke: !stmt.IsGrant, Option: stmt.GrantOption, How: depend.WrittenBehavior(stmt.Behavior)}
	allowed, noun := class.All(), command.KindWords(stmt.Objtype)
	if class == catalog.TableClass && stmt.Targtype == pg.GrantTargetType_ACL_TARGET_OBJECT {
		allowed, noun = allowed|catalog.SequenceClass.All(), "relation" // the word TABLE takes a sequence too
	}
	for _, node := range stmt.Privileges {
		name := node.GetAccessPriv().PrivName
		switch privilege := catalog.PrivilegeNamed(name); {
		case len(node.GetAccessPriv().Cols) > 0:
			if err := change.addColumns(node.GetAccessPriv(), stmt.Objtype); err != nil {
				return change, err
			}
		case privilege == 0:
			return change, pgerr.New(pgerr.SyntaxError, `unrecognized privilege type "%s"`, name)
		case privilege&allowed == 0:
			return change, pgerr.New(pgerr.InvalidGrantOperation, "invalid privilege type %s for %s",
				strings.ToUpper(name), noun)
		default:
			change.Privileges |= privilege
		}
	}
	if err := checkGrantedBy(c, stmt.Grantor); err != nil {
		return change, err
	}
	change.Grantees, err = lists.Map(stmt.Grantees, func(node *pg.Node) (catalog.OID, error) {
		return Grantee(c, node.GetRoleSpec())
	})
	return change, err
}

func checkGrantedBy(c command.Command, spec *pg.RoleSpec) error {
	if spec == nil {
		return nil
	}
	grantor, err := c.RoleOf(spec)
	if err == nil && grantor != c.Role() {
		return pgerr.New(pgerr.FeatureNotSupported, "grantor must be current user")
	}
	return err
}

// Grantee is a role, or zero for PUBLIC.
func Grantee(c command.Command, spec *pg.RoleSpec) (catalog.OID, error) {
	if spec.Roletype == pg.RoleSpecType_ROLESPEC_PUBLIC {
		return 0, nil
	}
	return c.RoleOf(spec)
}

func GrantOn(c command.Command, id catalog.OID, change GrantChange) error {
	return command.Update(c, id, func(d catalog.Descriptor) error {
		isAll := change.Privileges == 0 && change.columns == nil
		if isAll {
			change.Privileges = catalog.ClassOf(d).All()
		}
		if change.Privileges != 0 {
			if err := change.applyToObject(c, d, isAll); err != nil {
				return err
			}
		}
		if relation, isRelation := d.(*catalog.Relation); isRelation {
			return change.applyToColumns(c, relation)
		}
		return nil
	})
}

func (g GrantChange) applyToObject(c command.Command, d catalog.Descriptor, isAll bool) (err error) {
	head, all := d.Head(), catalog.ClassOf(d).All()
	if g.Privileges&^all != 0 {
		return pgerr.New(pgerr.InvalidGrantOperation, "invalid privilege type for %s", catalog.Noun(d))
	}
	grantor, grantable := chooseGrantor(c, d, catalog.GrantsOf(d), g.Privileges)
	if grantable == 0 && c.Catalog().Privileges(c.Role(), d)&all == 0 {
		return c.Catalog().Authorize(c.Role(), d, all)
	}
	if grantable == 0 || !isAll && grantable != g.Privileges {
		warnOfShortfall(c, head.Name, g.Revoke, grantable)
	}
	g.Privileges = grantable
	head.Grants, err = g.apply(catalog.GrantsOf(d), head.Owner, grantor)
	return err
}

// chooseGrantor finds the role, of those that the current one can act as, that may grant the most
// of these privileges.
func chooseGrantor(
	c command.Command, d catalog.Descriptor, grants []catalog.Grant, wanted catalog.Privilege,
) (grantor catalog.OID, grantable catalog.Privilege) {
	if c.Catalog().Owns(c.Role(), d) {
		return d.Head().Owner, wanted
	}
	grantor = c.Role()
	for _, holder := range c.Catalog().Holders(c.Role(), d) {
		var held catalog.Privilege
		for _, grant := range grants {
			if grant.Grantee == holder {
				held |= grant.Grantable & wanted
			}
		}
		if bits.OnesCount32(uint32(held)) > bits.OnesCount32(uint32(grantable)) {
			grantor, grantable = holder, held
		}
	}
	return grantor, grantable
}

func warnOfShortfall(c command.Command, name string, revoke bool, done catalog.Privilege) {
	amount := "not all"
	if done == 0 {
		amount = "no"
	}
	if revoke {
		c.Noticef(pgerr.PrivilegeNotRevoked, `%s privileges could be revoked for "%s"`, amount, name)
	} else {
		c.Noticef(pgerr.PrivilegeNotGranted, `%s privileges were granted for "%s"`, amount, name)
	}
}

// apply gives a changed copy of a list of grants. The copy is never nil, which would mean the defaults.
// above has, for a column, the grants on its relation.
func (g GrantChange) apply(
	grants []catalog.Grant, owner, grantor catalog.OID, above ...catalog.Grant,
) ([]catalog.Grant, error) {
	grants = append([]catalog.Grant{}, grants...)
	for _, grantee := range g.Grantees {
		grant := catalog.Grant{Grantee: grantee, Grantor: grantor, Privileges: g.Privileges}
		switch existing := lists.First(grants, command.SameParties(grant)); {
		case g.Revoke && existing != nil:
			existing.Grantable &^= g.Privileges
			if !g.Option {
				existing.Privileges &^= g.Privileges
			}
		case g.Revoke:
		case g.Option && grantee == 0:
			return nil, pgerr.New(pgerr.InvalidGrantOperation, "grant options can only be granted to roles")
		case g.Option:
			grant.Grantable = g.Privileges
			fallthrough
		default:
			grants = command.WithGrant(grants, grant)
		}
	}
	hadOrphans := revokeOrphans(grants, above, owner)
	if hadOrphans && !g.How.Cascades() {
		hint := "Use CASCADE to revoke them too."
		if g.How == depend.RestrictOnly {
			hint = "Revoke first what the role has granted to others."
		}
		return nil, pgerr.New(pgerr.DependentObjectsStillExist, "dependent privileges exist").WithHint("%s", hint)
	}
	return slices.DeleteFunc(grants, func(grant catalog.Grant) bool { return grant.Privileges == 0 }), nil
}

// revokeOrphans removes each privilege that no chain of grant options leads to from the owner,
// and reports whether there was one.
func revokeOrphans(grants, above []catalog.Grant, owner catalog.OID) (found bool) {
	grantable := map[catalog.OID]catalog.Privilege{owner: ^catalog.Privilege(0)}
	for _, grant := range above {
		grantable[grant.Grantee] |= grant.Grantable
	}
	for grew := true; grew; {
		grew = false
		for _, grant := range grants {
			if gained := grant.Grantable & grantable[grant.Grantor] &^ grantable[grant.Grantee]; gained != 0 {
				grantable[grant.Grantee] |= gained
				grew = true
			}
		}
	}
	for i := range grants {
		grant := &grants[i]
		found = found || grant.Privileges&^grantable[grant.Grantor] != 0
		grant.Privileges &= grantable[grant.Grantor]
		grant.Grantable &= grant.Privileges
	}
	return found
}
