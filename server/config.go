package server

import (
	"cmp"
	"os"
	"strconv"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// Flags are the options of `freshet serve`.
type Flags struct {
	Data         string `default:"./freshet-data" placeholder:"DIR" help:"The folder that holds the data, made if missing (default: ${default})."`
	Addresses    `embed:""`
	SocketDir    string `placeholder:"DIR" help:"A folder in which to listen on a Unix socket too, such as /tmp."`
	PasswordFile string `placeholder:"FILE" help:"A file with the password of postgres, which is set at every start. FRESHET_PASSWORD gives it directly."`
	TLSCert      string `name:"tls-cert" placeholder:"FILE" help:"A certificate chain in PEM, which turns on TLS. It is reread when it changes."`
	TLSKey       string `name:"tls-key" placeholder:"FILE" help:"The certificate's private key, in PEM."`
	RequireTLS   bool   `help:"Refuse logins that are not encrypted."`
	DenyOutbound string `default:"${deny_outbound}" placeholder:"CIDR,..." help:"Addresses that sinks and external tables may not dial (default: ${default})."`
	Limits       `embed:""`
	MaxLogAge    time.Duration `default:"${max_log_age}" help:"The lag at which a data stream goes stale, and a stream is warned of."`
	LogLevel     string        `default:"info" enum:"debug,info,warn,error" help:"The least severe messages to log: ${enum}. At debug, failed statements are logged."`
}

// Addresses are where a server listens.
type Addresses struct {
	Listen string `default:"127.0.0.1:5432" placeholder:"HOST:PORT" help:"Where clients connect (default: ${default})."`
	HTTP   string `default:"127.0.0.1:8432" placeholder:"HOST:PORT" help:"Where the status page, /healthz and /metrics are served, or off (default: ${default})."`
}

const (
	defaultMaxLogAge = 14 * 24 * time.Hour
	httpOff          = "off"
)

// FlagDefaults fills the ${…} in the tags of [Flags].
var FlagDefaults = map[string]string{
	"deny_outbound":   outbound.DefaultDeny,
	"max_connections": strconv.Itoa(defaultMaxConnections),
	"max_nesting":     strconv.Itoa(nesting.Ceiling),
	"max_log_age":     defaultMaxLogAge.String(),
	"login_timeout":   defaultLoginTimeout.String(),
}

// Config is what a server is started with. Only Data is required: the rest defaults to a free
// loopback port, no HTTP, no log, the usual limits, and the real disk and clock.
type Config struct {
	Flags
	// Password is no flag, as every user of a machine can read a command line.
	Password string
	Log      zerolog.Logger
	FS       vfs.FS
	// Clock is what SQL, commits, schedules and the pauses after wrong passwords go by.
	// Time-outs keep to the real one.
	Clock follow.Clock
	// Drivers are more kinds of source for subscriptions, by the scheme of a connection.
	Drivers map[string]source.Driver
}

func (c *Config) fillDefaults() {
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	c.HTTP = cmp.Or(c.HTTP, httpOff)
	c.Limits.fillDefaults()
	c.MaxLogAge = cmp.Or(c.MaxLogAge, defaultMaxLogAge)
	if c.Clock == nil {
		c.Clock = follow.SystemClock{}
	}
}

// NewLogger writes readable lines to a terminal, and JSON to anything else.
func NewLogger(out *os.File, level string) zerolog.Logger {
	log := zerolog.New(out)
	if IsTerminal(out) {
		log = zerolog.New(zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly})
	}
	least, err := zerolog.ParseLevel(level)
	if err != nil {
		least = zerolog.InfoLevel
	}
	return log.Level(least).With().Timestamp().Logger()
}

// IsTerminal tells whether a person, and not a program, is likely to read what is written to out.
func IsTerminal(out *os.File) bool {
	info, err := out.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
