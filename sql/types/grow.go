package types

// Grow is slices.Grow that at least doubles. A slice that reaches millions of items a batch at a time
// is then copied once over, where append's steps of a quarter would copy it five times.
func Grow[T any](items []T, more int) []T {
	if len(items)+more <= cap(items) {
		return items
	}
	return append(make([]T, 0, max(2*len(items), len(items)+more)), items...)
}
