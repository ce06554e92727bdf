package jdbc

import (
	"cmp"
	"net/url"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/external/remote"
)

// libpqNames translates the parameters that are passed on as they are.
var libpqNames = map[string]string{
	"sslrootcert": "sslrootcert", "sslcert": "sslcert", "sslkey": "sslkey", "sslpassword": "sslpassword",
	"currentSchema": "search_path", "options": "options",
}

// Postgres is the config for a jdbc:postgresql URL.
func (u *URL) Postgres() (*pgconn.Config, error) {
	libpq, err := u.libpqSettings()
	if err != nil {
		return nil, err
	}
	config, err := remote.PostgresConfig(u.Address, libpq)
	if err != nil {
		return nil, err
	}
	config.Database = cmp.Or(u.Database, config.Database)
	config.User, config.Password = cmp.Or(u.User, config.User), u.Password
	return config, nil
}

func (u *URL) libpqSettings() (url.Values, error) {
	const nonValidating = "org.postgresql.ssl.nonvalidatingfactory"
	const javaDefault = "org.postgresql.ssl.defaultjavasslfactory"
	s := settings{URL: u, err: u.checkTLSNames("ssl", "sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword",
		"sslfactory", "sslNegotiation", "channelBinding", "gssEncMode")}
	s.choice("gssEncMode", "disable", "allow", "prefer")
	factory := s.choice("sslfactory", nonValidating, javaDefault, "org.postgresql.ssl.libpqfactory")
	implied := "prefer"
	switch wanted := s.truth("ssl") == "true"; {
	case wanted && factory == nonValidating:
		implied = "require"
	case wanted:
		implied = "verify-full"
	}
	libpq := url.Values{
		"sslmode":         {cmp.Or(s.choice("sslmode", remote.SSLModes...), implied)},
		"sslnegotiation":  {cmp.Or(s.choice("sslNegotiation", "postgres", "direct"), "postgres")},
		"channel_binding": {cmp.Or(s.choice("channelBinding", "disable", "prefer", "require"), "prefer")},
	}
	// This factory checks every certificate against the system's roots.
	if factory == javaDefault && libpq.Get("sslmode") != "disable" {
		libpq.Set("sslrootcert", "system")
	}
	for name, libpqName := range libpqNames {
		if value, given := u.get(name); given {
			libpq.Set(libpqName, value)
		}
	}
	return libpq, s.err
}
