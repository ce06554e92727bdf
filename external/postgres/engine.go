// Package postgres is ENGINE = POSTGRES: external tables on any server that speaks PostgreSQL's
// protocol.
//
// The remote query casts each column to its local type and compares text with COLLATE "C", so
// whatever runs remotely means just what it would here, and needs no recheck.
package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

var sslModes = []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}

var options = &remote.OptionSet{Engine: "postgres", Options: []remote.Option{
	{Key: "server", Required: true},
	{Key: "port", Kind: remote.Port, Required: true},
	{Key: "database", Default: "postgres"},
	{Key: "table", Required: true, Kind: remote.Kind{Expected: "a name such as schema.name", Normal: func(value string) (string, bool) {
		_, err := syntax.ParseName(value)
		return value, err == nil
	}}},
	{Key: "user", Default: "postgres"},
	{Key: "password", Secret: true},
	{Key: "sslmode", Default: "prefer", Kind: remote.Kind{Expected: "one of " + strings.Join(sslModes, ", "), Normal: func(value string) (string, bool) {
		return value, slices.Contains(sslModes, value)
	}}},
	{Key: "timeout", Kind: remote.Seconds},
}}

// Engine is ENGINE = POSTGRES.
type Engine struct {
	dialer outbound.Dialer
	idle   remote.Pool[login, connection]
}

// NewEngine makes an engine that connects through dialer.
func NewEngine(dialer outbound.Dialer) *Engine { return &Engine{dialer: dialer} }

// Options implements [remote.Engine].
func (*Engine) Options() *remote.OptionSet { return options }

// Definition implements [plug.Definer].
func (*Engine) Definition(table *catalog.Relation) string { return options.Definition(table) }

// Close implements [remote.Engine].
func (e *Engine) Close() { e.idle.Close() }

// Scan implements [plug.Source].
func (e *Engine) Scan(table *catalog.Relation) (plug.Request, error) {
	return request{engine: e, table: table}, nil
}

// Discover implements [remote.Discoverer]. A type that Freshet lacks becomes text.
func (e *Engine) Discover(ctx context.Context, table *catalog.Relation) (columns []catalog.Column, err error) {
	x := e.newExchange(table)
	defer x.Close()
	if err := x.start(ctx, &query{sql: "SELECT * FROM " + remoteName(table) + " LIMIT 0"}); err != nil {
		return nil, x.blame(ctx, err)
	}
	for _, field := range x.result.FieldDescriptions() {
		t, mod := types.ByOID(types.OID(field.DataTypeOID)), types.Mod(field.TypeModifier)
		if t == nil || !isShared(t) && t != types.Geometry {
			t, mod = types.Text, types.NoMod
		}
		columns = append(columns, catalog.Column{Name: types.ClipName(field.Name), Type: t, TypeID: t.OID, Mod: mod})
	}
	return columns, x.blame(ctx, x.watchdog.Wait(ctx, x.finish))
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
