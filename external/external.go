// Package external is external tables: relations whose rows another server holds.
//
// This package has their DDL, and that of external schemas. Each engine is a package below it, and is offered the
// work of a query through sql/plug:
//
//	datastream   ENGINE = DATASTREAM, and its protocol
//	postgres     ENGINE = POSTGRES
//	mysql        ENGINE = MYSQL
//	direct       the SELECT that those two send
//	gateway      `freshet datastream`, the server at the other end of a DATASTREAM table
//	filter       the conditions that can run remotely, and which of them are safe to
//	jdbc         JDBC URLs, and their TLS settings
//	rowtext      the protocol's rows
//	remote       what the engines share
package external

import (
	"io"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/mysql"
	"github.com/freshetdb/freshet/external/postgres"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/plug"
)

// engines are found by their names in lower case.
type engines map[string]remote.Engine

// Register plugs in the engines and their statements. Closing the result ends idle connections.
func Register(registry *plug.Registry, dialer outbound.Dialer) io.Closer {
	all := engines{}
	for _, engine := range []remote.Engine{
		datastream.NewEngine(dialer), postgres.NewEngine(dialer), mysql.NewEngine(dialer),
	} {
		name := engine.Options().Engine
		all[name], registry.Sources[name] = engine, engine
	}
	plug.HandleCommand(registry, all.create)
	plug.HandleCommand(registry, all.alter)
	plug.HandleCommand(registry, all.createSchema)
	plug.HandleCommand(registry, all.alterSchema)
	return all
}

func (all engines) Close() error {
	for _, engine := range all {
		engine.Close()
	}
	return nil
}
