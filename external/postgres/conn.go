package postgres

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// farewellTimeout bounds what is sent to a server when nobody waits for the reply.
const farewellTimeout = time.Second

// login is all that sets one connection apart from another.
type login struct{ address, database, user, password, sslMode string }

func loginOf(table *catalog.Relation) (login, error) {
	password, err := outbound.Resolve(table.External().Secrets["password"])
	o := table.External().Options
	return login{remote.Address(table), o["database"], o["user"], password, o["sslmode"]}, err
}

// config takes nothing from the server's own environment or home folder, as pgconn would by
// default: a password or a client certificate there is not the table owner's to use.
func (l login) config(dialer outbound.Dialer) (*pgconn.Config, error) {
	config, err := remote.PostgresConfig(l.address, url.Values{
		"sslmode": {l.sslMode}, "sslcert": {""}, "sslkey": {""}, "passfile": {""}, "target_session_attrs": {"any"},
	})
	if err != nil {
		return nil, err
	}
	config.Database, config.User, config.Password = l.database, l.user, l.password
	config.DialFunc, config.MaxProtocolMessageBodyLen = dialer.DialContext, types.MaxValueBytes
	config.RuntimeParams = map[string]string{
		"application_name": "freshet", "client_encoding": "UTF8", "timezone": "UTC",
	}
	return config, nil
}

func (l login) connect(ctx context.Context, dialer outbound.Dialer) (*conn, error) {
	config, err := l.config(dialer)
	var opened *pgconn.PgConn
	if err == nil {
		opened, err = pgconn.ConnectConfig(ctx, config)
	}
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && strings.HasPrefix(refusal.Code, "28") {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, "%s", refusal.Message)
	} else if err != nil {
		return nil, pgerr.New(pgerr.SQLClientUnableToEstablishSQLConnection, "could not connect: %v", err)
	}
	return &conn{pg: opened}, nil
}

// conn speaks the protocol's messages, since pgconn's own methods can neither pause a query nor keep two open.
type conn struct {
	pg *pgconn.PgConn
	// pending counts the requests whose replies have not been read to their end.
	pending int
	// watchdog is that of the wait in progress.
	watchdog *remote.Watchdog
}

// guard runs work that waits for the server. If the watchdog ends it, the query is cancelled and the connection closed.
func (c *conn) guard(watchdog *remote.Watchdog, work func() error) error {
	c.watchdog = watchdog
	socket := c.pg.Conn()
	stop := context.AfterFunc(watchdog.Context(), func() { _ = socket.SetDeadline(time.Now()) })
	err := work()
	if interrupted := !stop(); interrupted {
		c.abort()
		return cmp.Or(err, watchdog.Context().Err())
	}
	return err
}

// queue adds a request to those that the next flush sends. It is a Query, or messages that end with a Sync.
func (c *conn) queue(request ...pgproto3.FrontendMessage) {
	for _, message := range request {
		c.pg.Frontend().Send(message)
	}
	c.pending++
}

func (c *conn) flush() error {
	if err := c.pg.Frontend().Flush(); err != nil {
		return c.broke(err)
	}
	return nil
}

// receive reads a message, which is valid until the next call. After an error the connection is closed.
func (c *conn) receive() (pgproto3.BackendMessage, error) {
	message, err := c.pg.ReceiveMessage(context.Background())
	if err != nil {
		return nil, c.broke(err)
	}
	if _, ready := message.(*pgproto3.ReadyForQuery); ready {
		c.pending--
	}
	if c.pg.Frontend().ReadBufferLen() == 0 {
		c.watchdog.Heard()
	}
	return message, nil
}

// await sends what is queued, shows every reply to see, and returns the server's first refusal.
func (c *conn) await(see func(pgproto3.BackendMessage)) (refusal error) {
	if err := c.flush(); err != nil {
		return err
	}
	for c.pending > 0 {
		message, err := c.receive()
		if err != nil {
			return err
		}
		if response, refused := message.(*pgproto3.ErrorResponse); refused {
			refusal = cmp.Or(refusal, refusalError(response))
		}
		see(message)
	}
	return refusal
}

// rows runs statements whose result is small and has no NULLs.
func (c *conn) rows(sql string) (rows [][]string, err error) {
	c.queue(&pgproto3.Query{String: sql})
	err = c.await(func(message pgproto3.BackendMessage) {
		if row, ok := message.(*pgproto3.DataRow); ok {
			texts := make([]string, len(row.Values))
			for i, value := range row.Values {
				texts[i] = string(value)
			}
			rows = append(rows, texts)
		}
	})
	return rows, err
}

func refusalError(response *pgproto3.ErrorResponse) error {
	if response.Code == string(pgerr.UndefinedTable) {
		return pgerr.New(pgerr.UndefinedTable, "%s", response.Message)
	}
	return pgerr.New(pgerr.FDWError, "%s (SQLSTATE %s)", response.Message, response.Code)
}

func (c *conn) broke(err error) error {
	c.abort()
	return pgerr.New(pgerr.FDWError, "the connection failed: %v", cmp.Or(errors.Unwrap(err), err))
}

// abort cancels the query too, which the server would run on until it next wrote to the connection.
func (c *conn) abort() {
	if c.pg.IsClosed() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	_ = c.pg.CancelRequest(ctx) // Closing is all that is left to try.
	_ = c.Close()
}

func (c *conn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	return c.pg.Close(ctx)
}
