// Package lists has the few loops over slices that package slices lacks.
package lists

// Each calls do for each item, and stops at the first error.
func Each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

// Map converts each item, and stops at the first error.
func Map[T, U any](items []T, convert func(T) (U, error)) ([]U, error) {
	var converted []U
	for _, item := range items {
		result, err := convert(item)
		if err != nil {
			return nil, err
		}
		converted = append(converted, result)
	}
	return converted, nil
}

// First is the first item that matches, in place, or nil.
func First[T any](items []T, match func(T) bool) *T {
	for i := range items {
		if match(items[i]) {
			return &items[i]
		}
	}
	return nil
}

// Last is the last of at least one item.
func Last[T any](items []T) T { return items[len(items)-1] }
