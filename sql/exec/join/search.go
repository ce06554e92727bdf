package join

import (
	"errors"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/partition"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// ErrNoRoom is the error of a [Search] whose table would have to spill.
var ErrNoRoom = errors.New("the table does not fit in memory")

type search struct {
	right  *tableInput
	probe  *eval.List
	oneRow types.Batch
	ids    []int32
	replay flow.Replay
}

// Search makes an operator that yields, on each pass, the rows of a join's right side whose keys match its
// outer values.
func Search(b flow.Builder, n *plan.Join) flow.Operator {
	probe, _ := flow.SplitPairs(n.Keys)
	s := &search{
		right:  newTableInput(b, n, b.Scope, partition.New(b, nil), &LastingTables{}),
		probe:  b.Scope.CompileList(probe, nil),
		oneRow: types.Batch{Rows: types.All(1)}, replay: flow.Replay{Out: flow.NewBuffer(n.Right.Output())},
	}
	s.right.optional = true
	return s
}

func (s *search) Open() error {
	if err := s.right.refresh(); err != nil {
		return err
	}
	keys, err := s.probe.Eval(&s.oneRow)
	if err != nil {
		return err
	}
	table := s.right.table
	var found []int32
	s.ids = table.keys.Find(keys, s.oneRow.Rows, s.ids)
	if s.ids[0] != keyset.Absent {
		found = table.rowsOf(s.ids[0])
	}
	s.replay.Start(table.rows.Columns, found)
	return nil
}

func (s *search) Next() (*types.Batch, error) {
	return s.replay.Next(), s.right.memory.Run.Tick(0)
}

func (s *search) Close() {}
