// Package policies has the statements of row-level security. Package bind applies the policies.
package policies

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/roles"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// Create is CREATE POLICY.
func Create(c command.Command, stmt *pg.CreatePolicyStmt) error {
	policy := catalog.Policy{
		Name: stmt.PolicyName, Restrictive: !stmt.Permissive,
		Commands: cmp.Or(catalog.PrivilegeNamed(stmt.CmdName), catalog.AllCommands),
	}
	table, err := lockTable(c, stmt.Table)
	if err != nil {
		return err
	}
	if err := define(c, table, &policy, stmt.Roles, stmt.Qual, stmt.WithCheck); err != nil {
		return err
	}
	if err := c.NewIDs(&policy.ID); err != nil {
		return err
	}
	return command.Update(c, table.ID, func(table *catalog.Relation) error { return put(table, policy) })
}

// Alter is ALTER POLICY.
func Alter(c command.Command, stmt *pg.AlterPolicyStmt) error {
	table, err := lockTable(c, stmt.Table)
	if err != nil {
		return err
	}
	existing := table.PolicyNamed(stmt.PolicyName)
	if existing == nil {
		return command.ErrNoPolicy(table, stmt.PolicyName)
	}
	policy := *existing
	if err := define(c, table, &policy, stmt.Roles, stmt.Qual, stmt.WithCheck); err != nil {
		return err
	}
	return command.Update(c, table.ID, func(table *catalog.Relation) error { return put(table, policy) })
}

// Rename is ALTER POLICY … RENAME, on a copy of the table.
func Rename(table *catalog.Relation, id catalog.OID, name string) error {
	if table.PolicyNamed(name) != nil {
		return errExists(table, name)
	}
	policy := *table.Policy(id)
	policy.Name = name
	return put(table, policy)
}

// Comment is COMMENT ON POLICY, on a copy of the table.
func Comment(table *catalog.Relation, id catalog.OID, comment string) error {
	policy := *table.Policy(id)
	policy.Comment = comment
	return put(table, policy)
}

// Switch is ALTER TABLE … ENABLE, DISABLE, FORCE or NO FORCE ROW LEVEL SECURITY.
func Switch(c command.Command, id catalog.OID, cmd *pg.AlterTableCmd) error {
	return command.Update(c, id, func(table *catalog.Relation) error {
		switch security := &table.Table().Security; cmd.Subtype {
		case pg.AlterTableType_AT_EnableRowSecurity, pg.AlterTableType_AT_DisableRowSecurity:
			security.Enabled = cmd.Subtype == pg.AlterTableType_AT_EnableRowSecurity
		default:
			security.Forced = cmd.Subtype == pg.AlterTableType_AT_ForceRowSecurity
		}
		return nil
	})
}

func lockTable(c command.Command, name *pg.RangeVar) (*catalog.Relation, error) {
	table, err := c.LockRelation(bind.RelationName(name), lock.AccessExclusive, c.RequireOwner)
	if err == nil && table.Table() == nil {
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, table.Name)
	}
	return table, err
}

// define sets those parts of a policy that a statement gives.
func define(
	c command.Command, table *catalog.Relation, policy *catalog.Policy, to []*pg.Node, using, check *pg.Node,
) (err error) {
	switch {
	case check != nil && policy.Commands&(catalog.Insert|catalog.Update) == 0:
		return pgerr.New(pgerr.SyntaxError, "WITH CHECK cannot be applied to SELECT or DELETE")
	case using != nil && policy.Commands == catalog.Insert:
		return pgerr.New(pgerr.SyntaxError, "only WITH CHECK expression allowed for INSERT")
	}
	if len(to) > 0 {
		if policy.Roles, err = rolesOf(c, to); err != nil {
			return err
		}
	}
	if policy.Using, err = freeze(c, table, using, policy.Using); err != nil {
		return err
	}
	policy.Check, err = freeze(c, table, check, policy.Check)
	return err
}

func freeze(c command.Command, table *catalog.Relation, node *pg.Node, otherwise *catalog.Text) (*catalog.Text, error) {
	if node == nil {
		return otherwise, nil
	}
	text, err := bind.FreezePolicy(c.Env, table, node)
	return &text, err
}

func rolesOf(c command.Command, specs []*pg.Node) ([]catalog.OID, error) {
	ids, err := lists.Map(specs, func(node *pg.Node) (catalog.OID, error) { return roles.Grantee(c, node.GetRoleSpec()) })
	if len(ids) > 1 && slices.Contains(ids, 0) {
		c.Notice(pgerr.New(pgerr.Warning, "ignoring specified roles other than PUBLIC").
			WithHint("All roles are members of the PUBLIC role."))
		return []catalog.OID{0}, nil
	}
	return ids, err
}

// put adds a policy, or replaces the one with its OID.
func put(table *catalog.Relation, policy catalog.Policy) error {
	if other := table.PolicyNamed(policy.Name); other != nil && other.ID != policy.ID {
		return errExists(table, policy.Name)
	}
	all := slices.DeleteFunc(slices.Clone(table.Policies()), func(p catalog.Policy) bool { return p.ID == policy.ID })
	all = append(all, policy)
	slices.SortFunc(all, func(a, b catalog.Policy) int { return cmp.Compare(a.Name, b.Name) })
	table.Table().Security.Policies = all
	return nil
}

func errExists(table *catalog.Relation, name string) error {
	return pgerr.New(pgerr.DuplicateObject, `policy "%s" for table "%s" already exists`, name, table.Name)
}
