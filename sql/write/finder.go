package write

import (
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/partitioning"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// finder tells in which leaf of a partitioned table, which the caller has locked, each row belongs. It locks the
// partitioned tables in between, so that its answers hold, and no leaves.
type finder struct {
	env   Env
	rules *plan.Rules
	mode  lock.Mode
	// holder and between are as of catalog.
	catalog *catalog.Catalog
	holder  *eval.Expr
	between []catalog.OID
	// locked says that the present statement has the locks.
	locked bool
}

// find gives the OIDs of [partitioning.Holder] for a batch of the table's rows.
func (f *finder) find(batch *types.Batch) ([]int64, error) {
	for i := 0; !f.locked && i < len(f.between); i++ {
		if err := f.env.LockTable(f.between[i], f.mode); err != nil {
			return nil, err
		}
	}
	f.locked = true
	if f.env.Catalog() != f.catalog {
		if err := f.compile(); err != nil {
			return nil, err
		}
	}
	holders, err := f.holder.Eval(batch)
	if err != nil {
		return nil, err
	}
	return types.Data[int64](holders), nil
}

func (f *finder) compile() error {
	f.between = nil
	if err := f.lockBeneath(f.rules.Table); err != nil {
		return err
	}
	holder, err := partitioning.Holder(f.env, f.rules.Table, f.rules.Row)
	if err == nil {
		f.catalog, f.holder = f.env.Catalog(), eval.NewIndexScope(f.env).Compile(holder, f.rules.Row)
	}
	return err
}

func (f *finder) lockBeneath(table *catalog.Relation) error {
	for _, part := range f.env.Catalog().Partitions(table) {
		if !part.IsPartitioned() {
			continue
		}
		f.between = append(f.between, part.ID)
		if err := f.env.LockTable(part.ID, f.mode); err != nil {
			return err
		}
		if err := f.lockBeneath(part); err != nil {
			return err
		}
	}
	return nil
}

// errNoPartition is for row i of a batch, which has come as far as a partitioned table.
func (f *finder) errNoPartition(table *catalog.Relation, batch *types.Batch, i int32) error {
	refusal := pgerr.New(pgerr.CheckViolation, `no partition of relation "%s" found for row`, table.Name)
	rules, err := f.env.Rules(table)
	if err != nil {
		return err
	}
	key, err := eval.NewIndexScope(f.env).CompileList(partitioning.KeyOver(rules, f.rules.Row), f.rules.Row).
		Eval(&types.Batch{Columns: batch.Columns, Rows: types.Selection{i}})
	if err == nil && mayReadKey(f.env, f.rules.Table, table, table.Partitioning().Keys) {
		names := strings.Join(keyNames(table, table.Partitioning().Keys), ", ")
		refusal.Detail = "Partition key of the failing row contains (" + names + ") = " +
			describeRow(f.env, key, int(i)) + "."
	}
	return about(refusal, f.env, table)
}
