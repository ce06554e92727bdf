package command

import (
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// OpenQuery starts a query that sees everything done so far.
func (c Command) OpenQuery(query plan.Node) (plan.Batches, error) {
	program, err := c.Compile(query)
	if err != nil {
		return nil, err
	}
	c.Txn().BeginStatement()
	if err := program.Open(nil); err != nil {
		program.Close()
		return nil, err
	}
	return program, nil
}

// EachBatch shows each batch of a query to consume.
func (c Command) EachBatch(query plan.Node, consume func(*types.Batch) error) error {
	rows, err := c.OpenQuery(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	return plan.EachBatch(rows, consume)
}
