// Package geo reads, prints and tests planar geometry.
package geo

// Shape is an immutable geometry.
type Shape struct{}
