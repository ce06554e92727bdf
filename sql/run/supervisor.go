package run

import "context"

// Supervisor shows a background worker's transactions to others, who may cancel them.
type Supervisor interface {
	// Enter begins a transaction, and returns the context for it.
	Enter(context.Context) context.Context
	// Leave ends it, and returns its error as the worker should see it.
	Leave(err error) error
	// Dismiss is called when the worker closes.
	Dismiss()
}

// SuperviseBy has each [Runner.Transact] pass through a supervisor.
func (r *Runner) SuperviseBy(supervisor Supervisor) { r.supervisor = supervisor }

type purposeKey struct{}

// WithPurpose says what the transactions under a context are for. Any goroutine may call purpose.
func WithPurpose(ctx context.Context, purpose func() string) context.Context {
	return context.WithValue(ctx, purposeKey{}, purpose)
}

// Purpose is what [WithPurpose] has said, or empty.
func Purpose(ctx context.Context) string {
	if purpose, given := ctx.Value(purposeKey{}).(func() string); given {
		return purpose()
	}
	return ""
}
