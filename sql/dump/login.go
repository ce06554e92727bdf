package dump

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/internal/outbound"
)

// Login is the flags of `freshet dump`. They are psql's, as are the variables that stand in for them.
type Login struct {
	Host     string `short:"h" env:"FRESHET_HOST,PGHOST" default:"127.0.0.1" help:"The server's host."`
	Port     string `short:"p" env:"FRESHET_PORT,PGPORT" default:"5432" help:"The server's port."`
	Username string `short:"U" aliases:"user" env:"FRESHET_USERNAME,PGUSER" default:"postgres" help:"A superuser, whose password is in PGPASSWORD, ~/.pgpass, FRESHET_PASSWORD or FRESHET_PASSWORD_FILE."`
	Dbname   string `short:"d" aliases:"database" env:"FRESHET_DBNAME,PGDATABASE" default:"postgres" help:"The database to log in to; all are dumped. A postgres:// URL here stands in for the other flags."`
}

// Connect logs in.
func (l Login) Connect(ctx context.Context) (*pgconn.PgConn, error) {
	settings := l.Dbname
	if !strings.Contains(settings, "://") {
		escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
		settings = fmt.Sprintf("host='%s' port='%s' user='%s' dbname='%s'", escape(l.Host), escape(l.Port),
			escape(l.Username), escape(l.Dbname))
	}
	config, err := pgconn.ParseConfig(settings)
	if err != nil {
		return nil, err
	}
	if config.Password == "" {
		config.Password = os.Getenv("FRESHET_PASSWORD")
	}
	if file := os.Getenv("FRESHET_PASSWORD_FILE"); config.Password == "" && file != "" {
		if config.Password, err = outbound.Resolve("file:" + file); err != nil {
			return nil, err
		}
	}
	return pgconn.ConnectConfig(ctx, config)
}
