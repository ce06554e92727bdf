package sink

import (
	"slices"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
)

// sinkRecipe does not make a load depend on a broker's being up.
func sinkRecipe(f *run.Frame, extra *catalog.Extra) (plug.Recreation, error) {
	sink, err := Sinks.Copy(extra)
	if err != nil || sink.Def.Implicit {
		return plug.Recreation{}, err
	}
	name, options := f.Catalog().QualifiedName(extra), sink.Def.shown(f.Catalog())
	var restore []string
	if sink.Def.Medium == Kafka {
		restore = []string{
			"ALTER DATA SINK " + name + " SET PROPERTY " + object.Options{"validate": options["validate"]}.SQL(),
		}
		options["validate"] = "false"
	}
	create := "CREATE DATA SINK " + name + " LOCATION = " + syntax.QuoteLiteral(sink.Def.Location) + options.Clause()
	return plug.Recreation{Statements: slices.Insert(restore, 0, create), Grantable: true}, nil
}

func credentialRecipe(f *run.Frame, extra *catalog.Extra) (plug.Recreation, error) {
	credential, err := Credentials.Copy(extra)
	if err != nil {
		return plug.Recreation{}, err
	}
	for _, key := range credential.Def.idleProperties() {
		delete(credential.Def.Properties, key) // a stored credential may have one, but a new one may not
	}
	cat, shown := f.Catalog(), credential.Def.shown()
	for key := range credential.Def.Properties {
		if _, visible := shown[key]; !visible {
			credential.Def.Properties[key] = outbound.Placeholder("", object.NameOf(cat, cat.DatabaseOf(extra)),
				cat.QualifiedName(extra), key)
		}
	}
	create, err := CredentialStatements.DDL(f, credential)
	return plug.Recreation{Statements: []string{create}, Grantable: true}, err
}
