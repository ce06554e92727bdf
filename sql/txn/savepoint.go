package txn

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
)

const maxSavepoints = 1 << 20

type savepoint struct {
	name     string
	storage  storage.Savepoint
	readOnly bool
	// marks has one for each participant.
	marks []int
}

// Savepoint is SAVEPOINT.
func (t *Transaction) Savepoint(name string) error {
	if !t.block {
		return ErrNeedsBlock("SAVEPOINT")
	}
	if len(t.savepoints) >= maxSavepoints {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a transaction can have at most %d savepoints", maxSavepoints)
	}
	marks := make([]int, len(t.participants))
	for i, p := range t.participants {
		marks[i] = p.Mark()
	}
	t.savepoints = append(t.savepoints, savepoint{name, t.storage.Savepoint(), t.modes.ReadOnly, marks})
	return nil
}

// Release is RELEASE SAVEPOINT.
func (t *Transaction) Release(name string) error {
	index, err := t.findSavepoint("RELEASE SAVEPOINT", name)
	if err == nil {
		t.savepoints = t.savepoints[:index]
	}
	return err
}

// RollbackTo is ROLLBACK TO SAVEPOINT.
func (t *Transaction) RollbackTo(name string) error {
	index, err := t.findSavepoint("ROLLBACK TO SAVEPOINT", name)
	if err == nil {
		t.rollbackTo(index)
	}
	return err
}

func (t *Transaction) rollbackTo(index int) {
	point := t.savepoints[index]
	for i, p := range t.participants {
		p.RollbackTo(point.marks[i])
	}
	t.storage.RollbackTo(point.storage)
	t.savepoints, t.modes.ReadOnly, t.failed = t.savepoints[:index+1], point.readOnly, false
}

func (t *Transaction) findSavepoint(command, name string) (int, error) {
	if !t.block {
		return 0, ErrNeedsBlock(command)
	}
	for i, point := range slices.Backward(t.savepoints) {
		if point.name == name {
			return i, nil
		}
	}
	return 0, pgerr.New(pgerr.InvalidSavepointSpecification, `savepoint "%s" does not exist`, name)
}
