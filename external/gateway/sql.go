package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/jdbc"
	"github.com/freshetdb/freshet/internal/outbound"
)

// filterMarker stands for the client's filter in a datasource's SQL.
const filterMarker = "${FILTER}"

// sqlSource is a query of a database. Each read has a connection of its own.
type sqlSource struct {
	Datasource
	// timeout is zero if there is none.
	timeout time.Duration
}

// database is a kind of server, with the settings for reaching one.
type database interface {
	// read calls out.begin, and yields the query's result.
	read(ctx context.Context, query template, out *output) error
}

func newSQLSource(d Datasource, timeoutSeconds float64) (source, error) {
	s := &sqlSource{d, time.Duration(timeoutSeconds * float64(time.Second))}
	if strings.TrimSpace(d.SQL) == "" {
		return nil, errors.New(`"sql" is required`)
	}
	_, err := s.database()
	return s, err
}

// database resolves the secrets afresh.
func (s *sqlSource) database() (database, error) {
	location, locationErr := outbound.Resolve(s.ConnectionString)
	password, passwordErr := outbound.Resolve(s.Password)
	if err := errors.Join(locationErr, passwordErr); err != nil {
		return nil, err
	}
	db, err := databaseAt(location, s.User, password)
	if err != nil {
		return nil, fmt.Errorf(`"connectionstring": %w`, err)
	}
	return db, nil
}

func databaseAt(location, user, password string) (database, error) {
	url, err := jdbc.Parse(location)
	if err != nil {
		return nil, err
	}
	url.User, url.Password = cmp.Or(user, url.User), cmp.Or(password, url.Password)
	if url.Driver == "postgresql" {
		config, err := url.Postgres()
		return postgresDatabase{config}, err
	}
	config, err := url.MySQL()
	return mysqlDatabase{config}, err
}

func (s *sqlSource) read(ctx context.Context, out *output) error {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	db, err := s.database()
	if err != nil {
		return err
	}
	err = db.read(ctx, template(s.SQL), out)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf(`the query took longer than "querytimeoutseconds" (%s)`, s.timeout)
	}
	return err
}

var errNoColumns = errors.New("the datasource's SQL returns no columns")

// template is a datasource's SQL. A dialect binds each value that it writes into it, so that nothing a client sends is
// ever read as SQL.
type template string

// unfiltered gives every row.
func (t template) unfiltered() string { return strings.ReplaceAll(string(t), filterMarker, "(1 = 1)") }

// filled has a stock client's filter, which may be nil, at each marker.
func (t template) filled(condition filter.Expr, dialect filter.Dialect) string {
	if condition == nil {
		return t.unfiltered()
	}
	parts := strings.Split(string(t), filterMarker)
	sql := parts[0]
	for _, part := range parts[1:] {
		sql += filter.Format(condition, dialect) + part
	}
	return sql
}

// takes reports whether a condition, which may be nil, is for the database to apply.
func (t template) takes(condition filter.Expr) bool {
	return condition != nil && strings.Contains(string(t), filterMarker)
}

// subquery selects from the whole result. The line end closes a comment.
func (t template) subquery() string {
	return "SELECT * FROM (" + strings.TrimRight(t.unfiltered(), "; \t\r\n") + "\n) AS datasource"
}

// narrowed applies a Freshet's condition, which may be nil, to the query's result. At the marker its names could mean
// other columns, or the same ones before a cast, a window or a LIMIT. Both databases move it there where that is right.
func (t template) narrowed(condition filter.Expr, dialect filter.Dialect) string {
	// Neither database binds more values than this.
	const maxValues = math.MaxUint16
	if !t.takes(condition) || filter.CountLiterals(condition) > maxValues {
		return t.unfiltered()
	}
	return t.subquery() + " WHERE " + filter.Format(condition, dialect)
}
