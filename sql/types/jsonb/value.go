// Package jsonb is parsed JSON with PostgreSQL's key order and exact numbers.
package jsonb

// Value is an immutable JSON document.
type Value struct{}
