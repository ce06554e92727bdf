//go:build race

package sqltest

// slowdown is how much longer work takes in this build than in an ordinary one.
const slowdown = 10
