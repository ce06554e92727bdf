package sink

import (
	"slices"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
)

// sinkRecipe does not make a load depend on a broker's being up.
func sinkRecipe(session plug.Session, extra *catalog.Extra) (plug.Recreation, error) {
	sink, err := Sinks.Decode(extra)
	if err != nil || sink.Def.Implicit {
		return plug.Recreation{}, err
	}
	name, options := session.Catalog().QualifiedName(extra), sink.Def.shown(session.Catalog())
	var restore []string
	if sink.Def.Medium == Kafka {
		restore = []string{"ALTER DATA SINK " + name + " SET PROPERTY " + object.Options{"validate": options["validate"]}.SQL()}
		options["validate"] = "false"
	}
	create := "CREATE DATA SINK " + name + " LOCATION = " + syntax.QuoteLiteral(sink.Def.Location) + options.Clause()
	return plug.Recreation{Statements: slices.Insert(restore, 0, create), Grantable: true}, nil
}

func credentialRecipe(session plug.Session, extra *catalog.Extra) (plug.Recreation, error) {
	credential, err := Credentials.Decode(extra)
	if err != nil {
		return plug.Recreation{}, err
	}
	cat, shown := session.Catalog(), credential.Def.shown()
	for key := range credential.Def.Properties {
		if _, visible := shown[key]; !visible {
			credential.Def.Properties[key] = outbound.Placeholder("", object.NameOf(cat, cat.DatabaseOf(extra)), cat.QualifiedName(extra), key)
		}
	}
	create, err := CredentialStatements.DDL(session, credential)
	return plug.Recreation{Statements: []string{create}, Grantable: true}, err
}
