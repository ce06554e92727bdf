package server

import (
	"cmp"
	"os"
	"strconv"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/streams/follow"
)

// Flags are the options of `freshet serve`.
type Flags struct {
	Data            string        `default:"./freshet-data" placeholder:"DIR" help:"The folder that holds the data, made if missing (default: ${default})."`
	Listen          string        `default:"127.0.0.1:5432" placeholder:"HOST:PORT" help:"Where clients connect (default: ${default})."`
	HTTP            string        `default:"127.0.0.1:8432" placeholder:"HOST:PORT" help:"Where /healthz is served, or off (default: ${default})."`
	DenyOutbound    string        `default:"${deny_outbound}" placeholder:"CIDR,..." help:"Addresses that sinks and external tables may not dial (default: ${default})."`
	MaxConnections  int           `default:"${max_connections}" help:"The most clients at once."`
	MaxMessageBytes int           `default:"${max_message_bytes}" help:"The longest message that a client may send."`
	LoginTimeout    time.Duration `default:"${login_timeout}" help:"The time that a client has to log in."`
	LogLevel        string        `default:"info" enum:"debug,info,warn,error" help:"The least severe messages to log: ${enum}. At debug, failed statements are logged."`
}

const (
	defaultMaxConnections  = 1000
	defaultMaxMessageBytes = 256 << 20
	defaultLoginTimeout    = time.Minute
	httpOff                = "off"
)

// FlagDefaults fills the ${…} in the tags of [Flags].
var FlagDefaults = map[string]string{
	"deny_outbound":     outbound.DefaultDeny,
	"max_connections":   strconv.Itoa(defaultMaxConnections),
	"max_message_bytes": strconv.Itoa(defaultMaxMessageBytes),
	"login_timeout":     defaultLoginTimeout.String(),
}

// Config is what a server is started with. Only Data is required: the rest defaults to a free
// loopback port, no HTTP, no log, the usual limits, and the real disk and clock.
type Config struct {
	Flags
	Log zerolog.Logger
	FS  vfs.FS
	// Clock is what SQL, commits and schedules go by. Time-outs keep to the real one.
	Clock follow.Clock
}

func (c *Config) fillDefaults() {
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	c.HTTP = cmp.Or(c.HTTP, httpOff)
	c.MaxConnections = cmp.Or(c.MaxConnections, defaultMaxConnections)
	c.MaxMessageBytes = cmp.Or(c.MaxMessageBytes, defaultMaxMessageBytes)
	c.LoginTimeout = cmp.Or(c.LoginTimeout, defaultLoginTimeout)
	if c.Clock == nil {
		c.Clock = follow.SystemClock{}
	}
}

// NewLogger writes readable lines to a terminal, and JSON to anything else.
func NewLogger(out *os.File, level string) zerolog.Logger {
	log := zerolog.New(out)
	if info, err := out.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		log = zerolog.New(zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly})
	}
	least, err := zerolog.ParseLevel(level)
	if err != nil {
		least = zerolog.InfoLevel
	}
	return log.Level(least).With().Timestamp().Logger()
}
