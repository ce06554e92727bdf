package domains

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// The grammar's letters for the forms of ALTER DOMAIN.
const (
	changeDefault      = "T"
	dropNotNull        = "N"
	setNotNull         = "O"
	addConstraint      = "C"
	dropConstraint     = "X"
	validateConstraint = "V"
)

func update(c command.Command, name []string, change func(*catalog.Domain) error) error {
	found, err := c.LockOwned(pg.ObjectType_OBJECT_DOMAIN, name, lock.AccessExclusive)
	if err != nil {
		return err
	}
	return command.Update(c, found.ID, change)
}

// Alter is ALTER DOMAIN, but for the forms that all objects have.
func Alter(c command.Command, stmt *pg.AlterDomainStmt) error {
	return update(c, clause.StringsOf(stmt.TypeName), func(domain *catalog.Domain) error {
		unproven, err := change(c, domain, stmt)
		if err != nil || unproven == nil || unproven.NotValid {
			return err
		}
		return validate(c, domain, unproven)
	})
}

// change gives the constraint, if any, that the stored values have yet to be held against.
func change(c command.Command, domain *catalog.Domain, stmt *pg.AlterDomainStmt) (*catalog.Check, error) {
	switch stmt.Subtype {
	case changeDefault:
		return nil, setDefault(c, domain, stmt.Def)
	case dropNotNull:
		domain.NotNull = nil
		return nil, nil
	case setNotNull:
		return addNotNull(c, domain, "")
	case addConstraint:
		return addClause(c, domain, stmt.Def.GetConstraint())
	}
	constraint, err := findConstraint(domain, stmt.Name)
	switch {
	case err != nil:
		return nil, c.SkipIf(stmt.MissingOk, err)
	case stmt.Subtype == validateConstraint && constraint == domain.NotNull:
		return nil, pgerr.New(pgerr.WrongObjectType, `constraint "%s" of domain "%s" is not a check constraint`,
			stmt.Name, domain.Name)
	case stmt.Subtype == validateConstraint:
		constraint.NotValid = false
		return constraint, nil
	case stmt.Subtype == dropConstraint && constraint == domain.NotNull:
		domain.NotNull = nil
	default:
		domain.Checks = slices.DeleteFunc(domain.Checks, func(x catalog.Check) bool { return x.Name == stmt.Name })
	}
	return nil, nil
}

// RenameConstraint is ALTER DOMAIN … RENAME CONSTRAINT.
func RenameConstraint(c command.Command, domainName []string, old, name string) error {
	return update(c, domainName, func(domain *catalog.Domain) error {
		constraint, err := findConstraint(domain, old)
		if err := cmp.Or(err, requireNameFree(domain, name)); err != nil {
			return err
		}
		constraint.Name = name
		sortChecks(domain)
		return nil
	})
}

// CommentOnConstraint is COMMENT ON CONSTRAINT … ON DOMAIN.
func CommentOnConstraint(c command.Command, stmt *pg.CommentStmt) error {
	names := stmt.Object.GetList().Items
	return update(c, clause.NameOf(names[0]), func(domain *catalog.Domain) error {
		constraint, err := findConstraint(domain, names[1].GetString_().Sval)
		if err == nil {
			constraint.Comment = stmt.Comment
		}
		return err
	})
}

// validate holds every stored value of a domain against a constraint.
func validate(c command.Command, domain *catalog.Domain, constraint *catalog.Check) error {
	guard := &plan.Guard{Type: domain.Type, NotNull: constraint == domain.NotNull}
	if !guard.NotNull {
		check, err := bind.DomainCheck(c.Env, domain, *constraint)
		if err != nil {
			return err
		}
		guard.Checks = append(guard.Checks, check)
	}
	for table, column := range c.Catalog().ColumnsContaining(domain.ID) {
		if table.Stored() == nil {
			continue
		}
		if !isOf(column.Type, domain) {
			return pgerr.New(pgerr.FeatureNotSupported, `cannot alter type "%s" because column "%s.%s" uses it`,
				domain.Name, table.Name, column.Name)
		}
		if err := validateColumn(c, table.ID, column.ID, guard); err != nil {
			return err
		}
	}
	return nil
}

// isOf reports whether a type is a domain, or another one over it.
func isOf(t *types.Type, domain *catalog.Domain) bool {
	return t.OID == domain.ID || t.IsDomain() && isOf(t.Domain.Over, domain)
}

func validateColumn(c command.Command, id catalog.OID, columnID catalog.ColumnID, guard *plan.Guard) error {
	if err := c.LockTable(id, lock.Share); err != nil {
		return err
	}
	table := c.Catalog().Relation(id)
	if table == nil || table.Position(columnID) < 0 {
		return nil // dropped during the wait
	}
	column, checker := table.Columns[table.Position(columnID)], eval.NewChecker(c.Env, guard)
	err := write.EachValue(c.Env, table, columnID, checker.Check)
	switch {
	case pgerr.Is(err, pgerr.NotNullViolation):
		return pgerr.New(pgerr.NotNullViolation, `column "%s" of table "%s" contains null values`, column.Name, table.Name)
	case pgerr.Is(err, pgerr.CheckViolation):
		return pgerr.New(pgerr.CheckViolation,
			`column "%s" of table "%s" contains values that violate the new constraint`, column.Name, table.Name)
	}
	return err
}
