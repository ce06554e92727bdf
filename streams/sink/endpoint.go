// Package sink is where streams go: the DATA SINK and CREDENTIAL objects, and the senders that
// deliver messages to webhooks and to Kafka. A table sink only names its table; package monitor
// writes it, since the rows must commit together with the stream's cursor.
package sink

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/streams/object"
)

// Sinks is the kind of a data sink.
const Sinks object.Kind[Definition] = "data sink"

// Sink is a data sink.
type Sink = object.Of[Definition]

// Definition is what the catalog stores of a sink.
type Definition struct {
	Medium Medium `json:"medium"`
	// Location is a URL, or a reference to one. That of a table names its schema.
	Location   string         `json:"location"`
	Credential catalog.OID    `json:"credential,omitempty"`
	Options    object.Options `json:"options,omitempty"`
	// Implicit marks the sink of a DESTINATION, which goes when its stream does.
	Implicit bool `json:"implicit,omitempty"`
}

// Settings are a sink's options, with their defaults.
type Settings struct {
	// Nested makes a message an array of up to MaxObjects objects, and not a single one.
	Nested           bool
	MaxObjects       int
	MaxBytes         int
	NumbersAsStrings bool
	// Topic and Compression are Kafka's.
	Topic, Compression string

	ConnectTimeout, WaitTimeout time.Duration
	validate                    bool
}

// Endpoint is all that it takes to deliver to a sink.
type Endpoint struct {
	Medium   Medium
	Location string
	Settings
	Credential Credential
}

// KeyTopic is the option that names a Kafka topic, on a sink or on a stream.
const KeyTopic = "kafka_topic_name"

const (
	keyLocation   = "location"
	keyCredential = "credential"
	keyBatchSize  = "max_batch_size"

	defaultNestedObjects = 1000
	maxNestedObjects     = 100_000
	defaultMessageBytes  = 1_000_000
	maxMessageBytes      = 64 << 20
	maxTimeout           = 24 * time.Hour
)

func (d Definition) settings() (Settings, error) {
	options := d.Options.Parser()
	s := Settings{validate: options.Bool("validate", true)}
	if d.Medium == Table {
		return s, options.Finish("a table sink")
	}
	s.Nested = options.Choice("json_format", "flat", "nested") == "nested"
	if s.Nested {
		s.MaxObjects = options.Int(keyBatchSize, defaultNestedObjects, 1, maxNestedObjects)
	} else if s.MaxObjects = options.Int(keyBatchSize, 1, 1, maxNestedObjects); s.MaxObjects > 1 {
		options.Fail(keyBatchSize, "can exceed 1 only with JSON_FORMAT = 'nested'")
	}
	s.MaxBytes = options.Int("max_message_size", defaultMessageBytes, 1, maxMessageBytes)
	s.NumbersAsStrings = options.Bool("numbers_as_strings", false)
	s.ConnectTimeout = readSeconds(options, "connection timeout", defaultConnectTimeout)
	s.WaitTimeout = readSeconds(options, "wait timeout", 30*time.Second)
	if d.Medium == Kafka {
		s.Topic = ReadTopic(options)
		// Some brokers refuse every codec, and some consumers lack one, so the default is none.
		s.Compression = options.Choice("compression", "none", "gzip", "snappy", "lz4", "zstd")
	}
	return s, options.Finish("a " + string(d.Medium) + " sink")
}

func readSeconds(options *object.Parser, key string, byDefault time.Duration) time.Duration {
	text := options.Text(key)
	if text == "" {
		return byDefault
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if inRange := seconds >= 0.001 && seconds <= maxTimeout.Seconds(); err != nil || !inRange {
		options.Fail(key, "must be a number of seconds from 0.001 to %.0f", maxTimeout.Seconds())
	}
	return time.Duration(seconds * float64(time.Second))
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// ReadTopic reads the option KeyTopic, which is empty when not given.
func ReadTopic(options *object.Parser) string {
	topic := options.Text(KeyTopic)
	if topic != "" && (!topicName.MatchString(topic) || topic == "." || topic == "..") {
		options.Fail(KeyTopic, "must be up to 249 letters, digits, dots, underscores and hyphens")
	}
	return topic
}

// EndpointOf reads a sink's settings and its credential.
func EndpointOf(cat *catalog.Catalog, d Definition) (Endpoint, error) {
	settings, err := d.settings()
	endpoint := Endpoint{Medium: d.Medium, Location: d.Location, Settings: settings}
	if err != nil || d.Credential == 0 {
		return endpoint, err
	}
	credential, err := Credentials.Get(cat, d.Credential)
	if err != nil {
		return endpoint, err
	}
	endpoint.Credential = credential.Def
	return endpoint, nil
}

// resolve reads the location, through its reference if it is one.
func (e Endpoint) resolve() (location, error) {
	text, err := outbound.Resolve(e.Location)
	if err != nil {
		return location{}, err
	}
	place, err := parseLocation(text)
	if err != nil || place.medium != e.Medium {
		return location{}, fmt.Errorf("%s no longer holds the location of a %s sink", e.Location, e.Medium)
	}
	return place, nil
}

// KeysRows reports whether a message about a row with a primary key is keyed by that.
func (e *Endpoint) KeysRows() bool { return e.Medium == Kafka && !e.Nested }

// Overhead is what counts towards MaxBytes beside the body of a message with this key.
func (e *Endpoint) Overhead(key []byte) int {
	if e.Medium != Kafka {
		return 0
	}
	return len(key) + len(idHeader) + idTextBytes
}

func (e *Endpoint) checkSize(message *Message) error {
	if size := len(message.Body) + e.Overhead(message.Key); size > e.MaxBytes {
		return &Refusal{
			Reason:   fmt.Sprintf("the message is too large: %d bytes, and MAX_MESSAGE_SIZE is %d", size, e.MaxBytes),
			TooLarge: true,
		}
	}
	return nil
}

// Origin is the location as anyone may see it: without a webhook's path, or as its reference.
func (d Definition) Origin() string {
	if outbound.IsReference(d.Location) {
		return d.Location
	}
	place, _ := parseLocation(d.Location) // checked when it was set
	return place.origin()
}

// Table is the schema and name of a table sink's table.
func (d Definition) Table() []string {
	place, _ := parseLocation(d.Location) // checked when it was set
	return place.table
}
