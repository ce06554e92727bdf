package txn

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
)

const maxSavepoints = 1 << 20

type savepoint struct {
	name string
	Checkpoint
}

// Checkpoint is a point to return to that has no name, as a routine's block with handlers has. It needs no release.
type Checkpoint struct {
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
	t.savepoints = append(t.savepoints, savepoint{name, t.Checkpoint()})
	return nil
}

// Checkpoint gives the present point.
func (t *Transaction) Checkpoint() Checkpoint {
	marks := make([]int, len(t.participants))
	for i, p := range t.participants {
		marks[i] = p.Mark()
	}
	return Checkpoint{t.storage.Savepoint(), t.modes.ReadOnly, marks}
}

// Release is RELEASE SAVEPOINT.
func (t *Transaction) Release(name string) error {
	index, err := t.findSavepoint("RELEASE SAVEPOINT", name)
	if err == nil {
		t.modes.ReadOnly, t.savepoints = t.savepoints[index].readOnly, t.savepoints[:index]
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
	t.Undo(t.savepoints[index].Checkpoint)
	t.savepoints, t.failed = t.savepoints[:index+1], false
}

// Undo takes back all that came after a point, since which no savepoint is left.
func (t *Transaction) Undo(point Checkpoint) {
	for i, p := range t.participants {
		p.RollbackTo(point.marks[i])
	}
	t.storage.RollbackTo(point.storage)
	t.modes.ReadOnly = point.readOnly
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
