package external

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage/lock"
)

func (all engines) create(session plug.Session, statement *syntax.CreateExternalTable) (string, error) {
	engine, known := all[statement.Engine]
	if !known {
		return "", pgerr.Unsupported("ENGINE = %s", strings.ToUpper(statement.Engine)).WithHint("The engines are DATASTREAM and POSTGRES.")
	}
	ddl := session.Registry().Schema
	schema, err := ddl.Target(session, statement.Name)
	if err != nil {
		return "", err
	}
	table := &catalog.Relation{Header: catalog.Header{Parent: schema.ID, Name: statement.Name.Relname}, Kind: catalog.External, Engine: statement.Engine}
	if err := setOptions(session, engine, table, statement.Options); err != nil {
		return "", err
	}
	if free, err := claimName(session, table, statement); err != nil || !free {
		return statement.Command(), err
	}
	if err := addColumns(session, engine, table, statement); err != nil {
		return "", err
	}
	return statement.Command(), ddl.Create(session, table)
}

// claimName carries out IF NOT EXISTS and OR REPLACE. It reports whether to go on.
func claimName(session plug.Session, table *catalog.Relation, statement *syntax.CreateExternalTable) (bool, error) {
	if err := session.Draft().LockName(table.Parent, table.Name); err != nil {
		return false, err
	}
	existing := session.Catalog().RelationNamed(table.Parent, table.Name)
	switch {
	case existing != nil && statement.IfNotExists:
		session.Notice(pgerr.New(pgerr.DuplicateTable, `relation "%s" already exists, skipping`, table.Name))
		return false, nil
	case existing != nil && statement.OrReplace:
		if err := checkOwned(session, existing); err != nil {
			return false, err
		}
		return true, session.Registry().Schema.Drop(session, existing, false)
	}
	return true, nil
}

func (all engines) alter(session plug.Session, statement *syntax.AlterExternalTable) (string, error) {
	name := []string{statement.Name.Catalogname, statement.Name.Schemaname, statement.Name.Relname}
	found, err := session.Relation(slices.DeleteFunc(name, func(part string) bool { return part == "" }), lock.AccessShare, 0)
	if statement.IfExists && pgerr.Is(err, pgerr.UndefinedTable) {
		session.Notice(pgerr.New(pgerr.SuccessfulCompletion, `relation "%s" does not exist, skipping`, statement.Name.Relname))
		return statement.Command(), nil
	}
	if err != nil {
		return "", err
	}
	if err := checkOwned(session, found); err != nil {
		return "", err
	}
	table, err := catalog.Edit[*catalog.Relation](session.Draft(), found.ID)
	if err != nil {
		return "", err
	}
	if err := setOptions(session, all[table.Engine], table, statement.Options); err != nil {
		return "", err
	}
	return statement.Command(), session.Registry().Schema.Alter(session, table)
}

func checkOwned(session plug.Session, table *catalog.Relation) error {
	if table.Kind != catalog.External {
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not an external table`, table.Name)
	}
	return session.Catalog().RequireOwner(session.Role(), table)
}

// setOptions checks the secrets that the table already has too, since new options may send them
// somewhere else.
func setOptions(session plug.Session, engine remote.Engine, table *catalog.Relation, options []syntax.Option) error {
	roles, role := session.Catalog(), session.Role()
	if !roles.IsMember(role, catalog.OutboundAccess) {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to point an external table at a server").
			WithDetail(`Only roles with the privileges of "outbound_access" may do so.`)
	}
	if err := engine.Options().Apply(table, options); err != nil {
		return err
	}
	for _, secret := range table.Secrets {
		if err := outbound.Authorize(secret, roles.IsSuperuser(role)); err != nil {
			return err
		}
	}
	return nil
}
