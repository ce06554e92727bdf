// Package enums has CREATE TYPE … AS ENUM and ALTER TYPE.
package enums

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

func Create(c command.Command, stmt *pg.CreateEnumStmt) error {
	head, err := c.TypeHeader(clause.StringsOf(stmt.TypeName))
	if err != nil {
		return err
	}
	if c.Catalog().Schema(head.Parent).Temporary {
		return pgerr.Unsupported("a temporary enum")
	}
	enum := &catalog.Enum{Header: head}
	if err := c.RequireTypeNameFree(enum); err != nil {
		return err
	}
	if err := c.NewIDs(&enum.ArrayID, &enum.ID); err != nil {
		return err
	}
	for i, label := range clause.StringsOf(stmt.Vals) {
		if labelPosition(enum, label) >= 0 {
			return pgerr.New(pgerr.UniqueViolation, `enum label "%s" used more than once`, label)
		}
		if err := insertLabel(c, enum, i, label); err != nil {
			return err
		}
	}
	return c.Create(enum)
}

func labelPosition(enum *catalog.Enum, name string) int {
	return slices.IndexFunc(enum.Labels, func(label types.Label) bool { return label.Name == name })
}

func checkLabel(enum *catalog.Enum, name string) error {
	if len(name) > types.MaxNameBytes {
		return pgerr.New(pgerr.InvalidName, `invalid enum label "%s"`, name).
			WithDetail("Labels must be %d bytes or less.", types.MaxNameBytes)
	}
	if labelPosition(enum, name) >= 0 {
		return pgerr.New(pgerr.DuplicateObject, `enum label "%s" already exists`, name)
	}
	return nil
}

// insertLabel gives a new label an order between its neighbours', which rows store and so never change.
func insertLabel(c command.Command, enum *catalog.Enum, at int, name string) error {
	if err := checkLabel(enum, name); err != nil {
		return err
	}
	label := types.Label{Name: name, Order: 1}
	switch labels := enum.Labels; {
	case len(labels) == 0:
	case at == 0:
		label.Order = labels[0].Order - 1
	case at == len(labels):
		label.Order = labels[at-1].Order + 1
	default:
		label.Order = (labels[at-1].Order + labels[at].Order) / 2
		if label.Order == labels[at-1].Order || label.Order == labels[at].Order {
			return pgerr.New(pgerr.ProgramLimitExceeded, `no room for another label between "%s" and "%s"`,
				labels[at-1].Name, labels[at].Name)
		}
	}
	err := c.NewIDs(&label.OID)
	enum.Labels = slices.Insert(enum.Labels, at, label)
	return err
}

func Alter(c command.Command, stmt *pg.AlterEnumStmt) error {
	found, err := c.LockOwned(pg.ObjectType_OBJECT_TYPE, clause.StringsOf(stmt.TypeName), lock.AccessShare)
	if err != nil {
		return err
	}
	if c.Catalog().Enum(found.ID) == nil {
		return pgerr.New(pgerr.WrongObjectType, "%s is not an enum", c.Catalog().Type(found.ID))
	}
	existing := stmt.OldVal + stmt.NewValNeighbor // a statement has at most one of them
	return command.Update(c, found.ID, func(enum *catalog.Enum) error {
		if err := checkLabel(enum, stmt.NewVal); err != nil {
			return c.SkipIf(stmt.SkipIfNewValExists, err)
		}
		switch at := labelPosition(enum, existing); {
		case existing == "":
			return insertLabel(c, enum, len(enum.Labels), stmt.NewVal)
		case at < 0:
			return pgerr.New(pgerr.InvalidParameterValue, `"%s" is not an existing enum label`, existing)
		case stmt.OldVal != "":
			enum.Labels[at].Name = stmt.NewVal
			enum.Renames = append(enum.Renames, catalog.Rename{From: stmt.OldVal, To: stmt.NewVal})
			return nil
		case stmt.NewValIsAfter:
			return insertLabel(c, enum, at+1, stmt.NewVal)
		default:
			return insertLabel(c, enum, at, stmt.NewVal)
		}
	})
}
