package external

import (
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// Env is what the DDL of external tables needs of its statement.
type Env interface {
	Context() context.Context
	Catalog() *catalog.Catalog
	Draft() *catalog.Draft
	DDL() run.DDL
	Exec(text string, params ...*plan.Const) ([][]types.Value, error)
	Role() catalog.OID
	Notice(notice *pgerr.Error)
}

func (all engines) create(f *run.Frame, statement *syntax.CreateExternalTable) (string, error) {
	engine, known := all[statement.Engine]
	if !known {
		return "", pgerr.Unsupported("ENGINE = %s", strings.ToUpper(statement.Engine)).
			WithHint("The engines are DATASTREAM and POSTGRES.")
	}
	ddl := f.DDL()
	schema, err := ddl.Target(statement.Name)
	if err != nil {
		return "", err
	}
	table := &catalog.Relation{
		Header: catalog.Header{Parent: schema.ID, Name: statement.Name.Relname},
		Form:   &catalog.External{Engine: statement.Engine},
	}
	if err := setOptions(f, engine, table, statement.Options); err != nil {
		return "", err
	}
	if free, err := claimName(f, table, statement); err != nil || !free {
		return statement.Command(), err
	}
	if err := addColumns(f, engine, table, statement); err != nil {
		return "", err
	}
	return statement.Command(), ddl.Create(table)
}

// claimName carries out IF NOT EXISTS and OR REPLACE. It reports whether to go on.
func claimName(env Env, table *catalog.Relation, statement *syntax.CreateExternalTable) (bool, error) {
	if err := env.Draft().LockName(table.Parent, table.Name); err != nil {
		return false, err
	}
	existing := env.Catalog().RelationNamed(table.Parent, table.Name)
	switch {
	case existing != nil && statement.IfNotExists:
		env.Notice(pgerr.New(pgerr.DuplicateTable, `relation "%s" already exists, skipping`, table.Name))
		return false, nil
	case existing != nil && statement.OrReplace:
		if err := checkOwned(env, existing); err != nil {
			return false, err
		}
		return true, env.DDL().Drop(existing, false)
	}
	return true, nil
}

func (all engines) alter(f *run.Frame, statement *syntax.AlterExternalTable) (string, error) {
	name := []string{statement.Name.Catalogname, statement.Name.Schemaname, statement.Name.Relname}
	found, err := f.Relation(slices.DeleteFunc(name, func(part string) bool { return part == "" }), lock.AccessShare, 0)
	if statement.IfExists && pgerr.Is(err, pgerr.UndefinedTable) {
		f.Notice(pgerr.New(pgerr.SuccessfulCompletion, `relation "%s" does not exist, skipping`,
			statement.Name.Relname))
		return statement.Command(), nil
	}
	if err != nil {
		return "", err
	}
	if err := checkOwned(f, found); err != nil {
		return "", err
	}
	table, err := catalog.Edit[*catalog.Relation](f.Draft(), found.ID)
	if err != nil {
		return "", err
	}
	if err := setOptions(f, all[table.Engine()], table, statement.Options); err != nil {
		return "", err
	}
	return statement.Command(), f.DDL().Alter(table)
}

func checkOwned(env Env, table *catalog.Relation) error {
	if table.Kind() != catalog.ExternalKind {
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not an external table`, table.Name)
	}
	return env.Catalog().RequireOwner(env.Role(), table)
}

// setOptions checks the secrets that the table already has too, since new options may send them
// somewhere else.
func setOptions(env Env, engine remote.Engine, table *catalog.Relation, options []syntax.Option) error {
	roles, role := env.Catalog(), env.Role()
	if !roles.IsMember(role, catalog.OutboundAccess) {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to point an external table at a server").
			WithDetail(`Only roles with the privileges of "outbound_access" may do so.`)
	}
	if err := engine.Options().Apply(table, options); err != nil {
		return err
	}
	for _, secret := range table.External().Secrets {
		if err := outbound.Authorize(secret, roles.IsSuperuser(role)); err != nil {
			return err
		}
	}
	return nil
}
