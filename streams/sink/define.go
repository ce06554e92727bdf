package sink

import (
	"fmt"
	"maps"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
)

// Register handles the statements that create and alter sinks and credentials, and adds the view
// freshet.sinks.
func Register(registry *plug.Registry, dialer outbound.Dialer) {
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.CreateSink) (string, error) {
		return statement.Command(), create(f, statement, dialer)
	})
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.AlterSink) (string, error) {
		return statement.Command(), alter(f, statement)
	})
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.CreateCredential) (string, error) {
		return statement.Command(), createCredential(f, statement)
	})
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.AlterCredential) (string, error) {
		return statement.Command(), alterCredential(f, statement)
	})
	Sinks.Register(registry, sinkRecipe)
	Credentials.Register(registry, credentialRecipe)
	registry.Views = append(registry.Views, sinksView)
}

func create(env Env, statement *syntax.CreateSink, dialer outbound.Dialer) error {
	options, err := object.NewOptions(statement.Options)
	if err != nil {
		return err
	}
	if _, repeated := options[keyLocation]; repeated {
		return object.Invalid(keyLocation, "is given more than once")
	}
	sink, err := Sinks.Claim(env, statement.Name, statement.OrReplace, statement.IfNotExists)
	if sink == nil {
		return err
	}
	sink.Def, options[keyLocation] = Definition{}, statement.Location
	endpoint, err := configure(env, sink, options)
	if err != nil {
		return err
	}
	if endpoint.Medium == Kafka && endpoint.validate {
		if err := reach(env, endpoint, dialer); err != nil {
			return err
		}
	}
	return sink.Save(env)
}

// reach checks that a broker answers.
func reach(env Env, endpoint Endpoint, dialer outbound.Dialer) error {
	place, err := endpoint.resolve()
	if err != nil {
		return err
	}
	probe := newProducer(endpoint, dialer, nil)
	defer probe.Close()
	if err := probe.connect(env.Context(), place); err != nil {
		return pgerr.New(pgerr.SQLClientUnableToEstablishSQLConnection, "could not reach %s: %v", place.origin(), err).
			WithHint("Use VALIDATE = 'false' to create the sink regardless.")
	}
	return nil
}

func alter(env Env, statement *syntax.AlterSink) error {
	changes, err := object.NewOptions(statement.Options)
	if err != nil {
		return err
	}
	sink, err := Sinks.Find(env, object.Name(statement.Name))
	if err != nil {
		return err
	}
	if err := object.MayAdminister(env, sink.Extra); err != nil {
		return err
	}
	if sink, err = Sinks.Edit(env, sink.ID); err != nil {
		return err
	}
	if _, err := configure(env, sink, changes); err != nil {
		return err
	}
	return sink.Save(env)
}

// configure applies options to a sink, and checks the outcome. An empty value removes an option
// that was set.
func configure(env Env, sink *Sink, changes object.Options) (Endpoint, error) {
	d := &sink.Def
	location, moved := changes.Take(keyLocation)
	if moved {
		if err := d.locate(env, keyLocation, location); err != nil {
			return Endpoint{}, err
		}
	}
	credential, attached := changes.Take(keyCredential)
	if attached {
		if err := d.attach(env, credential); err != nil {
			return Endpoint{}, err
		}
	}
	sink.Uses = nil
	if d.Credential != 0 {
		sink.Uses = []catalog.OID{d.Credential}
	}
	d.Options = merge(d.Options, changes)
	endpoint, err := EndpointOf(env.Catalog(), *d)
	if err != nil || d.Credential == 0 {
		return endpoint, err
	}
	if moved || attached {
		// Whoever says where a credential is sent can learn it.
		if err := env.Catalog().Authorize(env.Role(), env.Catalog().Get(d.Credential), catalog.Usage); err != nil {
			return endpoint, err
		}
	}
	if endpoint.Credential.medium() != d.Medium {
		return endpoint, object.Invalid(keyCredential, "names a %s credential, which a %s sink cannot use",
			endpoint.Credential.Type, d.Medium)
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

func (d *Definition) attach(env Env, name string) error {
	if name == "" && d.Credential != 0 {
		d.Credential = 0
		return nil
	}
	parser := object.Options{keyCredential: name}.Parser()
	parts := parser.Name(keyCredential)
	if err := parser.Finish("a sink"); err != nil {
		return err
	}
	credential, err := Credentials.Find(env, parts)
	if err == nil {
		d.Credential = credential.ID
	}
	return err
}

// locate sets the location, which the option key gave, if the role may send things there.
func (d *Definition) locate(env Env, key, text string) error {
	cat := env.Catalog()
	place, err := readLocation(env, key, text)
	if err != nil {
		return err
	}
	if place.medium == Table {
		if place.table, err = Qualify(env, place.table); err != nil {
			return err
		}
		text = place.origin()
	} else if !cat.IsMember(env.Role(), catalog.OutboundAccess) {
		return errOutbound()
	}
	d.Medium, d.Location = place.medium, text
	return nil
}

func errOutbound() error {
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to send data outside the server").
		WithDetail(`Only members of the role "outbound_access" may make or redirect a webhook or Kafka sink.`)
}

func readLocation(env Env, key, text string) (location, error) {
	cat, isReference := env.Catalog(), outbound.IsReference(text)
	if isReference && !cat.IsMember(env.Role(), catalog.OutboundAccess) {
		return location{}, errOutbound()
	}
	if err := outbound.Authorize(text, cat.IsSuperuser(env.Role())); err != nil {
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
func Qualify(env Env, name []string) ([]string, error) {
	cat, last := env.Catalog(), len(name)-1
	table, err := cat.FindRelation(env.Path(), name)
	if err != nil {
		return nil, err
	}
	var schema *catalog.Schema
	if table != nil {
		schema = cat.Schema(table.Parent)
	} else if schema, err = cat.FindSchema(env.Path(), name[:last]); err != nil {
		return nil, err
	}
	if schema.Temporary {
		return nil, pgerr.New(pgerr.WrongObjectType, `a stream cannot write to temporary table "%s"`, name[last])
	}
	if database := cat.Database(schema.Parent); database != nil && database.ID != env.Path().Database {
		return []string{database.Name, schema.Name, name[last]}, nil
	}
	return []string{schema.Name, name[last]}, nil
}

// NewImplicit makes the sink for the option key of a stream, which gives a DESTINATION.
func NewImplicit(env Env, stream *catalog.Extra, key, destination string) (*Sink, error) {
	sink, err := Sinks.New(env, stream.Parent, "")
	if err != nil {
		return nil, err
	}
	sink.Name, sink.Owner, sink.Def.Implicit = fmt.Sprintf("%.12s_sink_%d", stream.Name, sink.ID), stream.Owner, true
	if err := sink.Def.locate(env, key, destination); err != nil {
		return nil, err
	}
	return sink, sink.Save(env)
}
