// Package mysql follows a MySQL or MariaDB server through its binlog, as a replica would.
//
// A position is a set of GTIDs where the server has them, and else a file and an offset. The server keeps nothing for
// a subscription, so one that falls behind the binlog's expiry is lost. The binlog has no names, signs, labels or
// character sets, so each column's SourceType holds them, and DDL is read as text to keep them true. Whatever changes
// rows without logging them, such as most DDL or a foreign key's cascade, has the table copied again.
package mysql

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

type server struct {
	source.Config
	// control serves all but Follow and Snapshot.
	control *session
	// listed has the tables that Select last gave.
	listed map[mysqldb.Name]*source.Table
	// refusals counts the snapshots in a row that could not get their lock.
	refusals int
}

var (
	knownSettings = []string{"host", "port", "user", "password", "dbname", "sslmode", "sslrootcert"}
	sslModes      = []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}
)

// Open is the [source.Driver].
func Open(config source.Config) (source.Source, error) {
	s := &server{Config: config}
	s.control = s.newSession()
	return s, checkConfig(config)
}

func checkConfig(config source.Config) error {
	refuse := func(format string, args ...any) error {
		return pgerr.New(pgerr.InvalidParameterValue, format, args...).
			WithHint("Write 'mysql://user:password@host:port/database', perhaps with '?sslmode=verify-full'.")
	}
	settings := config.Address.Settings
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(knownSettings, key) {
			return refuse(`invalid connection option "%s": a MySQL connection takes sslmode and sslrootcert`, key)
		}
	}
	switch {
	case settings["host"] == "" || strings.Contains(settings["host"], ","):
		return refuse("a MySQL connection must name one host")
	case settings["dbname"] == "":
		return refuse("a MySQL connection must name a database")
	case !slices.Contains(sslModes, cmp.Or(settings["sslmode"], "prefer")):
		return refuse("sslmode must be one of %s", strings.Join(sslModes, ", "))
	}
	return nil
}

func (s *server) database() string { return s.Address.Settings["dbname"] }

func (s *server) login() (mysqldb.Login, error) {
	password, err := s.Address.Password()
	settings := s.Address.Settings
	return mysqldb.Login{
		Address: s.Address.Servers("3306")[0], User: cmp.Or(settings["user"], "root"), Password: password,
		SSLMode: settings["sslmode"], RootFile: settings["sslrootcert"],
	}, err
}

func (s *server) Close() { s.control.close() }

func (s *server) Release(context.Context) error { return nil }

func (s *server) Establish(ctx context.Context) (source.Position, error) {
	head, err := s.Head(ctx)
	return head.Position, err
}

func (s *server) Head(ctx context.Context) (source.Head, error) {
	head := source.Head{RetainedBytes: -1}
	err := s.control.use(ctx, func() (err error) {
		head.Position, err = s.control.head()
		return err
	})
	return head, err
}

func (*server) ParsePosition(text string) (source.Position, error) { return parsePosition(text) }
