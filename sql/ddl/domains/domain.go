// Package domains has CREATE DOMAIN and ALTER DOMAIN.
//
// A constraint that is added later is first held against every stored value of the domain, under locks that
// keep writers out until the constraint binds them.
package domains

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Create is CREATE DOMAIN.
func Create(c command.Command, stmt *pg.CreateDomainStmt) error {
	head, err := c.TypeHeader(clause.StringsOf(stmt.Domainname))
	if err != nil {
		return err
	}
	domain := &catalog.Domain{Header: head}
	if err := c.RequireTypeNameFree(domain); err != nil {
		return err
	}
	if err := setBase(c, domain, stmt); err != nil {
		return err
	}
	if err := checkClauses(stmt.Constraints); err != nil {
		return err
	}
	for _, node := range stmt.Constraints {
		if _, err := addClause(c, domain, node.GetConstraint()); err != nil {
			return err
		}
	}
	if err := c.NewIDs(&domain.ArrayID); err != nil {
		return err
	}
	return c.Create(domain)
}

func setBase(c command.Command, domain *catalog.Domain, stmt *pg.CreateDomainStmt) error {
	over, mod, err := c.UsableType(stmt.TypeName)
	if err != nil {
		return err
	}
	if element := cmp.Or(over.Elem, over); element.Category == types.CategoryPseudo || element == types.Unknown {
		return pgerr.New(pgerr.DatatypeMismatch, `"%s" is not a valid base type for a domain`, over)
	}
	domain.Over, domain.Mod = over.OID, mod
	if beneath := c.Catalog().Domain(over.OID); beneath != nil {
		domain.Default = beneath.Default
	}
	domain.Collation, err = bind.Collation(c.Env, clause.StringsOf(stmt.CollClause.GetCollname()), over)
	return err
}

// checkClauses refuses clauses that repeat or contradict each other.
func checkClauses(nodes []*pg.Node) error {
	seen := map[pg.ConstrType]int{}
	for _, node := range nodes {
		written := node.GetConstraint()
		seen[written.Contype]++
		switch {
		case seen[pg.ConstrType_CONSTR_DEFAULT] > 1:
			return pgerr.New(pgerr.SyntaxError, "multiple default expressions").At(written.Location)
		case seen[pg.ConstrType_CONSTR_NULL] > 0 && seen[pg.ConstrType_CONSTR_NOTNULL] > 0:
			return pgerr.New(pgerr.SyntaxError, "conflicting NULL/NOT NULL constraints").At(written.Location)
		case seen[pg.ConstrType_CONSTR_NOTNULL] > 1:
			return pgerr.New(pgerr.InvalidObjectDefinition, "redundant NOT NULL constraint definition").
				At(written.Location)
		}
	}
	return nil
}

var impossible = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_UNIQUE: "unique", pg.ConstrType_CONSTR_PRIMARY: "primary key",
	pg.ConstrType_CONSTR_EXCLUSION: "exclusion", pg.ConstrType_CONSTR_FOREIGN: "foreign key",
}

// addClause gives the constraint that it has added, if any.
func addClause(c command.Command, domain *catalog.Domain, written *pg.Constraint) (*catalog.Check, error) {
	switch kind := written.Contype; {
	case impossible[kind] != "":
		return nil, pgerr.New(pgerr.SyntaxError, "%s constraints not possible for domains", impossible[kind]).
			At(written.Location)
	case kind == pg.ConstrType_CONSTR_NULL:
		return nil, nil
	case kind == pg.ConstrType_CONSTR_DEFAULT:
		return nil, setDefault(c, domain, written.RawExpr)
	case written.IsNoInherit:
		return nil, pgerr.New(pgerr.InvalidObjectDefinition, "constraints for domains cannot be marked NO INHERIT")
	case kind == pg.ConstrType_CONSTR_NOTNULL:
		return addNotNull(c, domain, written.Conname)
	case kind == pg.ConstrType_CONSTR_CHECK:
		return addCheck(c, domain, written)
	}
	return nil, pgerr.Unsupported("a deferrable, generated or identity clause for a domain").At(written.Location)
}

func setDefault(c command.Command, domain *catalog.Domain, expr *pg.Node) error {
	domain.Default = nil
	if expr == nil || expr.GetAConst().GetIsnull() {
		return nil
	}
	text, err := bind.FreezeDomainExpr(c.Env, domain, expr, bind.Default)
	domain.Default = &text
	return err
}

func addNotNull(c command.Command, domain *catalog.Domain, name string) (*catalog.Check, error) {
	if domain.NotNull != nil {
		return nil, nil
	}
	constraint, err := newConstraint(c, domain, name, "not_null")
	domain.NotNull = &constraint
	return domain.NotNull, err
}

func addCheck(c command.Command, domain *catalog.Domain, written *pg.Constraint) (*catalog.Check, error) {
	check, err := newConstraint(c, domain, written.Conname, "check")
	if err != nil {
		return nil, err
	}
	check.NotValid = written.SkipValidation
	if check.Expr, err = bind.FreezeDomainExpr(c.Env, domain, written.RawExpr, bind.Check); err != nil {
		return nil, err
	}
	domain.Checks = append(domain.Checks, check)
	sortChecks(domain)
	return &check, nil
}

func sortChecks(domain *catalog.Domain) {
	slices.SortFunc(domain.Checks, func(a, b catalog.Check) int { return cmp.Compare(a.Name, b.Name) })
}

// newConstraint makes up a name from the label, unless one is given.
func newConstraint(c command.Command, domain *catalog.Domain, name, label string) (catalog.Check, error) {
	if err := requireNameFree(domain, name); err != nil {
		return catalog.Check{}, err
	}
	constraint := catalog.Check{Name: name}
	if name == "" {
		taken := func(name string) bool { return requireNameFree(domain, name) != nil }
		constraint.Name = command.FreeName(domain.Name, nil, label, taken)
	}
	err := c.NewIDs(&constraint.ID)
	return constraint, err
}

func requireNameFree(domain *catalog.Domain, name string) error {
	if _, err := findConstraint(domain, name); err == nil {
		return pgerr.New(pgerr.DuplicateObject, `constraint "%s" for domain "%s" already exists`, name, domain.Name)
	}
	return nil
}

func findConstraint(domain *catalog.Domain, name string) (*catalog.Check, error) {
	for _, constraint := range domain.Constraints() {
		if constraint.Name == name {
			return constraint, nil
		}
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `constraint "%s" of domain "%s" does not exist`, name, domain.Name)
}
