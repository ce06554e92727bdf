package gateway

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/mysqltext"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// mysqlStatement is a query of MySQL, MariaDB or MatrixOne.
type mysqlStatement struct {
	database
	// args are as database/sql takes them.
	args []any
}

func (*mysqlStatement) Column(column filter.Column) string { return mysqltext.QuoteName(column.Name) }

func (s *mysqlStatement) Literal(literal filter.Literal) string {
	arg, placeholder := driver.Value(literal.Value.Text()), "?"
	switch literal.Type {
	case types.Bool:
		arg = literal.Value.Bool()
	case types.Int8:
		arg = literal.Value.Int()
	case types.Float8:
		arg = literal.Value.Float()
	case types.Numeric:
		// The driver binds a decimal as a string, which MySQL would compare as a float.
		const maxPrecision, maxScale = 65, 30
		number := types.As[decimal.Decimal](literal.Value)
		arg, placeholder = number.String(), fmt.Sprintf("CAST(? AS DECIMAL(%d, %d))", maxPrecision, min(number.Scale, maxScale))
	}
	s.args = append(s.args, arg)
	return placeholder
}

func (s *mysqlStatement) bound() int { return len(s.args) }

// tlsMode translates the settings of MySQL's and MariaDB's JDBC drivers.
func (s *mysqlStatement) tlsMode() string {
	switch mode := strings.ToLower(s.settings.Get("sslMode")); {
	case strings.HasPrefix(mode, "verify") || s.settings.Get("verifyServerCertificate") == "true":
		return "true"
	case mode == "required" || mode == "trust" || s.settings.Get("useSSL") == "true" || s.settings.Get("requireSSL") == "true":
		return "skip-verify"
	case strings.HasPrefix(mode, "disable") || s.settings.Get("useSSL") == "false":
		return "false"
	}
	return "preferred"
}

func (s *mysqlStatement) run(ctx context.Context, query string, filtered bool, out *output) error {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName, config.User, config.Passwd = "tcp", s.address, s.name, s.user, s.password
	config.TLSConfig, config.Logger = s.tlsMode(), &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	// Cancelling closes the connection, where closing the rows would first read them all.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A prepared statement, even with no values, so that floats always arrive with all their digits.
	prepared, err := db.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	rows, err := prepared.QueryContext(ctx, s.args...)
	if err != nil {
		return err
	}
	return yieldMySQLRows(rows, filtered, out)
}

func yieldMySQLRows(rows *sql.Rows, filtered bool, out *output) error {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, cells, targets := make([]string, len(columns)), make([]sql.NullString, len(columns)), make([]any, len(columns))
	isBits := make([]bool, len(columns))
	for i, column := range columns {
		names[i], targets[i], isBits[i] = column.Name(), &cells[i], column.DatabaseTypeName() == "BIT"
	}
	if err := out.begin(names, filtered); err != nil {
		return err
	}
	fields := make([]rowtext.Field, len(columns))
	for number := int64(1); rows.Next(); number++ {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, cell := range cells {
			if fields[i] = (rowtext.Field{Text: cell.String, Null: !cell.Valid}); isBits[i] {
				fields[i].Text = bitsAsNumber(cell.String)
			}
		}
		if err := out.record(fields, number); err != nil {
			return err
		}
	}
	return rows.Err()
}

func bitsAsNumber(bigEndian string) string {
	var number uint64
	for _, b := range []byte(bigEndian) {
		number = number<<8 | uint64(b)
	}
	return strconv.FormatUint(number, 10)
}
