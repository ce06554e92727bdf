package remote

import (
	"errors"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// SSLModes are libpq's.
var SSLModes = []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}

// PinnedSettings make a PostgreSQL session print values whole, and as Freshet reads them, whatever its defaults.
var PinnedSettings = []string{
	"datestyle = 'ISO'", "intervalstyle = 'postgres'", "extra_float_digits = 3", "bytea_output = 'hex'",
}

// PostgresConfig reads libpq's settings for a server.
func PostgresConfig(address string, settings url.Values) (*pgconn.Config, error) {
	// As in libpq, "+" is no space.
	query := strings.ReplaceAll(settings.Encode(), "+", "%20")
	config, err := pgconn.ParseConfig((&url.URL{
		Scheme: "postgres", Host: address, Path: "/", RawQuery: query,
	}).String())
	if err != nil {
		return nil, err
	}
	// verify-ca checks no host name, so with the system's roots any publicly signed certificate would pass.
	if settings.Get("sslmode") == "verify-ca" && config.TLSConfig != nil && config.TLSConfig.RootCAs == nil {
		return nil, errors.New("sslmode verify-ca needs a root certificate file: " +
			"name one with PGSSLROOTCERT or a JDBC URL's sslrootcert, or use verify-full")
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, nil
}
