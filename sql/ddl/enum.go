package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c command) createEnum(stmt *pg.CreateEnumStmt) error {
	name := stringsOf(stmt.TypeName)
	schema, err := c.creationSchema(qualifier(name))
	if err != nil {
		return err
	}
	if schema.Temporary {
		return pgerr.Unsupported("a temporary type") // a permanent table could come to use it
	}
	enum := &catalog.Enum{Header: catalog.Header{Parent: schema.ID, Name: last(name)}}
	if err := c.requireTypeNameFree(enum); err != nil {
		return err
	}
	if err := c.newIDs(&enum.ArrayID, &enum.ID); err != nil {
		return err
	}
	for i, label := range stringsOf(stmt.Vals) {
		if labelPosition(enum, label) >= 0 {
			return pgerr.New(pgerr.UniqueViolation, `enum label "%s" used more than once`, label)
		}
		if err := c.insertLabel(enum, i, label); err != nil {
			return err
		}
	}
	return c.create(enum)
}

func labelPosition(enum *catalog.Enum, name string) int {
	return slices.IndexFunc(enum.Labels, func(label types.Label) bool { return label.Name == name })
}

func checkLabel(enum *catalog.Enum, name string) error {
	if len(name) > types.MaxNameBytes {
		return pgerr.New(pgerr.InvalidName, `invalid enum label "%s"`, name).WithDetail("Labels must be %d bytes or less.", types.MaxNameBytes)
	}
	if labelPosition(enum, name) >= 0 {
		return pgerr.New(pgerr.DuplicateObject, `enum label "%s" already exists`, name)
	}
	return nil
}

// insertLabel gives a new label an order between its neighbours', which rows store and so never change.
func (c command) insertLabel(enum *catalog.Enum, at int, name string) error {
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
			return pgerr.New(pgerr.ProgramLimitExceeded, `no room for another label between "%s" and "%s"`, labels[at-1].Name, labels[at].Name)
		}
	}
	err := c.newIDs(&label.OID)
	enum.Labels = slices.Insert(enum.Labels, at, label)
	return err
}

func (c command) alterEnum(stmt *pg.AlterEnumStmt) error {
	found, err := c.lockOwned(pg.ObjectType_OBJECT_TYPE, stringsOf(stmt.TypeName), lock.AccessShare)
	if err != nil {
		return err
	}
	existing := stmt.OldVal + stmt.NewValNeighbor // a statement has at most one of them
	err = update(c, found.id, func(enum *catalog.Enum) error {
		if err := checkLabel(enum, stmt.NewVal); err != nil {
			return c.skipIf(stmt.SkipIfNewValExists, err)
		}
		switch at := labelPosition(enum, existing); {
		case existing == "":
			return c.insertLabel(enum, len(enum.Labels), stmt.NewVal)
		case at < 0:
			return pgerr.New(pgerr.InvalidParameterValue, `"%s" is not an existing enum label`, existing)
		case stmt.OldVal != "":
			enum.Labels[at].Name = stmt.NewVal
			return nil
		case stmt.NewValIsAfter:
			return c.insertLabel(enum, at+1, stmt.NewVal)
		default:
			return c.insertLabel(enum, at, stmt.NewVal)
		}
	})
	if err != nil || stmt.OldVal == "" {
		return err
	}
	return c.requireLabelUnwritten(c.Catalog().Enum(found.id), stmt.OldVal)
}

// requireLabelUnwritten refuses to rename a label that a stored text spells out, since that text
// would no longer bind.
func (c command) requireLabelUnwritten(enum *catalog.Enum, label string) error {
	spelling := strings.ReplaceAll(label, "'", "''")
	spells := func(text *catalog.Text) bool { return strings.Contains(text.SQL, spelling) }
	reached := []catalog.OID{enum.ID, enum.ArrayID}
	for i := 0; i < len(reached); i++ {
		for d := range c.Catalog().Dependents(reached[i]) {
			relation, ok := d.(*catalog.Relation)
			if !ok || slices.Contains(reached, relation.ID) {
				continue
			}
			reached = append(reached, relation.ID)
			if slices.ContainsFunc(relation.Texts(), spells) && pgerr.Is(c.rebind(relation), pgerr.InvalidTextRepresentation) {
				return pgerr.Unsupported(`renaming an enum label that the definition of %s spells out`, c.describe(object{id: relation.ID})).
					WithHint("Drop the view, default, constraint or index, rename the label, and create it again.")
			}
		}
	}
	return nil
}

func (c command) rebind(relation *catalog.Relation) error {
	if relation.Query != nil {
		if _, err := bind.StoredAs(c.Session, *relation.Query, catalog.BootstrapRole); err != nil {
			return err
		}
	}
	_, err := c.Rules(relation)
	return err
}
