package tracking

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// comparison runs a view's query over its tables as they stood at each end of a range, and matches
// the two results by their rows' ids.
type comparison struct {
	*clause
	program *run.Program
	shape   shape
	windows map[catalog.OID]*window
	// atEnd says for which end the program is running.
	atEnd bool
}

func (c *clause) viewChanges() (images, error) {
	query, err := c.env.Bind(follow.SelectAll(c.relation.ID))
	if err != nil {
		return nil, err
	}
	v := &comparison{clause: c, shape: shapeOf(query.Root), windows: map[catalog.OID]*window{}}
	if c.mode == plan.AppendOnly && v.shape == summarizing {
		return nil, pgerr.Unsupported(
			"APPEND_ONLY on a view that has more than filters, projections, inner joins and UNION ALL")
	}
	if err := v.compile(query.Root); err != nil {
		return nil, err
	}
	c.results = c.env.Txn().NewComparison()
	for _, v.atEnd = range []bool{false, true} {
		if err := v.collect(); err != nil {
			return nil, err
		}
	}
	return v.differences, nil
}

func (v *comparison) compile(root plan.Node) (err error) {
	committed := v.view.State().(*catalog.Catalog)
	for _, table := range follow.Beneath(v.env.Catalog(), follow.SelectAll(v.relation.ID)) {
		if table.Kind() == catalog.ViewKind {
			continue
		}
		// The table may have been truncated since the statement began, as it was not locked then.
		if then := committed.Relation(table.ID); then != nil && then.Version == table.Version {
			table = then
		}
		if v.windows[table.ID], err = v.window(table); err != nil {
			return err
		}
	}
	root = follow.Replace(root, func(scan *plan.Scan) run.Request {
		if w := v.windows[scan.Table.ID]; w != nil {
			return &pastScan{v, w}
		}
		return nil // a table that only a policy reads counts as it is now
	})
	v.program, err = v.env.Compile(withRowID(root))
	return err
}

// pastScan stands in for a table of the view.
type pastScan struct {
	*comparison
	of *window
}

func (s *pastScan) Open(_ *run.Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	return newImageRows(s.of.table, scan, s.images()), nil
}

// images are those of the table's rows that can make a difference at this end.
func (s *pastScan) images() images {
	w := s.of
	switch {
	case s.shape == rowByRow && s.mode == plan.AppendOnly:
		return only(w.appended, func(image) bool { return s.atEnd })
	case s.shape == rowByRow:
		return only(w.net, func(i image) bool { return i.deleted != s.atEnd })
	case !s.atEnd:
		return w.rowsAt(w.from)
	case s.mode == plan.AppendOnly:
		return chain(w.rowsAt(w.from), w.appended)
	}
	return w.rowsAt(w.to)
}

func only(source images, keep func(image) bool) images {
	return func(yield func(image) bool) error {
		return source(func(i image) bool { return !keep(i) || yield(i) })
	}
}

func chain(first, second images) images {
	return func(yield func(image) bool) error {
		more := true
		err := first(func(i image) bool {
			more = yield(i)
			return more
		})
		if err != nil || !more {
			return err
		}
		return second(yield)
	}
}

// collect files each row of the result under its id. With nothing else to tell them by, that is a digest of the row.
func (v *comparison) collect() error {
	width := len(v.relation.Columns)
	var stored []byte
	return v.program.Run(nil, func(batch *types.Batch) error {
		return lists.Each(batch.Rows, func(i int32) error {
			stored = row.Append(stored[:0], v.relation, batch.Columns[:width], int(i))
			id := batch.Columns[width].Get(int(i)).Text()
			if id == "" {
				id = byContent + digest(stored)
			}
			return v.results.Add(v.atEnd, kv.Record{Key: append([]byte(id), 0), Value: stored})
		})
	})
}

// byContent marks an id that equal rows share. They are matched in turn, and numbered.
const byContent = "#"

func (v *comparison) differences(yield func(image) bool) error {
	last, repeats := "", int64(0)
	return v.results.Each(func(before, after *kv.Record) (bool, error) {
		key := cmp.Or(before, after).Key
		f := &fate{id: string(key[:len(key)-1])}
		if content, isShared := strings.CutPrefix(f.id, byContent); isShared {
			if content != last {
				last, repeats = content, 0
			}
			repeats++
			f.id = digest(strconv.AppendInt([]byte(content), repeats, 10))
		}
		if before != nil {
			f.before = present(before.Value)
		}
		if after != nil {
			f.after = present(after.Value)
		}
		return reportAll([]*fate{f}, yield), context.Cause(v.env.Context())
	})
}
