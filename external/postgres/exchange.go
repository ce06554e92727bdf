package postgres

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// login is all that sets one connection apart from another.
type login struct{ address, database, user, password, sslMode string }

type connection struct{ *pgconn.PgConn }

func (c connection) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return c.PgConn.Close(ctx)
}

// config takes nothing from the server's own environment or home folder, as pgconn would by
// default: a password or a client certificate there is not the table owner's to use.
func (l login) config(dialer outbound.Dialer) (*pgconn.Config, error) {
	settings := url.Values{
		"sslmode": {l.sslMode}, "sslcert": {""}, "sslkey": {""}, "passfile": {""}, "target_session_attrs": {"any"},
	}
	config, err := pgconn.ParseConfig((&url.URL{Scheme: "postgres", Host: l.address, Path: "/", RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	config.Database, config.User, config.Password = l.database, l.user, l.password
	config.DialFunc, config.MaxProtocolMessageBodyLen = dialer.DialContext, types.MaxValueBytes
	config.RuntimeParams = map[string]string{"application_name": "freshet", "client_encoding": "UTF8", "datestyle": "ISO", "timezone": "UTC"}
	return config, nil
}

// exchange is one query's use of a connection.
type exchange struct {
	engine   *Engine
	table    *catalog.Relation
	watchdog *remote.Watchdog
	login    login
	conn     connection
	result   *pgconn.ResultReader
}

func (e *Engine) newExchange(table *catalog.Relation) *exchange {
	o := table.Options
	return &exchange{
		engine: e, table: table, watchdog: remote.NewWatchdog(table),
		login: login{address: remote.Address(table), database: o["database"], user: o["user"], sslMode: o["sslmode"]},
	}
}

// start sends a query and waits for the description of its result.
func (x *exchange) start(statement context.Context, q *query) (err error) {
	if x.login.password, err = outbound.Resolve(x.table.Secrets["password"]); err != nil {
		return err
	}
	return x.watchdog.Wait(statement, func() error {
		// The server may have dropped an idle connection. The query only reads, so it can be sent again.
		if idle, found := x.engine.idle.Take(x.login); found {
			if err := x.send(idle, q); !idle.IsClosed() || x.watchdog.Context().Err() != nil {
				return err
			}
		}
		fresh, err := x.connect()
		if err != nil {
			return err
		}
		return x.send(fresh, q)
	})
}

func (x *exchange) connect() (connection, error) {
	config, err := x.login.config(x.engine.dialer)
	var conn *pgconn.PgConn
	if err == nil {
		conn, err = pgconn.ConnectConfig(x.watchdog.Context(), config)
	}
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && strings.HasPrefix(refusal.Code, "28") {
		return connection{}, pgerr.New(pgerr.InvalidAuthorizationSpecification, "%s", refusal.Message)
	} else if err != nil {
		return connection{}, pgerr.New(pgerr.SQLClientUnableToEstablishSQLConnection, "could not connect: %v", err)
	}
	return connection{conn}, nil
}

func (x *exchange) send(conn connection, q *query) error {
	x.conn, x.result = conn, conn.ExecParams(x.watchdog.Context(), q.sql, q.params, q.paramTypes, nil, q.formats)
	if x.result.FieldDescriptions() == nil {
		return x.finish()
	}
	return nil
}

// finish reads to the end of the result, and reports how the query ended.
func (x *exchange) finish() error {
	_, err := x.result.Close()
	x.result = nil
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case !refused:
		return pgerr.New(pgerr.FDWError, "the connection failed: %v", err)
	case refusal.Code == string(pgerr.UndefinedTable):
		return pgerr.New(pgerr.UndefinedTable, "%s", refusal.Message)
	}
	return pgerr.New(pgerr.FDWError, "%s (SQLSTATE %s)", refusal.Message, refusal.Code)
}

func (x *exchange) blame(statement context.Context, err error) error {
	return remote.Blame(statement, x.table, x.login.password, err)
}

// Close implements [plug.Rows]. Ending the watchdog makes pgconn cancel a query that still runs,
// and close its connection.
func (x *exchange) Close() {
	abandoned := x.result != nil
	x.watchdog.End()
	if abandoned {
		_ = x.finish() // Nobody wants the rest of the rows, or their error.
	}
	switch {
	case x.conn.PgConn == nil:
	case abandoned || x.conn.IsClosed():
		_ = x.conn.Close()
	default:
		x.engine.idle.Put(x.login, x.conn)
	}
	x.conn = connection{}
}
