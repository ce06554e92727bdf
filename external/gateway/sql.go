package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/freshetdb/freshet/external/filter"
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

// statement is one run of a query in a database's dialect. Writing a literal binds its value, so
// that nothing a client sends is ever read as SQL.
type statement interface {
	filter.Dialect
	// bound counts the values bound so far.
	bound() int
	// run yields the result to out, after calling out.begin with filtered.
	run(ctx context.Context, sql string, filtered bool, out *output) error
}

// database is where a JDBC URL points.
type database struct {
	address, name, user, password string
	// settings has the URL's parameters. Most tune a Java driver, and mean nothing here.
	settings url.Values
}

func newSQLSource(d Datasource, timeoutSeconds float64) (source, error) {
	s := &sqlSource{d, time.Duration(timeoutSeconds * float64(time.Second))}
	if strings.TrimSpace(d.SQL) == "" {
		return nil, errors.New(`"sql" is required`)
	}
	_, err := s.newStatement()
	return s, err
}

// newStatement resolves the secrets afresh.
func (s *sqlSource) newStatement() (statement, error) {
	location, locationErr := outbound.Resolve(s.ConnectionString)
	password, passwordErr := outbound.Resolve(s.Password)
	if err := errors.Join(locationErr, passwordErr); err != nil {
		return nil, err
	}
	// The URL may hold a password, so no error repeats it.
	if parsed, err := url.Parse(strings.TrimPrefix(location, "jdbc:")); err == nil && parsed.Host != "" {
		settings := parsed.Query()
		db := database{
			address: parsed.Host, name: strings.TrimPrefix(parsed.Path, "/"), settings: settings,
			user: cmp.Or(s.User, settings.Get("user")), password: cmp.Or(password, settings.Get("password")),
		}
		switch parsed.Scheme {
		case "mysql", "mariadb":
			return &mysqlStatement{database: db}, nil
		case "postgresql":
			return &postgresStatement{database: db}, nil
		}
	}
	return nil, errors.New(`"connectionstring" must be jdbc:mysql://HOST:PORT/DATABASE or jdbc:postgresql://HOST:PORT/DATABASE`)
}

func (s *sqlSource) read(ctx context.Context, out *output) error {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	err := s.run(ctx, out.filter, out)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf(`the query took longer than "querytimeoutseconds" (%s)`, s.timeout)
	}
	return err
}

func (s *sqlSource) run(ctx context.Context, condition filter.Expr, out *output) error {
	statement, err := s.newStatement()
	if err != nil {
		return err
	}
	parts := strings.Split(s.SQL, filterMarker)
	sql := parts[0]
	for _, part := range parts[1:] {
		if condition == nil {
			sql += "(1 = 1)" + part
		} else {
			sql += filter.Format(condition, statement) + part
		}
	}
	// Neither database takes more values than this. For a Freshet, the output can filter instead.
	if statement.bound() > math.MaxUint16 && out.offer != nil {
		return s.run(ctx, nil, out)
	}
	return statement.run(ctx, sql, condition != nil && len(parts) > 1, out)
}
