package sink

import (
	"maps"
	"slices"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/object"
)

// SinkStatements serves DROP, GRANT, SHOW and DESCRIBE of sinks.
var SinkStatements = object.Presenter[Definition]{
	Finder: Sinks,
	DDL: func(f *run.Frame, sink *Sink) (string, error) {
		return "CREATE DATA SINK " + f.Catalog().QualifiedName(sink.Extra) +
			" LOCATION = " + syntax.QuoteLiteral(VisibleLocation(f, sink)) + sink.Def.shown(f.Catalog()).Clause(), nil
	},
	Columns: object.TextColumns("data_sink", "storage_provider_type", "additional_info"),
	Describe: func(f *run.Frame, sink *Sink) ([]types.Value, error) {
		info := sink.Def.shown(f.Catalog())
		info[keyLocation] = sink.Def.Origin()
		return []types.Value{
			types.Of(f.Catalog().QualifiedName(sink.Extra)), types.Of(string(sink.Def.Medium)), types.Of(info.SQL()),
		}, nil
	},
}

// VisibleLocation is the whole location for the sink's owner, and its Origin for any other role.
func VisibleLocation(env Env, sink *Sink) string {
	if env.Catalog().Owns(env.Role(), sink.Extra) {
		return sink.Def.Location
	}
	return sink.Def.Origin()
}

// shown is the options as a statement gives them.
func (d Definition) shown(cat *catalog.Catalog) object.Options {
	options := merge(d.Options, nil)
	if credential := cat.Get(d.Credential); credential != nil {
		options[keyCredential] = cat.QualifiedName(credential)
	}
	return options
}

var sinksView = plug.View{
	Schema: "freshet", Name: "sinks",
	Columns: object.TextColumns("schema_name", "sink_name", "type", "target", "owner", "options"),
	Rows: func(f *run.Frame, emit func(...types.Value)) error {
		cat := f.Catalog()
		sinks, err := Sinks.InDatabase(cat, f.Path().Database)
		for _, sink := range sinks {
			emit(types.Of(object.NameOf(cat, sink.Parent)), types.Of(sink.Name), types.Of(string(sink.Def.Medium)),
				types.Of(sink.Def.Origin()), types.Of(object.NameOf(cat, sink.Owner)),
				object.TextOrNull(sink.Def.shown(cat).SQL()))
		}
		return err
	},
}

// CredentialStatements serves DROP, GRANT, SHOW and DESCRIBE of credentials.
var CredentialStatements = object.Presenter[Credential]{
	Finder: Credentials,
	DDL: func(f *run.Frame, credential *object.Of[Credential]) (string, error) {
		ddl := "CREATE CREDENTIAL " + f.Catalog().QualifiedName(credential.Extra) + " TYPE = " +
			syntax.QuoteLiteral(credential.Def.Type)
		properties := credential.Def.shown()
		for _, key := range []string{keyIdentity, keySecret} {
			if value, set := properties.Take(key); set {
				ddl += ", " + object.Options{key: value}.SQL()
			}
		}
		return ddl + properties.Clause(), nil
	},
	Columns: object.TextColumns("credential_name", "credential_type", "credential_identity", "credential_options"),
	Describe: func(f *run.Frame, credential *object.Of[Credential]) ([]types.Value, error) {
		properties := credential.Def.shown()
		identity, _ := properties.Take(keyIdentity)
		return []types.Value{
			types.Of(f.Catalog().QualifiedName(credential.Extra)), types.Of(credential.Def.Type),
			object.TextOrNull(identity), object.TextOrNull(properties.SQL()),
		}, nil
	},
}

// shown is the properties less the secrets. A reference is not one.
func (c Credential) shown() object.Options {
	properties := merge(c.Properties, nil)
	maps.DeleteFunc(properties, func(key, value string) bool {
		literal := func(entry string) bool { return !outbound.IsReference(entry) }
		return isSecret(key) &&
			(literal(value) || key == keySigningSecret && slices.ContainsFunc(signingEntries(value), literal))
	})
	return properties
}
