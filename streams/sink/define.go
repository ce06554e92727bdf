package sink

import (
	"fmt"
	"maps"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
)

// Register handles the statements that create and alter sinks and credentials, and adds the view
// freshet.sinks.
func Register(registry *plug.Registry, dialer outbound.Dialer) {
	plug.HandleCommand(registry, func(session plug.Session, statement *syntax.CreateSink) (string, error) {
		return statement.Command(), create(session, statement, dialer)
	})
	plug.HandleCommand(registry, func(session plug.Session, statement *syntax.AlterSink) (string, error) {
		return statement.Command(), alter(session, statement)
	})
	plug.HandleCommand(registry, func(session plug.Session, statement *syntax.CreateCredential) (string, error) {
		return statement.Command(), createCredential(session, statement)
	})
	plug.HandleCommand(registry, func(session plug.Session, statement *syntax.AlterCredential) (string, error) {
		return statement.Command(), alterCredential(session, statement)
	})
	registry.Recipes[string(Sinks)], registry.Recipes[string(Credentials)] = sinkRecipe, credentialRecipe
	registry.Views = append(registry.Views, sinksView)
}

func create(session plug.Session, statement *syntax.CreateSink, dialer outbound.Dialer) error {
	options, err := object.NewOptions(statement.Options)
	if err != nil {
		return err
	}
	if _, repeated := options[keyLocation]; repeated {
		return object.Invalid(keyLocation, "is given more than once")
	}
	sink, err := Sinks.Claim(session, statement.Name, statement.OrReplace, statement.IfNotExists)
	if sink == nil {
		return err
	}
	sink.Def, options[keyLocation] = Definition{}, statement.Location
	endpoint, err := configure(session, sink, options)
	if err != nil {
		return err
	}
	if endpoint.Medium == Kafka && endpoint.validate {
		if err := reach(session, endpoint, dialer); err != nil {
			return err
		}
	}
	return sink.Save(session)
}

// reach checks that a broker answers.
func reach(session plug.Session, endpoint Endpoint, dialer outbound.Dialer) error {
	place, err := endpoint.resolve()
	if err != nil {
		return err
	}
	probe := newProducer(endpoint, dialer)
	defer probe.Close()
	if err := probe.connect(session.Context(), place); err != nil {
		return pgerr.New(pgerr.SQLClientUnableToEstablishSQLConnection, "could not reach %s: %v", place.origin(), err).
			WithHint("Use VALIDATE = 'false' to create the sink regardless.")
	}
	return nil
}

func alter(session plug.Session, statement *syntax.AlterSink) error {
	changes, err := object.NewOptions(statement.Options)
	if err != nil {
		return err
	}
	sink, err := Sinks.Find(session, object.Name(statement.Name))
	if err != nil {
		return err
	}
	if err := object.MayAdminister(session, sink.Extra); err != nil {
		return err
	}
	if sink, err = Sinks.Edit(session, sink.ID); err != nil {
		return err
	}
	if _, err := configure(session, sink, changes); err != nil {
		return err
	}
	return sink.Save(session)
}

// configure applies options to a sink, and checks the outcome. An empty value removes an option
// that was set.
func configure(session plug.Session, sink *Sink, changes object.Options) (Endpoint, error) {
	d := &sink.Def
	location, moved := changes.Take(keyLocation)
	if moved {
		if err := d.locate(session, keyLocation, location); err != nil {
			return Endpoint{}, err
		}
	}
	credential, attached := changes.Take(keyCredential)
	if attached {
		if err := d.attach(session, credential); err != nil {
			return Endpoint{}, err
		}
	}
	sink.Uses = nil
	if d.Credential != 0 {
		sink.Uses = []catalog.OID{d.Credential}
	}
	d.Options = merge(d.Options, changes)
	endpoint, err := EndpointOf(session.Catalog(), *d)
	if err != nil || d.Credential == 0 {
		return endpoint, err
	}
	if moved || attached {
		// Whoever says where a credential is sent can learn it.
		if err := session.Catalog().Authorize(session.Role(), session.Catalog().Get(d.Credential), catalog.Usage); err != nil {
			return endpoint, err
		}
	}
	if endpoint.Credential.medium() != d.Medium {
		return endpoint, object.Invalid(keyCredential, "names a %s credential, which a %s sink cannot use", endpoint.Credential.Type, d.Medium)
	}
	return endpoint, nil
}

func merge(current, changes object.Options) object.Options {
	merged := object.Options{}
	maps.Copy(merged, current)
	for key, value := range changes {
		if _, set := current[key]; set && value == "" {
			delete(merged, key)
		} else {
			merged[key] = value
		}
	}
	return merged
}

func (d *Definition) attach(session plug.Session, name string) error {
	if name == "" && d.Credential != 0 {
		d.Credential = 0
		return nil
	}
	parser := object.Options{keyCredential: name}.Parser()
	parts := parser.Name(keyCredential)
	if err := parser.Finish("a sink"); err != nil {
		return err
	}
	credential, err := Credentials.Find(session, parts)
	if err == nil {
		d.Credential = credential.ID
	}
	return err
}

// locate sets the location, which the option key gave, if the role may send things there.
func (d *Definition) locate(session plug.Session, key, text string) error {
	cat := session.Catalog()
	place, err := readLocation(session, key, text)
	if err != nil {
		return err
	}
	if place.medium == Table {
		if place.table, err = Qualify(session, place.table); err != nil {
			return err
		}
		text = place.origin()
	} else if !cat.IsMember(session.Role(), catalog.OutboundAccess) {
		return errOutbound()
	}
	d.Medium, d.Location = place.medium, text
	return nil
}

func errOutbound() error {
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to send data outside the server").
		WithDetail(`Only members of the role "outbound_access" may make or redirect a webhook or Kafka sink.`)
}

func readLocation(session plug.Session, key, text string) (location, error) {
	cat, isReference := session.Catalog(), outbound.IsReference(text)
	if isReference && !cat.IsMember(session.Role(), catalog.OutboundAccess) {
		return location{}, errOutbound()
	}
	if err := outbound.Authorize(text, cat.IsSuperuser(session.Role())); err != nil {
		return location{}, err
	}
	resolved, err := outbound.Resolve(text)
	if err != nil {
		return location{}, err
	}
	switch place, err := parseLocation(resolved); {
	case err != nil:
		return place, object.Invalid(key, "is not a location: %v", err)
	case isReference && place.medium == Table:
		return place, object.Invalid(key, "cannot name a table through a reference")
	case !isReference && place.hasPassword():
		return place, object.Invalid(key, "cannot hold a password").WithHint("Use a data sink with a CREDENTIAL.")
	default:
		return place, nil
	}
}

// Qualify gives a table's name a schema: the one in which the table is found, or would be created.
func Qualify(session plug.Session, name []string) ([]string, error) {
	cat, last := session.Catalog(), len(name)-1
	table, err := cat.FindRelation(session.Path(), name)
	if err != nil {
		return nil, err
	}
	var schema *catalog.Schema
	if table != nil {
		schema = cat.Schema(table.Parent)
	} else if schema, err = cat.FindSchema(session.Path(), name[:last]); err != nil {
		return nil, err
	}
	if schema.Temporary {
		return nil, pgerr.New(pgerr.WrongObjectType, `a stream cannot write to temporary table "%s"`, name[last])
	}
	if database := cat.Database(schema.Parent); database != nil && database.ID != session.Path().Database {
		return []string{database.Name, schema.Name, name[last]}, nil
	}
	return []string{schema.Name, name[last]}, nil
}

// NewImplicit makes the sink for the option key of a stream, which gives a DESTINATION.
func NewImplicit(session plug.Session, stream *catalog.Extra, key, destination string) (*Sink, error) {
	sink, err := Sinks.New(session, stream.Parent, "")
	if err != nil {
		return nil, err
	}
	sink.Name, sink.Owner, sink.Def.Implicit = fmt.Sprintf("%.12s_sink_%d", stream.Name, sink.ID), stream.Owner, true
	if err := sink.Def.locate(session, key, destination); err != nil {
		return nil, err
	}
	return sink, sink.Save(session)
}
