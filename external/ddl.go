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
	Bind(query catalog.Text) (*plan.Statement, error)
	LockTable(table catalog.OID, mode lock.Mode) error
	Path() catalog.Path
	Role() catalog.OID
	Notice(notice *pgerr.Error)
}

func (all engines) named(name string) (remote.Engine, error) {
	if all[name] == nil {
		return nil, pgerr.Unsupported("ENGINE = %s", strings.ToUpper(name)).
			WithHint("The engines are DATASTREAM, MYSQL and POSTGRES.")
	}
	return all[name], nil
}

func (all engines) create(f *run.Frame, statement *syntax.CreateExternalTable) (string, error) {
	engine, err := all.named(statement.Engine)
	if err != nil {
		return "", err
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
	if err := setOptions(f, engine.Options(), table.External(), statement.Options); err != nil {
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
	if statement.Refresh {
		return "", refresher{f, all[found.Engine()], statement.Cascade}.table(found)
	}
	return "", setTableOptions(f, all[found.Engine()], found, statement.Options)
}

func setTableOptions(env Env, engine remote.Engine, table *catalog.Relation, options []syntax.Option) error {
	if err := checkOwned(env, table); err != nil {
		return err
	}
	changed, err := catalog.Edit[*catalog.Relation](env.Draft(), table.ID)
	if err != nil {
		return err
	}
	if err := setOptions(env, engine.Options(), changed.External(), options); err != nil {
		return err
	}
	return env.DDL().Alter(changed)
}

func checkOwned(env Env, table *catalog.Relation) error {
	if table.Kind() != catalog.ExternalKind {
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not an external table`, table.Name)
	}
	return env.Catalog().RequireOwner(env.Role(), table)
}

func requireOutbound(env Env) error {
	if env.Catalog().IsMember(env.Role(), catalog.OutboundAccess) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to point an external table at a server").
		WithDetail(`Only roles with the privileges of "outbound_access" may do so.`)
}

// setOptions checks the secrets that are already set too, since new options may send them somewhere else.
func setOptions(env Env, set *remote.OptionSet, external *catalog.External, options []syntax.Option) error {
	if err := requireOutbound(env); err != nil {
		return err
	}
	if err := set.Apply(external, options); err != nil {
		return err
	}
	for _, secret := range external.Secrets {
		if err := outbound.Authorize(secret, env.Catalog().IsSuperuser(env.Role())); err != nil {
			return err
		}
	}
	return nil
}
