package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// rowsBeforeSegments, at the start of a span, always come from Pebble. Short scans, small tables and
// most LIMITs so never meet the column cache.
const rowsBeforeSegments = 256

// segmentScan is the part of a scan that reads the rest of a long span through the column cache.
type segmentScan struct {
	node  *plan.Scan
	scope *eval.Scope
	// filter is the condition directly above the scan, or nil.
	filter plan.Expr
	// crew, if set, may share the reading.
	crew   *crew
	reader *segment.Reader
}

// segmentScan gives nil for a scan that needs more than segments have, or another order.
func (b builder) segmentScan(n *plan.Scan, filter plan.Expr) *segmentScan {
	if n.Locator != nil || n.Access != nil && (n.Access.Backward || n.Access.Index.Space != 0) {
		return nil
	}
	return &segmentScan{node: n, scope: b.scope, filter: filter, crew: b.crew.forScan(n)}
}

// start takes over a span, unless the cache is off or the transaction has written to the table.
func (s *segmentScan) start(r *run, span storage.Span) error {
	cache := r.session.Segments()
	view, committed := r.reader.Committed(s.node.Table.Space)
	if cache == nil || !committed || span.Empty() {
		return nil
	}
	span.End = slices.Clone(span.End)
	pass := cache.Scan(view, segment.Request{Table: s.node.Table, Columns: columnIDs(s.node), Span: span, Bounds: s.bounds()})
	s.reader = pass.NewReader()
	return s.crew.share(pass)
}

// bounds finds the filter's comparisons of a column with a value that is known by now.
func (s *segmentScan) bounds() (bounds []segment.Bound) {
	own := plan.SetOf(s.node.Columns...)
	for _, condition := range plan.Conjuncts(s.filter) {
		for _, c := range plan.Comparisons(condition) {
			column, _ := c.Subject.(*plan.Column)
			if c.List || !own[column] || plan.Uses(c.Value).Meets(own) || !repeatable(c.Value) {
				continue
			}
			// An error is the filter's to raise, if a row gets that far.
			if value, err := s.scope.Compile(c.Value, nil).Value(); err == nil && !value.IsNull() {
				bounds = append(bounds, segment.Bound{Column: slices.Index(s.node.Columns, column), Type: column.T, Op: c.Op, Value: value})
			}
		}
	}
	return bounds
}

// repeatable reports whether computing an expression once more is cheap, and changes nothing.
func repeatable(e plan.Expr) bool { return !isVolatile(e) && !plan.HasSubquery(e) }

func (s *segmentScan) active() bool { return s != nil && s.reader != nil }

func (s *segmentScan) close() {
	if s.active() {
		s.reader.Close()
		s.reader = nil
	}
}

// readSegments gives the next batch that has rows. It gives nil at the end, or once stopped reports true.
func readSegments(r *run, reader *segment.Reader, stopped func() bool) (*types.Batch, error) {
	for !reader.BetweenPieces() || !stopped() {
		batch, err := reader.Next()
		if batch == nil || err != nil {
			return nil, err
		}
		if err := r.tick(types.BatchSize); err != nil || len(batch.Rows) > 0 {
			return batch, err
		}
	}
	return nil, nil
}
