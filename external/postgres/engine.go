// Package postgres is ENGINE = POSTGRES: external tables on any server that speaks PostgreSQL's
// protocol.
//
// The remote query casts each column to its local type and compares text by its bytes, so whatever
// runs remotely means just what it would here, and needs no recheck. It is written when the scan
// starts, since it depends on how the server then holds the table. All scans of a server that share a
// local snapshot share a remote one.
package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

var sslMode = remote.Kind{
	Expected: "one of " + strings.Join(remote.SSLModes, ", "),
	Normal:   func(value string) (string, bool) { return value, slices.Contains(remote.SSLModes, value) },
}

var tableName = remote.Kind{Expected: "a name such as schema.name", Normal: func(value string) (string, bool) {
	_, err := syntax.ParseName(value)
	return value, err == nil
}}

var options = &remote.OptionSet{Engine: "postgres", Options: []remote.Option{
	{Key: "server", Required: true},
	{Key: "port", Kind: remote.Port, Required: true},
	{Key: "database", Default: "postgres"},
	{Key: "table", Required: true, Kind: tableName},
	{Key: "user", Default: "postgres"},
	{Key: "password", Secret: true},
	{Key: "sslmode", Default: "prefer", Kind: sslMode},
	{Key: "timeout", Kind: remote.Seconds},
}}

// Engine is ENGINE = POSTGRES.
type Engine struct {
	dialer outbound.Dialer
	idle   remote.Pool[login, *conn]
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
	return request{engine: e, table: table, where: filter.Pushed{Enums: true}}, nil
}

// Discover implements [remote.Discoverer]. A type that Freshet lacks becomes text.
func (e *Engine) Discover(ctx context.Context, table *catalog.Relation) (columns []remote.Column, err error) {
	as, err := loginOf(table)
	if err != nil {
		return nil, remote.Blame(ctx, table, "", err)
	}
	t, watchdog := &transaction{engine: e, login: as}, remote.NewWatchdog(table)
	defer watchdog.End()
	defer t.end()
	l, err := t.describe(ctx, watchdog, table)
	if err != nil {
		return nil, remote.Blame(ctx, table, as.password, err)
	}
	for _, column := range l.columns {
		columns = append(columns, column.discovered())
	}
	return columns, nil
}

func (c remoteColumn) discovered() remote.Column {
	t, mod := types.ByOID(c.typeID), c.mod
	if t == nil || !isShared(t) && t != types.Geometry {
		t, mod = types.Text, types.NoMod
	}
	column := remote.Column{Column: catalog.Column{Name: c.name, Type: t, Mod: mod}}
	if c.enum != nil {
		column.Enum, column.IsArray = &c.enum.Enum, c.isArray
	}
	return column
}

// isShared holds for the types that every remote has, under the same name and with the same forms.
func isShared(t *types.Type) bool {
	if t.Elem != nil && t.Elem.Array == t {
		t = t.Elem
	}
	return slices.Contains(sharedTypes, t)
}

var sharedTypes = []*types.Type{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Oid,
	types.Text, types.Varchar, types.Bpchar, types.Bytea, types.UUID, types.JSON, types.JSONB,
	types.Date, types.Time, types.Timestamp, types.Timestamptz, types.Interval,
}
