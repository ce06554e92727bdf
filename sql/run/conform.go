package run

import (
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// cachedGuard is a type's guard, with what it was bound under.
type cachedGuard struct {
	guard   *plan.Guard
	memo    catalog.Memo
	meaning meaning
}

// maxCachedGuards bounds a runner's guards. They are cheap enough to forget all at once.
const maxCachedGuards = 256

// Conform checks a value, which may be NULL, against the domains in its type. It is for values that no cast
// has made, such as those that were merely parsed.
func (f *Frame) Conform(t *types.Type, value types.Value) error {
	checker, err := f.Checker(t)
	if checker == nil {
		return err
	}
	return checker.CheckValue(value)
}

// Checker is Conform for many values of one statement. It is nil if the type asks nothing of them.
func (f *Frame) Checker(t *types.Type) (*eval.Checker, error) {
	if !t.Constrained() {
		return nil, nil
	}
	guard, err := f.guardOf(t)
	if guard == nil {
		return nil, err
	}
	return eval.NewChecker(f, guard), nil
}

func (f *Frame) guardOf(t *types.Type) (*plan.Guard, error) {
	r := f.runner
	if c := r.guards[t]; c != nil && c.meaning == f.meaning() && f.Draft().Holds(&c.memo) {
		return c.guard, nil
	}
	c := &cachedGuard{meaning: f.meaning()}
	var err error
	c.memo, err = f.Draft().Remember(func() (err error) {
		c.guard, err = bind.Guard(f, t)
		return err
	})
	if err != nil {
		return nil, err
	}
	if r.guards == nil || len(r.guards) == maxCachedGuards {
		r.guards = map[*types.Type]*cachedGuard{}
	}
	r.guards[t] = c
	return c.guard, nil
}
