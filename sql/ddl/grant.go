package ddl

import (
	"math/bits"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// grantChange is a GRANT or REVOKE of privileges, less its objects.
type grantChange struct {
	revoke bool
	// privileges is zero for ALL.
	privileges catalog.Privilege
	grantees   []catalog.OID
	// option is WITH GRANT OPTION, or in a revoke GRANT OPTION FOR.
	option  bool
	cascade bool
}

var grantClasses = map[pg.ObjectType]catalog.Class{
	pg.ObjectType_OBJECT_TABLE: catalog.TableClass, pg.ObjectType_OBJECT_SEQUENCE: catalog.SequenceClass,
	pg.ObjectType_OBJECT_TYPE: catalog.TypeClass, pg.ObjectType_OBJECT_SCHEMA: catalog.SchemaClass,
	pg.ObjectType_OBJECT_DATABASE: catalog.DatabaseClass,
}

func (c command) grant(stmt *pg.GrantStmt) error {
	change, err := c.readGrant(stmt)
	if err != nil {
		return err
	}
	return each(stmt.Objects, func(node *pg.Node) error {
		if stmt.Targtype == pg.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA {
			return c.grantInSchema(nameOf(node), grantClasses[stmt.Objtype], change)
		}
		found, err := c.find(stmt.Objtype, nameOf(node))
		switch {
		case err != nil:
			return err
		case found.part == indexPart:
			return pgerr.New(pgerr.WrongObjectType, `"%s" is an index`, last(nameOf(node)))
		case stmt.Objtype != pg.ObjectType_OBJECT_TABLE:
			if err := c.requireKind(found, stmt.Objtype); err != nil {
				return err
			}
		}
		return c.grantOn(found.id, change)
	})
}

func (c command) grantInSchema(name []string, class catalog.Class, change grantChange) error {
	schema, err := c.find(pg.ObjectType_OBJECT_SCHEMA, name)
	if err != nil {
		return err
	}
	return each(slices.Collect(c.Catalog().Relations(schema.id)), func(relation *catalog.Relation) error {
		if catalog.ClassOf(relation) != class {
			return nil
		}
		return c.grantOn(relation.ID, change)
	})
}

func (c command) readGrant(stmt *pg.GrantStmt) (change grantChange, err error) {
	class, known := grantClasses[stmt.Objtype]
	if !known {
		return change, pgerr.Unsupported("a privilege on a %s", kindWords(stmt.Objtype))
	}
	change = grantChange{revoke: !stmt.IsGrant, option: stmt.GrantOption, cascade: writtenBehavior(stmt.Behavior) == cascade}
	allowed, noun := class.All(), kindWords(stmt.Objtype)
	if class == catalog.TableClass && stmt.Targtype == pg.GrantTargetType_ACL_TARGET_OBJECT {
		allowed, noun = allowed|catalog.SequenceClass.All(), "relation" // the word TABLE takes a sequence too
	}
	for _, node := range stmt.Privileges {
		name := node.GetAccessPriv().PrivName
		switch privilege := catalog.PrivilegeNamed(name); {
		case len(node.GetAccessPriv().Cols) > 0:
			return change, pgerr.Unsupported("a privilege on single columns")
		case privilege == 0:
			return change, pgerr.New(pgerr.SyntaxError, `unrecognized privilege type "%s"`, name)
		case privilege&allowed == 0:
			return change, pgerr.New(pgerr.InvalidGrantOperation, "invalid privilege type %s for %s", strings.ToUpper(name), noun)
		default:
			change.privileges |= privilege
		}
	}
	if err := c.checkGrantedBy(stmt.Grantor); err != nil {
		return change, err
	}
	change.grantees, err = mapEach(stmt.Grantees, func(node *pg.Node) (catalog.OID, error) { return c.grantee(node.GetRoleSpec()) })
	return change, err
}

func (c command) checkGrantedBy(spec *pg.RoleSpec) error {
	if spec == nil {
		return nil
	}
	grantor, err := c.role(spec)
	if err == nil && grantor != c.Role() {
		return pgerr.New(pgerr.FeatureNotSupported, "grantor must be current user")
	}
	return err
}

// grantee is a role, or zero for PUBLIC.
func (c command) grantee(spec *pg.RoleSpec) (catalog.OID, error) {
	if spec.Roletype == pg.RoleSpecType_ROLESPEC_PUBLIC {
		return 0, nil
	}
	return c.role(spec)
}

func (c command) grantOn(id catalog.OID, change grantChange) error {
	return update(c, id, func(d catalog.Descriptor) (err error) {
		head, all, explicit := d.Head(), catalog.ClassOf(d).All(), change.privileges != 0
		if !explicit {
			change.privileges = all
		} else if change.privileges&^all != 0 {
			return pgerr.New(pgerr.InvalidGrantOperation, "invalid privilege type for %s", catalog.Noun(d))
		}
		grantor, grantable := c.chooseGrantor(d, change.privileges)
		if grantable == 0 && c.Catalog().Privileges(c.Role(), d)&all == 0 {
			return c.Catalog().Authorize(c.Role(), d, all)
		}
		if grantable == 0 || explicit && grantable != change.privileges {
			c.warnOfShortfall(head.Name, change.revoke, grantable)
		}
		change.privileges = grantable
		head.Grants, err = change.apply(catalog.GrantsOf(d), head.Owner, grantor)
		return err
	})
}

// chooseGrantor finds the role, of those that the current one can act as, that may grant the most
// of these privileges.
func (c command) chooseGrantor(d catalog.Descriptor, wanted catalog.Privilege) (grantor catalog.OID, grantable catalog.Privilege) {
	if c.Catalog().Owns(c.Role(), d) {
		return d.Head().Owner, wanted
	}
	grantor = c.Role()
	for _, holder := range c.Catalog().Holders(c.Role(), d) {
		var held catalog.Privilege
		for _, grant := range catalog.GrantsOf(d) {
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

func (c command) warnOfShortfall(name string, revoke bool, done catalog.Privilege) {
	amount := "not all"
	if done == 0 {
		amount = "no"
	}
	if revoke {
		c.notice(pgerr.PrivilegeNotRevoked, `%s privileges could be revoked for "%s"`, amount, name)
	} else {
		c.notice(pgerr.PrivilegeNotGranted, `%s privileges were granted for "%s"`, amount, name)
	}
}

// apply gives a changed copy of a list of grants. The copy is never nil, which would mean the defaults.
func (g grantChange) apply(grants []catalog.Grant, owner, grantor catalog.OID) ([]catalog.Grant, error) {
	grants = append([]catalog.Grant{}, grants...)
	for _, grantee := range g.grantees {
		grant := catalog.Grant{Grantee: grantee, Grantor: grantor, Privileges: g.privileges}
		switch existing := first(grants, sameParties(grant)); {
		case g.revoke && existing != nil:
			existing.Grantable &^= g.privileges
			if !g.option {
				existing.Privileges &^= g.privileges
			}
		case g.revoke:
		case g.option && grantee == 0:
			return nil, pgerr.New(pgerr.InvalidGrantOperation, "grant options can only be granted to roles")
		case g.option:
			grant.Grantable = g.privileges
			fallthrough
		default:
			grants = withGrant(grants, grant)
		}
	}
	if revokeOrphans(grants, owner) && !g.cascade {
		return nil, pgerr.New(pgerr.DependentObjectsStillExist, "dependent privileges exist").WithHint("Use CASCADE to revoke them too.")
	}
	return slices.DeleteFunc(grants, func(grant catalog.Grant) bool { return grant.Privileges == 0 }), nil
}

func sameParties(a catalog.Grant) func(catalog.Grant) bool {
	return func(b catalog.Grant) bool { return a.Grantee == b.Grantee && a.Grantor == b.Grantor }
}

func withGrant(grants []catalog.Grant, grant catalog.Grant) []catalog.Grant {
	existing := first(grants, sameParties(grant))
	if existing == nil {
		return append(grants, grant)
	}
	existing.Privileges |= grant.Privileges
	existing.Grantable |= grant.Grantable
	return grants
}

// revokeOrphans removes each privilege that no chain of grant options leads to from the owner,
// and reports whether there was one.
func revokeOrphans(grants []catalog.Grant, owner catalog.OID) (found bool) {
	grantable := map[catalog.OID]catalog.Privilege{owner: ^catalog.Privilege(0)}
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
