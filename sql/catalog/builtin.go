package catalog

import (
	"fmt"
	"hash/fnv"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
	"github.com/freshetdb/freshet/storage"
)

// FirstUserID is the lowest OID that DDL gives out. The fixed OIDs below are stored in other
// descriptors, so they never change. They are PostgreSQL's where it has the object.
const FirstUserID OID = storage.FirstOID

// What a new folder starts with. These are stored, and can be changed like any other object.
const (
	BootstrapRole     OID = 10
	BootstrapDatabase OID = 5
	bootstrapSchema   OID = 2200
)

// The built-in schemas, and the hidden database of the last three.
const (
	PgCatalog         OID = 11
	InformationSchema OID = 9100
	FreshetSchema     OID = 9101
	RelationalAI      OID = 9110
	RelationalAIAPI   OID = 9111
	RelationalAIApp   OID = 9112
	RelationalAIData  OID = 9113
)

// The predefined roles.
const (
	Monitor         OID = 3373
	ReadAllSettings OID = 3374
	ReadAllStats    OID = 3375
	SignalBackend   OID = 4200
	DatabaseOwner   OID = 6171
	ReadAllData     OID = 6181
	WriteAllData    OID = 6182
	MaintainAll     OID = 6337
	CDCAdmin        OID = 9120
	EngAdmin        OID = 9121
	EngUser         OID = 9122
	AppUser         OID = 9123
	OutboundAccess  OID = 9124
)

// SystemEngine is the Engine of the system relations that have no Query.
const SystemEngine = "system"

// SystemView declares a read-only relation of a built-in schema.
type SystemView struct {
	// Schema is pg_catalog, information_schema, freshet or relationalai.api.
	Schema, Name string
	// ID is zero unless PostgreSQL fixes it.
	ID      OID
	Columns []types.Field
	// Private withholds SELECT from all but superusers.
	Private bool
	// Query is empty when the rows come from SystemEngine.
	Query string
}

// SystemViewID is the OID of a system view, given the fixed one that it declares or zero. A user's
// view may store it, so it follows from the name alone, in a range that DDL does not reach.
func SystemViewID(schema, name string, fixed OID) OID {
	if fixed != 0 {
		return fixed
	}
	const base = 1 << 30
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(schema + "." + name)) // never fails
	return OID(base + hash.Sum32()%base)
}

var systemSchemas = map[string]OID{
	"pg_catalog": PgCatalog, "information_schema": InformationSchema, "freshet": FreshetSchema,
	"relationalai.api": RelationalAIAPI, "relationalai.app": RelationalAIApp,
}

func builtInHeader(id, parent OID, name string) Header {
	return Header{ID: id, Parent: parent, Name: name, Owner: BootstrapRole, builtIn: true}
}

func publicGrants(class Class, owner OID, public Privilege) []Grant {
	return append(class.InitialGrants(owner), Grant{Grantor: owner, Privileges: public})
}

func builtInSchema(id, parent OID, name string) *Schema {
	schema := &Schema{Header: builtInHeader(id, parent, name)}
	schema.Grants = publicGrants(SchemaClass, BootstrapRole, Usage)
	return schema
}

func predefinedRole(id OID, name string, groups ...OID) *Role {
	role := &Role{Header: Header{ID: id, Name: name, builtIn: true}}
	for _, group := range groups {
		role.MemberOf = append(role.MemberOf, Membership{
			Group: group, Grantor: BootstrapRole, Inherit: true, Set: true,
		})
	}
	return role
}

func builtInDescriptors() []Descriptor {
	return []Descriptor{
		builtInSchema(PgCatalog, 0, "pg_catalog"),
		builtInSchema(InformationSchema, 0, "information_schema"),
		builtInSchema(FreshetSchema, 0, "freshet"),
		&Database{Header: builtInHeader(RelationalAI, 0, "relationalai")},
		builtInSchema(RelationalAIAPI, RelationalAI, "api"),
		builtInSchema(RelationalAIApp, RelationalAI, "app"),
		builtInSchema(RelationalAIData, RelationalAI, "data"),
		predefinedRole(Monitor, "pg_monitor", ReadAllSettings, ReadAllStats),
		predefinedRole(ReadAllSettings, "pg_read_all_settings"),
		predefinedRole(ReadAllStats, "pg_read_all_stats"),
		predefinedRole(SignalBackend, "pg_signal_backend"),
		predefinedRole(DatabaseOwner, "pg_database_owner"),
		predefinedRole(ReadAllData, "pg_read_all_data"),
		predefinedRole(WriteAllData, "pg_write_all_data"),
		predefinedRole(MaintainAll, "pg_maintain"),
		predefinedRole(CDCAdmin, "cdc_admin", AppUser),
		predefinedRole(EngAdmin, "eng_admin", EngUser, AppUser),
		predefinedRole(EngUser, "eng_user", AppUser),
		predefinedRole(AppUser, "app_user"),
		predefinedRole(OutboundAccess, "outbound_access"),
	}
}

// PublicSchema is the schema that a new database starts with.
func PublicSchema(id, database OID) *Schema {
	return &Schema{Header: Header{
		ID: id, Parent: database, Name: "public", Owner: DatabaseOwner, Comment: "standard public schema",
		Grants: publicGrants(SchemaClass, DatabaseOwner, Usage),
	}}
}

func bootstrapDescriptors() []Descriptor {
	return []Descriptor{
		&Role{
			Header:    Header{ID: BootstrapRole, Name: "postgres"},
			Superuser: true, Login: true, CreateRole: true, CreateDB: true, Replication: true, BypassRLS: true,
		},
		&Database{Header: Header{
			ID: BootstrapDatabase, Name: "postgres", Owner: BootstrapRole,
			Comment: "default administrative connection database",
		}, Collation: collation.Initial},
		PublicSchema(bootstrapSchema, BootstrapDatabase),
	}
}

func (c *Catalog) putSystemView(view SystemView) error {
	id, schema := SystemViewID(view.Schema, view.Name, view.ID), systemSchemas[view.Schema]
	if schema == 0 || c.Get(id) != nil || c.RelationID(schema, view.Name) != 0 {
		return fmt.Errorf("system view %s.%s has an unknown schema, or a name or OID that is taken",
			view.Schema, view.Name)
	}
	relation := &Relation{Header: builtInHeader(id, schema, view.Name)}
	switch {
	case view.Query != "":
		relation.Form = &View{Query: &Text{SQL: view.Query}}
	case view.ID != 0: // only PostgreSQL's catalog tables have fixed OIDs
		relation.Form = &System{Shown: TableKind}
	default:
		relation.Form = &System{Shown: ViewKind}
	}
	if !view.Private {
		relation.Grants = publicGrants(TableClass, BootstrapRole, Select)
	}
	for _, field := range view.Columns {
		relation.AddColumn(Column{Name: field.Name, Type: field.Type, Mod: types.NoMod})
	}
	c.put(relation)
	return nil
}
