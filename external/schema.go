package external

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// An external schema is an ordinary one that remembers a server. Its members are the discovered tables in it that read
// that server's database. Each has its own copy of the options, and so needs nothing of the schema when it is read.

func (all engines) createSchema(f *run.Frame, statement *syntax.CreateExternalSchema) (string, error) {
	engine, err := all.named(statement.Engine)
	if err != nil {
		return "", err
	}
	external := &catalog.External{Engine: statement.Engine}
	if _, err := discovererOf(engine); err != nil {
		return "", err
	}
	if err := setOptions(f, engine.Options().ForSchema(), external, statement.Options); err != nil {
		return "", err
	}
	if statement.IfNotExists && findSchema(f, statement.Name) != nil {
		f.Notice(pgerr.New(pgerr.DuplicateSchema, `schema "%s" already exists, skipping`, statement.Name))
		return "", nil
	}
	if _, err := f.Exec("CREATE SCHEMA " + syntax.QuoteName(statement.Name)); err != nil {
		return "", err
	}
	if err := pointSchema(f, findSchema(f, statement.Name), external); err != nil || statement.NoTables {
		return "", err
	}
	return "", refresher{f, engine, false}.schema(findSchema(f, statement.Name))
}

func findSchema(env Env, name string) *catalog.Schema {
	return env.Catalog().SchemaNamed(env.Path().Database, name)
}

func pointSchema(env Env, schema *catalog.Schema, external *catalog.External) error {
	changed, err := catalog.Edit[*catalog.Schema](env.Draft(), schema.ID)
	if err != nil {
		return err
	}
	changed.External = external
	return env.DDL().Alter(changed)
}

func (all engines) alterSchema(f *run.Frame, statement *syntax.AlterExternalSchema) (string, error) {
	schema := findSchema(f, statement.Name)
	switch {
	case schema == nil && statement.IfExists:
		f.Notice(pgerr.New(pgerr.SuccessfulCompletion, `schema "%s" does not exist, skipping`, statement.Name))
		return "", nil
	case schema == nil:
		return "", pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, statement.Name)
	case schema.External == nil:
		return "", pgerr.New(pgerr.WrongObjectType, `"%s" is not an external schema`, statement.Name)
	}
	if err := f.Catalog().RequireOwner(f.Role(), schema); err != nil {
		return "", err
	}
	engine := all[schema.External.Engine]
	if !statement.Refresh {
		return "", setSchemaOptions(f, engine, schema, statement.Options)
	}
	if err := requireOutbound(f); err != nil {
		return "", err
	}
	return "", refresher{f, engine, statement.Cascade}.schema(schema)
}

func setSchemaOptions(env Env, engine remote.Engine, schema *catalog.Schema, options []syntax.Option) error {
	if slices.ContainsFunc(options, func(option syntax.Option) bool { return option.Key == "schema" }) {
		return pgerr.Unsupported("changing the 'schema' of an external schema").WithHint("Create another.")
	}
	external := *schema.External
	if err := setOptions(env, engine.Options().ForSchema(), &external, options); err != nil {
		return err
	}
	for _, table := range membersOf(env, schema) {
		if err := setTableOptions(env, engine, table, options); err != nil {
			return err
		}
	}
	return pointSchema(env, schema, &external)
}

// asTable gives a schema's options in the form that engines take.
func asTable(schema *catalog.Schema) *catalog.Relation {
	return &catalog.Relation{Header: catalog.Header{Name: schema.Name}, Form: schema.External}
}

func membersOf(env Env, schema *catalog.Schema) (members []*catalog.Relation) {
	differs := func(table *catalog.Relation) bool {
		return slices.ContainsFunc([]string{"server", "port", "database"},
			func(key string) bool { return table.External().Options[key] != schema.External.Options[key] })
	}
	for table := range env.Catalog().Relations(schema.ID) {
		if table.Engine() == schema.External.Engine && remote.IsDiscovered(table) && !differs(table) {
			members = append(members, table)
		}
	}
	return members
}

// schema refreshes the members, drops those that are gone, and adds the server's new tables.
func (r refresher) schema(schema *catalog.Schema) error {
	listed, err := r.engine.(remote.Discoverer).List(r.Context(), asTable(schema))
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, table := range membersOf(r, schema) {
		known[table.External().Options["table"]] = true
		if err := r.member(table); err != nil {
			return err
		}
	}
	for _, table := range listed {
		if known[table.Option] {
			continue
		}
		if err := r.skipUnreadable(r.addMember(schema, table)); err != nil {
			return err
		}
	}
	return nil
}

func (r refresher) member(table *catalog.Relation) error {
	err := r.table(table)
	if !pgerr.Is(err, pgerr.UndefinedTable) {
		return err
	}
	r.Notice(pgerr.New(pgerr.SuccessfulCompletion, `table "%s" is gone from the server, dropping it`, table.Name))
	return r.exec("DROP FOREIGN TABLE " + r.nameOf(table))
}

// skipUnreadable keeps one table that the server refuses to describe, such as a broken view, from barring the rest.
func (r refresher) skipUnreadable(err error) error {
	if !pgerr.Is(err, pgerr.FDWError) && !pgerr.Is(err, pgerr.UndefinedTable) {
		return err
	}
	r.Notice(pgerr.New(pgerr.Warning, "skipping %s", pgerr.From(err).Message))
	return nil
}

func (r refresher) addMember(schema *catalog.Schema, listed remote.Listed) error {
	name := types.ClipName(listed.Name)
	if _, err := r.DDL().Target(&pg.RangeVar{Schemaname: schema.Name, Relname: name, Relpersistence: "p"}); err != nil {
		return err
	}
	if r.Catalog().RelationID(schema.ID, name) != 0 {
		r.Notice(pgerr.New(pgerr.DuplicateTable, `relation "%s" already exists, skipping`, name))
		return nil
	}
	external := &catalog.External{
		Engine: schema.External.Engine, Options: maps.Clone(schema.External.Options), Secrets: schema.External.Secrets,
	}
	delete(external.Options, "schema")
	external.Options["table"] = listed.Option
	table := &catalog.Relation{
		Header: catalog.Header{Parent: schema.ID, Name: name, Owner: schema.Owner}, Form: external,
	}
	if err := discoverColumns(r, r.engine, table); err != nil {
		return err
	}
	return r.DDL().Create(table)
}
