package datastream

import (
	"math"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

var options = &remote.OptionSet{Engine: "datastream", Options: []remote.Option{
	{Key: "server", Required: true},
	{Key: "port", Kind: remote.Port, Required: true},
	{Key: "table", Required: true},
	{Key: "recheck", Kind: remote.Boolean, Default: "true"},
	{Key: "apikey", Secret: true},
	{Key: "tls", Kind: remote.Boolean},
	{Key: "header", Kind: remote.Boolean},
	{Key: "timeout", Kind: remote.Seconds},
}}

// Engine is ENGINE = DATASTREAM.
type Engine struct {
	dialer outbound.Dialer
	idle   remote.Pool[endpoint, *grpc.ClientConn]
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

// request is a planned scan.
type request struct {
	engine *Engine
	table  *catalog.Relation
	pushed filter.Pushed
	// limited says that the last two of the scan's Args are the count and offset of a Limit. That
	// stays in the plan, since a stock server knows no limits.
	limited bool
}

// Estimate implements [plug.Request].
func (r request) Estimate() float64 { return remote.AssumedRows * r.pushed.Selectivity() }

// Absorb implements [plug.Absorber].
func (r request) Absorb(above plan.Node, scan *plan.Foreign) plan.Node {
	switch above := above.(type) {
	case *plan.Filter:
		trust := filter.Recheck
		if r.table.Options["recheck"] == "false" {
			trust = filter.Exact
		}
		pushed, narrowed, local := r.pushed.Take(above.Condition, scan, trust)
		if narrowed != nil && !r.limited {
			r.pushed = pushed
			narrowed.Request = r
			return plan.Where(narrowed, local...)
		}
	case *plan.Limit:
		if narrowed := remote.WithLimitArgs(scan, above); narrowed != nil && !r.limited {
			r.limited = true
			narrowed.Request = r
			return &plan.Limit{Input: narrowed, Count: above.Count, Offset: above.Offset}
		}
	}
	return nil
}

// Hint implements [plug.Absorber].
func (r request) Hint(scan *plan.Foreign, column, keys *plan.Column) *plan.Foreign {
	pushed, narrowed := r.pushed.Hint(scan, column, keys)
	if narrowed == nil || r.limited {
		return scan
	}
	r.pushed = pushed
	narrowed.Request = r
	return narrowed
}

// Explain implements [plug.Explainer].
func (r request) Explain(_ *plan.Foreign, args []*types.Value) (lines []plug.Property) {
	division := divide(r.pushed.BindKnown(args), time.UTC)
	if division.text != "" {
		lines = append(lines, plug.Property{Name: "Remote Filter", Value: division.text})
	}
	if division.unsent != nil {
		text, _ := filter.Text(filter.Apply(filter.And, division.unsent...), time.UTC)
		lines = append(lines, plug.Property{Name: "Filter", Value: text})
	}
	return lines
}

// rowsWanted is the most rows that the query will read, or zero if that is not known.
func (r request) rowsWanted(args []types.Value) int64 {
	if !r.limited {
		return 0
	}
	count, offset := args[len(args)-2].Int(), args[len(args)-1].Int()
	if count <= 0 || offset < 0 || count > math.MaxInt64-offset {
		return 0
	}
	return count + offset
}

// division is a scan's conditions once their values are known, as only then is it clear which can
// be written as filter text.
type division struct {
	text string
	// sent and unsent are the conditions that the plan does not check again.
	sent, unsent []filter.Expr
}

func divide(conditions []filter.Condition, zone *time.Location) (d division) {
	const separator = " AND "
	var texts []string
	room := filter.MaxTextBytes
	for _, condition := range conditions {
		text, ok := filter.Text(condition.Expr, zone)
		list := &d.unsent
		if ok && len(text) <= room {
			texts, room, list = append(texts, text), room-len(text)-len(separator), &d.sent
		}
		if condition.Required {
			*list = append(*list, condition.Expr)
		}
	}
	d.text = strings.Join(texts, separator)
	return d
}
