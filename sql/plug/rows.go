package plug

import "github.com/freshetdb/freshet/sql/types"

// Program is a compiled tree. It can run many times, but only once at a time.
type Program interface {
	// Open starts a run that reads through the session's transaction.
	Open(params []types.Value) error
	Rows
}

// Rows is a stream of batches.
type Rows interface {
	// Next returns at least one row, or nil at the end.
	Next() (*types.Batch, error)
	// Close may be called early, and more than once.
	Close()
}

// EachBatch shows the rest of some rows to visit, which may be nil. It does not close them.
func EachBatch(rows Rows, visit func(*types.Batch) error) error {
	for {
		batch, err := rows.Next()
		if batch == nil || err != nil {
			return err
		}
		if visit != nil {
			if err := visit(batch); err != nil {
				return err
			}
		}
	}
}

// Run opens a program, shows each batch to visit, which may be nil, and closes it.
func Run(program Program, params []types.Value, visit func(*types.Batch) error) error {
	defer program.Close()
	if err := program.Open(params); err != nil {
		return err
	}
	return EachBatch(program, visit)
}
