package write

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// Replace makes a table hold exactly the given rows by writing only the difference, and counts them. The caller has
// locked the table against other writers, and closes rows.
func Replace(env Env, table *catalog.Relation, rows plan.Batches) (count int64, err error) {
	replica, err := NewReplica(env, table, nil)
	if err != nil {
		return 0, err
	}
	progress := longwork.On(table, longwork.Refresh)
	defer env.Track(progress)()
	add, end := replica.w.Insert, func() error { return nil }
	if !isEmpty(env, table) {
		all := make([]int, len(table.Columns))
		for i := range all {
			all[i] = i
		}
		difference := replica.NewDifference(all)
		add, end = difference.Add, difference.Write
	}
	err = plan.EachBatch(rows, func(batch *types.Batch) error {
		count = progress.Rows.Add(int64(len(batch.Rows)))
		return add(batch)
	})
	if err == nil {
		err = end()
	}
	if err != nil {
		return 0, Error(err)
	}
	return count, replica.w.Finish()
}

// isEmpty is false if the table cannot be read.
func isEmpty(env Env, table *catalog.Relation) bool {
	rows := env.Txn().Latest().Scan(table.Space(), kv.Span{}, kv.Forward)
	defer rows.Close()
	return !rows.Next() && rows.Err() == nil
}
