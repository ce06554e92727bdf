package postgres

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const (
	readBufferBytes = 256 << 10
	farewellTimeout = time.Second
)

var (
	// unsetSettings keep pgconn from taking anything from this server's environment or home folder. A password or a
	// certificate there is not the subscription's to use.
	unsetSettings = map[string]string{
		"port": "5432", "dbname": "", "password": "", "passfile": "", "options": "", "connect_timeout": "10",
		"sslmode": "prefer", "sslcert": "", "sslkey": "", "sslpassword": "", "sslrootcert": "",
		"target_session_attrs": "any", "application_name": "freshet",
	}
	otherSettings = []string{
		"host", "user", "channel_binding", "require_auth", "sslcertmode", "sslnegotiation", "sslsni",
		"min_protocol_version", "max_protocol_version",
	}
	// idleSettings are libpq's, and ask for what is done anyway or does not matter here.
	idleSettings = []string{
		"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout",
		"client_encoding", "fallback_application_name", "replication", "sslcompression",
	}
	// sessionSettings have values printed whole and as Freshet reads them, and let no default end a long copy.
	sessionSettings = map[string]string{
		"client_encoding": "UTF8", "timezone": "UTC", "datestyle": "ISO", "intervalstyle": "postgres",
		"extra_float_digits": "3", "bytea_output": "hex", "standard_conforming_strings": "on", "row_security": "off",
		"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0", "jit": "off",
		"default_transaction_read_only": "off", "default_transaction_isolation": "read committed",
	}
)

func checkSettings(address source.Address) error {
	for key := range address.Settings {
		if _, known := unsetSettings[key]; !known && !slices.Contains(slices.Concat(otherSettings, idleSettings), key) {
			return pgerr.New(pgerr.SyntaxError, `invalid connection string syntax: invalid connection option "%s"`, key)
		}
	}
	if host := address.Settings["host"]; host == "" || strings.HasPrefix(host, "/") {
		return pgerr.New(pgerr.InvalidParameterValue, "the connection needs a host's name or address").
			WithHint("Add host=…. A subscription does not connect through Unix sockets.")
	}
	return nil
}

func (s *server) config() (config *pgconn.Config, err error) {
	settings := maps.Clone(unsetSettings)
	maps.Copy(settings, s.Address.Settings)
	maps.DeleteFunc(settings, func(key, _ string) bool { return slices.Contains(idleSettings, key) })
	for _, key := range source.SecretSettings {
		if settings[key], err = outbound.Resolve(settings[key]); err != nil {
			return nil, err
		}
	}
	if settings["sslmode"] == "verify-ca" && settings["sslrootcert"] == "" {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "sslmode verify-ca needs sslrootcert").
			WithHint("Name the authority's certificate file, or use verify-full.")
	}
	if config, err = pgconn.ParseConfig(source.Keywords(settings)); err != nil {
		if invalid, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			invalid.ConnString = ""
		}
		return nil, pgerr.New(pgerr.InvalidParameterValue, "invalid connection string: %s",
			strings.TrimPrefix(err.Error(), "cannot parse ``: "))
	}
	config.DialFunc, config.MaxProtocolMessageBodyLen = s.Dialer.DialContext, types.MaxValueBytes
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBufferBytes), w)
	}
	maps.Copy(config.RuntimeParams, sessionSettings)
	return config, nil
}

func (s *server) connect(ctx context.Context, replication bool) (*pgconn.PgConn, error) {
	config, err := s.config()
	if err != nil {
		return nil, err
	}
	if replication {
		config.RuntimeParams["replication"] = "database"
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil {
		return conn, nil
	}
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if !refused {
		return nil, pgerr.New(pgerr.ConnectionFailure, "could not connect to the source at %s: %v", s.Address.Origin(),
			lastLine(cmp.Or(errors.Unwrap(err), err)))
	}
	code := pgerr.ConnectionFailure
	if replication && pgerr.Code(refusal.Code) == pgerr.InsufficientPrivilege {
		code = pgerr.InsufficientPrivilege
	}
	return nil, pgerr.New(code, "could not connect to the source at %s: %s", s.Address.Origin(), refusal.Message)
}

// lastLine is the last of the attempts, with and without TLS, that an error of pgconn's lists.
func lastLine(err error) string {
	text := err.Error()
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}

func hangUp(conn *pgconn.PgConn) {
	if conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
		defer cancel()
		_ = conn.Close(ctx) // the socket is closed regardless
	}
}

// translate keeps the SQLSTATE of what the server has refused. Anything else is a broken connection.
func translate(err error) error {
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && len(refusal.Code) == 5 {
		return &pgerr.Error{
			Code: pgerr.Code(refusal.Code), Message: "at the source: " + refusal.Message, Detail: refusal.Detail,
			Hint: refusal.Hint,
		}
	}
	if err != nil {
		return pgerr.New(pgerr.ConnectionFailure, "the connection to the source failed: %v", err)
	}
	return nil
}

func versionOf(conn *pgconn.PgConn) int {
	text := conn.ParameterStatus("server_version")
	major, _ := strconv.Atoi(text[:len(text)-len(strings.TrimLeft(text, "0123456789"))])
	return major
}

// query gives rows as text, and NULL as "".
func query(ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) ([][]string, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	result := conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	return texts(result), translate(result.Err)
}

// querySimply is query for several statements, or for a replication connection, which takes no parameters.
func querySimply(ctx context.Context, conn *pgconn.PgConn, format string, args ...any) ([][]string, error) {
	results, err := conn.Exec(ctx, fmt.Sprintf(format, args...)).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, translate(err)
	}
	return texts(results[len(results)-1]), nil
}

func texts(result *pgconn.Result) (rows [][]string) {
	for _, row := range result.Rows {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = string(value)
		}
		rows = append(rows, values)
	}
	return rows
}

// arrayOf spells a parameter of an array type.
func arrayOf(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(item) + `"`
	}
	return "{" + strings.Join(quoted, ",") + "}"
}
