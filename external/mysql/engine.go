// Package mysql is ENGINE = MYSQL: external tables on MySQL, MariaDB and TiDB. The DataStream server shares its view
// of their types, and its dialect of filters.
//
// MySQL's casts cut and guess where Freshet's would fail, so values are fetched as they are stored and converted here.
// A clause runs remotely only if the server's types, and the values in it, are such that it means just what it would
// here. Otherwise the scan declines, and only a filter that loses no row is sent. All scans that share a local
// snapshot and a login share a remote snapshot.
package mysql

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
)

const namePart = "`(?:[^`]|``)+`" + `|"(?:[^"]|"")+"|[^."` + "`]+"

// qualifiedName matches a table's name, perhaps after its database's. Each may be quoted either way.
var qualifiedName = regexp.MustCompile(`^(?:(` + namePart + `)\.)?(` + namePart + `)$`)

var tableName = remote.Kind{Expected: "a name such as database.name", Normal: func(value string) (string, bool) {
	return value, qualifiedName.MatchString(value)
}}

var options = &remote.OptionSet{Engine: "mysql", Options: []remote.Option{
	{Key: "server", Required: true},
	{Key: "port", Kind: remote.Port, Required: true},
	{Key: "database"},
	{Key: "table", Required: true, Kind: tableName},
	{Key: "user", Default: "root"},
	{Key: "password", Secret: true},
	{Key: "sslmode", Default: "prefer", Kind: remote.SSLMode},
	{Key: "timeout", Kind: remote.Seconds},
	remote.Discovered,
}, Check: checkDatabase}

func checkDatabase(options map[string]string) (missing string) {
	parts := qualifiedName.FindStringSubmatch(options["table"])
	if options["database"] == "" && options["schema"] == "" && (parts == nil || parts[1] == "") {
		return "database"
	}
	return ""
}

// remoteName keeps the names' case, which counts on most servers.
func remoteName(table *catalog.Relation) mysqldb.Name {
	o := table.External().Options
	parts := qualifiedName.FindStringSubmatch(o["table"]) // It was checked when it was set.
	return mysqldb.Name{Database: cmp.Or(unquote(parts[1]), o["database"]), Table: unquote(parts[2])}
}

func unquote(name string) string {
	if name == "" || name[0] != '`' && name[0] != '"' {
		return name
	}
	quote := name[:1]
	return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
}

func loginOf(table *catalog.Relation) (mysqldb.Login, error) {
	password, err := outbound.Resolve(table.External().Secrets["password"])
	o := table.External().Options
	return mysqldb.Login{
		Address: remote.Address(table), User: o["user"], Password: password, SSLMode: o["sslmode"],
	}, err
}

// Engine is ENGINE = MYSQL.
type Engine struct {
	dialer outbound.Dialer
	idle   remote.Pool[mysqldb.Login, *mysqldb.Conn]
}

// NewEngine makes an engine that connects through dialer.
func NewEngine(dialer outbound.Dialer) *Engine { return &Engine{dialer: dialer} }

// Options implements [remote.Engine].
func (*Engine) Options() *remote.OptionSet { return options }

// Definition implements [run.Definer].
func (*Engine) Definition(table *catalog.Relation) string { return options.Definition(table) }

// Close implements [remote.Engine].
func (e *Engine) Close() { e.idle.Close() }

// Scan implements [run.Source].
func (e *Engine) Scan(table *catalog.Relation) (run.Request, error) {
	return direct.NewSelect(e, table), nil
}

// Joins implements [direct.Engine]. The tables may be in different databases.
func (*Engine) Joins(a, b *catalog.Relation) bool {
	return direct.SameOptions(a, b, "server", "port", "user", "sslmode")
}

// Draft implements [direct.Engine].
func (*Engine) Draft(planned *direct.Query) (string, bool) {
	q := newQuery(planned, nil)
	return q.sql, !q.declined
}
