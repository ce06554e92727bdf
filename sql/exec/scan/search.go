package scan

import (
	"bytes"
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// search reads the rows that an inverted index finds. Only the operands' values tell how much the index can say: if
// nothing, the whole table is read, and if all, the rows are not tested against the conditions that it has answered.
type search struct {
	// Operator is one of the two filters of rows.
	flow.Operator
	rechecking, trusting flow.Operator
	rows                 *scan

	node     *plan.Scan
	operands []*eval.Expr
	memory   *flow.Account

	matches *inverted.Matches
	// nearby reads the table where matches are dense.
	nearby *kv.Cursor
}

func newSearch(b flow.Builder, n *plan.Scan, condition plan.Expr) *search {
	whole := *n
	whole.Access = nil
	s := &search{node: n, rows: newScan(b, &whole, condition), memory: b.Account(nil)}
	if s.rows.segments != nil {
		s.rows.segments.sharing = b.SharingOf(n)
	}
	unanswered := slices.Clone(plan.Conjuncts(condition))
	for _, search := range n.Access.Searches {
		s.operands = append(s.operands, b.Scope.Compile(search.Value, nil))
		unanswered = slices.DeleteFunc(unanswered, func(e plan.Expr) bool { return plan.Equal(e, search.Condition) })
	}
	measured := measureScan(b, n, s.rows, condition)
	s.rechecking = b.Filter(measured, condition, n.Output())
	s.trusting = b.Filter(measured, plan.And(unanswered...), n.Output())
	s.Operator = s.rechecking
	return s
}

func (s *search) Open() error {
	s.Close()
	query, err := s.query()
	if err != nil {
		return err
	}
	r := s.rows.run
	s.matches, err = inverted.Search(r.Snapshot, s.node.Access.Index.Space, query, func() error { return r.Tick(0) },
		s.memory.Grow)
	if err != nil {
		return err
	}
	s.Operator, s.rows.found = s.rechecking, nil
	if s.matches != nil {
		s.rows.found = s.nextRow
		if query.Exact() {
			s.Operator = s.trusting
		}
	} else if r.Stats != nil {
		r.Stats[s.node].Report = []plan.Property{{Name: "Index Skipped", Value: "its terms do not narrow the search"}}
	}
	return s.Operator.Open()
}

func (s *search) query() (inverted.Query, error) {
	var parts []inverted.Query
	for i, search := range s.node.Access.Searches {
		operand, err := s.operands[i].Value()
		if err != nil {
			return inverted.Nothing, err
		}
		operands := []types.Value{operand}
		if search.List && !operand.IsNull() {
			operands = types.As[*types.Array](operand).Values
		}
		var choices []inverted.Query
		for _, operand := range operands {
			if !operand.IsNull() {
				choices = append(choices, search.By.Query(s.rows.run.Env, search.OperandType(), operand))
			}
		}
		parts = append(parts, inverted.Any(choices...).OfKey(search.Key))
	}
	return inverted.All(parts...), nil
}

func (s *search) nextRow() (record *kv.Record, err error) {
	key, err := s.matches.Next()
	if key == nil {
		return nil, err
	}
	if space := s.node.Table.Space(); !s.matches.Dense {
		record, err = s.rows.get(space, key)
	} else {
		if s.nearby == nil {
			s.nearby = kv.NewCursor(s.rows.run.Snapshot, space, nil)
		}
		record, err = s.nearby.Seek(key)
	}
	if err == nil && (record == nil || !bytes.Equal(record.Key, key)) {
		return nil, errNoRow(s.node.Access.Index)
	}
	return record, err
}

func (s *search) Close() {
	s.Operator.Close()
	s.matches.Close()
	s.nearby.Close()
	s.matches, s.nearby = nil, nil
	s.memory.Reset()
}
