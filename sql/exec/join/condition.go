package join

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// pairCondition tests proposed pairs, and copies only the columns that it needs for that.
type pairCondition struct {
	condition           *eval.Expr
	fromLeft, fromRight []int
	pairs               *flow.Buffer
	batch               types.Batch
}

func newPairCondition(b flow.Builder, on plan.Expr, left, right []*plan.Column) *pairCondition {
	if on == nil {
		return nil
	}
	uses := plan.Uses(on)
	var columns []*plan.Column
	used := func(side []*plan.Column) (positions []int) {
		for i, column := range side {
			if uses[column] {
				positions, columns = append(positions, i), append(columns, column)
			}
		}
		return positions
	}
	c := &pairCondition{fromLeft: used(left), fromRight: used(right)}
	c.condition, c.pairs = b.Scope.Compile(on, columns), flow.NewBuffer(columns)
	return c
}

// filter picks among the pairs. A nil condition passes them all.
func (c *pairCondition) filter(left, right []*types.Vector, lefts, rights []int32) (types.Selection, error) {
	if c == nil {
		return types.All(len(lefts)), nil
	}
	c.pairs.Reset()
	for i, position := range c.fromLeft {
		c.pairs.Columns[i].Gather(left[position], lefts)
	}
	for i, position := range c.fromRight {
		c.pairs.Columns[len(c.fromLeft)+i].Gather(right[position], rights)
	}
	c.batch = types.Batch{Columns: c.pairs.Columns, Rows: c.batch.Rows[:0]}
	for i, right := range rights {
		if right != flow.NoRow {
			c.batch.Rows = append(c.batch.Rows, int32(i))
		}
	}
	return c.condition.Filter(&c.batch)
}
