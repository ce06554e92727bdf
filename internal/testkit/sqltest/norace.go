//go:build !race

package sqltest

const slowdown = 1
