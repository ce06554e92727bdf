package subscribe

import (
	"encoding/hex"
	"slices"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/sink"
	"github.com/freshetdb/freshet/streams/subscribe/kafka"
	"github.com/freshetdb/freshet/streams/subscribe/schema"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const subscriptions object.Kind[definition] = "subscription"

// A subscription lives in a database and in no schema. It writes with its owner's rights.
type subscription = object.Of[definition]

type definition struct {
	// Connection is as it was written. Scheme, Origin and Shown are what may be shown of it.
	Connection string `json:"connection"`
	Scheme     string `json:"scheme"`
	Origin     string `json:"origin"`
	Shown      string `json:"shown"`

	Form form `json:"form"`
	// Publications are those that were named, or the one that the subscription has made.
	Publications []string      `json:"publications,omitempty"`
	Except       []source.Name `json:"except,omitempty"`
	Into         string        `json:"into,omitempty"`
	Topic        *topic        `json:"topic,omitempty"`
	Slot         string        `json:"slot,omitempty"`
	// Options are those of standingOptions that have been given.
	Options object.Options `json:"options,omitempty"`
	// Tables are the local tables that it writes. Some may have been dropped.
	Tables []catalog.OID `json:"tables,omitempty"`

	Disabled bool `json:"disabled,omitempty"`
	// Epoch is that of the store in which it was made or last enabled. In another, it has been restored from a backup.
	Epoch string `json:"epoch"`
	// Released says that DROP SUBSCRIPTION is under way, and so will see to the source.
	Released bool `json:"released,omitempty"`
}

// form is how a subscription chooses its tables. The values are stored.
type form string

const (
	byPublication form = "publication"
	allTables     form = "all tables"
	namedTables   form = "tables"
	fromTopic     form = "topic"
)

type topic struct {
	Name        string      `json:"name"`
	Format      string      `json:"format"`
	Credential  catalog.OID `json:"credential,omitempty"`
	ErrorsTable catalog.OID `json:"errors_table,omitempty"`
}

func epochOf(store *storage.Store) string {
	epoch := store.Epoch()
	return hex.EncodeToString(epoch[:])
}

const restoredAdvice = "the data was restored from a backup; ENABLE the subscription to have this copy take over"

func (d *definition) isRestored(store *storage.Store) bool { return d.Epoch != epochOf(store) }

func (d *definition) hasSlots() bool { return d.Scheme == source.Postgres }

func (d *definition) editor(f *run.Frame) schema.Editor { return schema.Editor{Frame: f, Into: d.Into} }

// address reads the connection anew, since it may be a reference.
func (d *definition) address() (source.Address, error) {
	text, err := outbound.Resolve(d.Connection)
	if err != nil {
		return source.Address{}, err
	}
	return source.ParseAddress(text)
}

// connectTo sets the connection, if the role may make one, and may name the secrets and files in it.
func (d *definition) connectTo(f *run.Frame, connection string) error {
	if err := requireOutbound(f, f.Role()); err != nil {
		return err
	}
	superuser := f.Catalog().IsSuperuser(f.Role())
	if err := outbound.Authorize(connection, superuser); err != nil {
		return err
	}
	d.Connection = connection
	address, err := d.address()
	if err != nil {
		return err
	}
	for key, value := range address.Settings {
		switch {
		case slices.Contains(source.FileSettings, key) && value != "system":
			err = outbound.Authorize("file:"+value, superuser)
		case slices.Contains(source.SecretSettings, key):
			err = outbound.Authorize(value, superuser)
		}
		if err != nil {
			return err
		}
	}
	if d.Scheme != "" && d.Scheme != address.Scheme {
		return pgerr.New(pgerr.InvalidParameterValue, "the connection must stay one to %s", d.Scheme)
	}
	d.Scheme, d.Origin, d.Shown = address.Scheme, address.Origin(), address.Spell(func(_, _ string) string { return "" })
	return nil
}

func requireOutbound(f *run.Frame, role catalog.OID) error {
	if f.Catalog().IsMember(role, catalog.OutboundAccess) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to connect a subscription").
		WithDetail(`Only roles with the privileges of "outbound_access" may.`)
}

// open makes the source, without connecting.
func (s *service) open(cat *catalog.Catalog, d *definition, p *progress) (source.Source, error) {
	address, err := d.address()
	if err != nil {
		return nil, err
	}
	if (d.Form == fromTopic) != (address.Scheme == kafka.Scheme) {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "TOPIC and a kafka:// connection go only with each other")
	}
	if d.Form == fromTopic {
		return s.openTopic(cat, address, d.Topic, p.TopicStart)
	}
	driver := s.Drivers[address.Scheme]
	switch {
	case driver == nil:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "a subscription cannot follow this kind of source").
			WithHint("Give libpq's keywords, or a URL that starts with postgres://, mysql:// or kafka://.")
	case d.Form == byPublication && !d.hasSlots():
		return nil, pgerr.New(pgerr.InvalidParameterValue, "only PostgreSQL has publications").
			WithHint("Use FOR ALL TABLES or FOR TABLE.")
	}
	return driver(source.Config{
		Address: address, Dialer: s.Dialer, Slot: d.Slot, MakeSlot: p.MakeSlot, Publications: d.Publications,
		OwnsPublication: d.Form != byPublication, LocalOnly: d.option("origin") == "none", Failover: d.isOn("failover"),
	})
}

func (s *service) openTopic(cat *catalog.Catalog, address source.Address, t *topic, start string) (source.Source, error) {
	var credential sink.Credential
	if t.Credential != 0 {
		found, err := sink.Credentials.Get(cat, t.Credential)
		if err != nil {
			return nil, err
		}
		credential = found.Def
	}
	return kafka.Open(kafka.Config{
		Address: address, Topic: t.Name, Format: t.Format, Start: start, Login: credential.KafkaLogin(s.Dialer),
	})
}
