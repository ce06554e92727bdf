// Package postgres is ENGINE = POSTGRES: external tables on any server that speaks PostgreSQL's
// protocol.
//
// The remote query casts each column to its local type and compares text by its bytes, so whatever
// runs remotely means just what it would here, and needs no recheck. It is written when the scan
// starts, since it depends on how the server then holds the table. All scans of a server that share a
// local snapshot share a remote one.
package postgres

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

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
	{Key: "sslmode", Default: "prefer", Kind: remote.SSLMode},
	{Key: "timeout", Kind: remote.Seconds},
	remote.Discovered,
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
	return direct.NewSelect(e, table), nil
}

// Joins implements [direct.Engine].
func (*Engine) Joins(a, b *catalog.Relation) bool {
	return direct.SameOptions(a, b, "server", "port", "database", "user", "sslmode")
}

// Draft implements [direct.Engine].
func (*Engine) Draft(planned *direct.Query) (string, bool) {
	q := newQuery(planned, nil)
	return q.sql, !q.declined
}

func (c remoteColumn) discovered() remote.Column {
	t, mod := types.ByOID(c.typeID), c.mod
	if t == nil || !isKept(t) || c.otherMoney {
		t, mod = types.Text, types.NoMod
	}
	column := remote.Column{Column: catalog.Column{Name: c.name, Type: t, Mod: mod}}
	if c.enum != nil {
		column.Enum, column.IsArray = &c.enum.Enum, c.isArray
	}
	return column
}

// isKept holds for a built-in type whose text means the same here as at the server. That of a reg type or an aclitem
// names the server's objects.
func isKept(t *types.Type) bool {
	t = cmp.Or(t.Elem, t)
	internal := []types.Category{types.CategoryPseudo, types.CategoryUnknown, types.CategoryInternal}
	return !t.IsReg() && t != types.AclItem && !slices.Contains(internal, t.Category)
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
