package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"unsafe"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// postgresStatement is a query of PostgreSQL.
type postgresStatement struct {
	database
	params [][]byte
}

func (*postgresStatement) Column(column filter.Column) string { return syntax.QuoteName(column.Name) }

// Literal leaves a string to take the type of what it is compared with, as it would in MySQL.
func (s *postgresStatement) Literal(literal filter.Literal) string {
	s.params = append(s.params, []byte(literal.Type.Text(types.UTC, literal.Value)))
	if literal.Type == types.Unknown {
		return fmt.Sprintf("$%d", len(s.params))
	}
	return fmt.Sprintf("$%d::%s", len(s.params), literal.Type.Name)
}

func (s *postgresStatement) bound() int { return len(s.params) }

func (s *postgresStatement) connect(ctx context.Context, out *output) (*pgconn.PgConn, error) {
	settings := url.Values{"datestyle": {"ISO"}, "client_encoding": {"UTF8"}, "sslmode": {"prefer"}}
	if s.settings.Get("ssl") == "true" {
		settings.Set("sslmode", "verify-full")
	}
	for jdbc, libpq := range map[string]string{"sslmode": "sslmode", "sslrootcert": "sslrootcert", "currentSchema": "search_path", "options": "options"} {
		if s.settings.Has(jdbc) {
			settings.Set(libpq, s.settings.Get(jdbc))
		}
	}
	config, err := pgconn.ParseConfig((&url.URL{Scheme: "postgres", Host: s.address, Path: "/" + s.name, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	config.User, config.Password = cmp.Or(s.user, config.User), s.password
	if out.offer != nil {
		// The filter's instants are written as the client's clock reads.
		config.RuntimeParams["timezone"] = out.offer.Zone
	}
	return pgconn.ConnectConfig(ctx, config)
}

func (s *postgresStatement) run(ctx context.Context, query string, filtered bool, out *output) error {
	conn, err := s.connect(ctx, out)
	if err != nil {
		return err
	}
	// Cancelling makes pgconn stop the query, where closing the result would read all of it.
	running, cancel := context.WithCancel(ctx)
	result := conn.ExecParams(running, query, s.params, nil, nil, nil)
	if result.FieldDescriptions() != nil {
		if err = yieldPostgresRows(result, filtered, out); err != nil {
			cancel()
		}
	}
	_, queryErr := result.Close()
	cancel()
	_ = conn.Close(ctx) // The outcome is known already.
	if err == nil && queryErr == nil && !out.begun {
		return errors.New("the datasource's SQL returns no columns")
	}
	return cmp.Or(err, queryErr)
}

func yieldPostgresRows(result *pgconn.ResultReader, filtered bool, out *output) (err error) {
	columns := result.FieldDescriptions()
	names, fields := make([]string, len(columns)), make([]rowtext.Field, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	if err := out.begin(names, filtered); err != nil {
		return err
	}
	for number := int64(1); result.NextRow(); number++ {
		for i, value := range result.Values() {
			if fields[i], err = postgresField(types.OID(columns[i].DataTypeOID), value); err != nil {
				return err
			}
		}
		if err := out.record(fields, number); err != nil {
			return err
		}
	}
	return nil
}

// postgresField spells booleans and bytes as the protocol's other sources do.
func postgresField(t types.OID, text []byte) (rowtext.Field, error) {
	switch {
	case text == nil:
		return rowtext.Field{Null: true}, nil
	case t == types.Bool.OID:
		return rowtext.Field{Text: strconv.FormatBool(string(text) == "t")}, nil
	case t == types.Bytea.OID:
		bytes, err := types.Bytea.Parse(types.UTC, string(text))
		return rowtext.Field{Text: bytes.Text()}, err
	}
	// The output is done with a record's fields before the next row overwrites them.
	return rowtext.Field{Text: unsafe.String(unsafe.SliceData(text), len(text))}, nil
}
