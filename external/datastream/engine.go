package datastream

import (
	"math"
	"time"

	"google.golang.org/grpc"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

var options = &remote.OptionSet{Engine: "datastream", Options: []remote.Option{
	{Key: "server", Required: true},
	{Key: "port", Kind: remote.Port, Required: true},
	{Key: "table", Required: true},
	{Key: "recheck", Kind: remote.Boolean, Default: "true"},
	{Key: "pushdown", Kind: remote.Boolean},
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

// Definition implements [run.Definer].
func (*Engine) Definition(table *catalog.Relation) string { return options.Definition(table) }

// Close implements [remote.Engine].
func (e *Engine) Close() { e.idle.Close() }

// Scan implements [run.Source].
func (e *Engine) Scan(table *catalog.Relation) (run.Request, error) {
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

// Estimate implements [run.Request].
func (r request) Estimate() float64 { return remote.AssumedRows * r.pushed.Selectivity() }

// Absorb implements [plan.Absorber].
func (r request) Absorb(above plan.Node, scan *plan.Foreign) plan.Node {
	switch above := above.(type) {
	case *plan.Filter:
		trust := filter.Recheck
		if r.table.External().Options["recheck"] == "false" {
			trust = filter.Exact
		}
		pushed, narrowed, local := r.pushed.Take(above.Condition, scan, trust)
		if narrowed != nil && r.takesConditions() {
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

func (r request) takesConditions() bool {
	return !r.limited && r.table.External().Options["pushdown"] != "false"
}

// Hint implements [plan.Absorber].
func (r request) Hint(scan *plan.Foreign, column, keys *plan.Column) *plan.Foreign {
	pushed, narrowed := r.pushed.Hint(scan, column, keys)
	if narrowed == nil || !r.takesConditions() {
		return scan
	}
	r.pushed = pushed
	narrowed.Request = r
	return narrowed
}

// Explain implements [plan.Explainer].
func (r request) Explain(_ *plan.Foreign, args []*types.Value) (lines []plan.Property) {
	division := divide(r.table, r.pushed.BindKnown(args), types.UTC)
	if division.text != "" {
		lines = append(lines, plan.Property{Name: "Remote Filter", Value: division.text})
	}
	if division.offered != "" {
		lines = append(lines, plan.Property{Name: "Offered Filter", Value: division.offered})
	}
	if division.unsent != nil {
		text, _ := filter.Text(filter.Apply(filter.And, division.unsent...), time.UTC)
		lines = append(lines, plan.Property{Name: "Filter", Value: text})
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
