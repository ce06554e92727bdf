package gateway

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/postgres"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// postgresDatabase is any server that speaks PostgreSQL's protocol.
type postgresDatabase struct{ config *pgconn.Config }

// postgresDialect is the [filter.Dialect] of one statement.
type postgresDialect struct{ params [][]byte }

func (*postgresDialect) Column(column filter.Column) string { return syntax.QuoteName(column.Name) }

// Literal leaves a string to take the type of what it is compared with, as it would in MySQL.
func (d *postgresDialect) Literal(literal filter.Literal) string {
	d.params = append(d.params, []byte(literal.Type.Text(types.UTC, literal.Value)))
	if literal.Type == types.Unknown {
		return fmt.Sprintf("$%d", len(d.params))
	}
	return fmt.Sprintf("$%d::%s", len(d.params), literal.Type.Name)
}

func (d postgresDatabase) read(ctx context.Context, query template, out *output) error {
	if out.offer != nil {
		// An instant that the client reads as a date or a clock is then as its own session would show it.
		d.config.RuntimeParams["timezone"] = out.offer.Zone
	}
	conn, err := pgconn.ConnectConfig(ctx, d.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, "SET "+strings.Join(remote.PinnedSettings, "; SET ")).Close(); err != nil {
		return err
	}
	var dialect postgresDialect
	sql, err := postgresSQL(ctx, conn, query, &dialect, out)
	if err != nil {
		return err
	}
	// Cancelling makes pgconn stop the query, where closing the result would read all of it.
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	result := conn.ExecParams(running, sql, dialect.params, nil, nil, nil)
	if result.FieldDescriptions() == nil {
		_, err := result.Close()
		return cmp.Or(err, errNoColumns)
	}
	err = yieldPostgresRows(result, out)
	if err != nil {
		cancel()
	}
	_, queryErr := result.Close()
	return cmp.Or(err, queryErr)
}

// postgresSQL writes the query with what the database can apply of the client's filter.
func postgresSQL(ctx context.Context, conn *pgconn.PgConn, t template, d filter.Dialect, out *output) (string, error) {
	if out.offer == nil || !t.takes(out.filter) {
		return t.filled(out.filter, d), nil
	}
	description, err := conn.Prepare(ctx, "", t.unfiltered(), nil)
	if err != nil {
		return "", err
	}
	if err := beginPostgres(description.Fields, out); err != nil {
		return "", err
	}
	var stored []filter.Stored
	for _, field := range description.Fields {
		stored = append(stored, postgres.Stored(types.OID(field.DataTypeOID), types.Mod(field.TypeModifier)))
	}
	return t.narrowed(out.shape.relax(out.filter, stored), d), nil
}

func beginPostgres(columns []pgconn.FieldDescription, out *output) error {
	if len(columns) == 0 {
		return errNoColumns
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return out.begin(names)
}

func yieldPostgresRows(result *pgconn.ResultReader, out *output) (err error) {
	columns := result.FieldDescriptions()
	if err := beginPostgres(columns, out); err != nil {
		return err
	}
	fields := make([]rowtext.Field, len(columns))
	for number := int64(1); result.NextRow(); number++ {
		for i, value := range result.Values() {
			fields[i], err = postgresField(types.OID(columns[i].DataTypeOID), value)
			if err != nil {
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
