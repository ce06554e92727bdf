package sink

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/syntax"
)

// Medium is the kind of a sink's receiver. The values are stored.
type Medium string

// The media.
const (
	Webhook Medium = "webhook"
	Kafka   Medium = "kafka"
	Table   Medium = "table"
)

const defaultKafkaPort = "9092"

// location is a parsed LOCATION or DESTINATION. It has the one field that its medium uses.
type location struct {
	medium  Medium
	url     *url.URL
	brokers []string
	table   []string
}

// parseLocation reads a location. It may hold a secret, so no error quotes it.
func parseLocation(text string) (location, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	scheme = strings.ToLower(scheme)
	switch scheme {
	case "http", "https":
		parsed, err := url.Parse(scheme + "://" + rest)
		if err != nil || parsed.Hostname() == "" || parsed.Port() != "" && !validPort(parsed.Port()) {
			return location{}, errors.New("a webhook is written http[s]://host[:port][/path]")
		}
		return location{medium: Webhook, url: parsed}, nil
	case "kafka":
		brokers, err := parseBrokers(rest)
		return location{medium: Kafka, brokers: brokers}, err
	case "table":
		name, err := syntax.ParseName(rest)
		if err != nil || len(name) > 3 {
			return location{}, errors.New("a table is written table://[schema.]name")
		}
		return location{medium: Table, table: name}, nil
	}
	return location{}, errors.New("it must start with http://, https://, kafka:// or table://")
}

func parseBrokers(list string) (brokers []string, err error) {
	for entry := range strings.SplitSeq(strings.TrimSuffix(list, "/"), ",") {
		entry = strings.TrimSpace(entry)
		parsed, err := url.Parse("kafka://" + entry)
		if err != nil || parsed.Host != entry || parsed.Hostname() == "" ||
			parsed.Port() != "" && !validPort(parsed.Port()) {
			return nil, errors.New(
				"brokers are written kafka://host:port[,host:port], with any password in a credential")
		}
		if parsed.Port() == "" {
			entry = net.JoinHostPort(parsed.Hostname(), defaultKafkaPort)
		}
		brokers = append(brokers, entry)
	}
	return brokers, nil
}

func validPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// origin is the location less a webhook's path, which is often a secret.
func (l location) origin() string {
	switch l.medium {
	case Webhook:
		return l.url.Scheme + "://" + l.url.Host
	case Kafka:
		return "kafka://" + strings.Join(l.brokers, ",")
	}
	parts := make([]string, len(l.table))
	for i, part := range l.table {
		parts[i] = syntax.QuoteName(part)
	}
	return "table://" + strings.Join(parts, ".")
}

func (l location) hasPassword() bool {
	if l.url == nil {
		return false
	}
	_, has := l.url.User.Password()
	return has
}
