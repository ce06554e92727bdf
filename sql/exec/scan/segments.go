package scan

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/storage/kv"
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
	// sharing, if set, may have workers share the reading.
	sharing flow.Sharing
	reader  *segment.Reader
}

// newSegmentScan gives nil for a scan that needs more than segments have, or another order.
func newSegmentScan(b flow.Builder, n *plan.Scan, filter plan.Expr) *segmentScan {
	if n.Locator != nil || n.Access != nil && (n.Access.Backward || n.Access.Index.Space != 0) {
		return nil
	}
	return &segmentScan{node: n, scope: b.Scope, filter: filter, sharing: b.SharingOf(n)}
}

// start takes over a span, unless the cache is off or the transaction has written to the table.
func (s *segmentScan) start(r *flow.Run, span kv.Span) error {
	cache := r.Env.Segments()
	view, committed := r.Snapshot.Committed(s.node.Table.Space())
	if cache == nil || !committed || span.Empty() {
		return nil
	}
	span.End = slices.Clone(span.End)
	pass := cache.Scan(view, segment.Request{
		Table: s.node.Table, Columns: columnIDs(s.node), Span: span, Bounds: s.bounds(),
	})
	s.reader = pass.NewReader()
	if s.sharing == nil {
		return nil
	}
	return s.sharing.Share(pass)
}

// bounds finds the filter's comparisons of a column with a value that is known by now.
func (s *segmentScan) bounds() (bounds []segment.Bound) {
	own := plan.SetOf(s.node.Columns...)
	for _, condition := range plan.Conjuncts(s.filter) {
		for _, c := range plan.Comparisons(condition) {
			column, _ := c.Subject.(*plan.Column)
			if c.List || !own[column] || plan.Uses(c.Value).Meets(own) || !flow.Repeatable(c.Value) {
				continue
			}
			// An error is the filter's to raise, if a row gets that far.
			if value, err := s.scope.Compile(c.Value, nil).Value(); err == nil && !value.IsNull() {
				bounds = append(bounds, segment.Bound{
					Column: slices.Index(s.node.Columns, column), Type: column.T, Op: c.Op, Value: value,
				})
			}
		}
	}
	return bounds
}

func (s *segmentScan) active() bool { return s != nil && s.reader != nil }

func (s *segmentScan) close() {
	if s.active() {
		s.reader.Close()
		s.reader = nil
	}
}
