package exec

import (
	"bytes"
	"math"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/sort"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type limit struct {
	input         flow.Operator
	count, offset *eval.Expr
	skip, left    int64
	// wanted is the most rows that the pass reads, without ties.
	wanted int
	out    types.Batch

	// ties is nil without WITH TIES. tying is set while rows that equal last may still come.
	ties      *eval.List
	tying     bool
	last, key []byte
}

func newLimit(b flow.Builder, n *plan.Limit) flow.Operator {
	l := &limit{count: b.Scope.Compile(n.Count, nil), offset: b.Scope.Compile(n.Offset, nil)}
	b.Wanted = &l.wanted
	if n.Ties != nil {
		b.Wanted, l.ties = nil, b.Scope.CompileList(n.Ties, n.Input.Output())
	} else if project, ok := n.Input.(*plan.Project); ok && n.Offset == nil {
		// Rows past the limit must raise no error and have no effect, though they share its batch.
		l.input = b.Build(project.Input)
		return b.Project(l, project)
	}
	l.input = b.Build(n.Input)
	return l
}

func (l *limit) Open() (err error) {
	if l.skip, err = flow.CountOr(l.offset, 0); err != nil {
		return err
	}
	if l.skip < 0 {
		return pgerr.New(pgerr.InvalidRowCountInResultOffsetClause, "OFFSET must not be negative")
	}
	if l.left, err = flow.CountOr(l.count, math.MaxInt64); err != nil {
		return err
	}
	if l.left < 0 {
		return pgerr.New(pgerr.InvalidRowCountInLimitClause, "LIMIT must not be negative")
	}
	l.tying = l.ties != nil && l.left > 0
	if l.left == 0 {
		return nil
	}
	l.wanted = int(l.skip + min(l.left, math.MaxInt64-l.skip))
	return l.input.Open()
}

func (l *limit) Next() (*types.Batch, error) {
	for l.left > 0 || l.tying {
		batch, err := l.input.Next()
		if batch == nil || err != nil {
			return nil, err
		}
		skipped := min(l.skip, int64(len(batch.Rows)))
		rows := batch.Rows[skipped:]
		n := int(min(l.left, int64(len(rows))))
		l.skip, l.left = l.skip-skipped, l.left-int64(n)
		if l.left == 0 && l.tying {
			if n, err = l.withTies(batch, rows, n); err != nil {
				return nil, err
			}
		}
		if n > 0 {
			l.out = types.Batch{Columns: batch.Columns, Rows: rows[:n]}
			return &l.out, nil
		}
	}
	return nil, nil
}

// withTies extends the first n of rows, which reach the limit, by those that tie with the last.
func (l *limit) withTies(batch *types.Batch, rows types.Selection, n int) (int, error) {
	keys, err := l.ties.Eval(batch)
	if err != nil {
		return 0, err
	}
	if n > 0 {
		l.last = sort.AppendKeys(l.last[:0], keys, rows[n-1])
	}
	for ; n < len(rows); n++ {
		l.key = sort.AppendKeys(l.key[:0], keys, rows[n])
		l.tying = bytes.Equal(l.key, l.last)
		if !l.tying {
			break
		}
	}
	return n, nil
}

func (l *limit) Close() { l.input.Close() }
