// Package applications holds the interop tests that run real programs, unchanged and from their own packages.
//
// Each has a small application in testdata, which prints what it sees. That output is kept beside it, as
// PostgreSQL gave it, and both servers must give it again. -rewrite takes it anew from PostgreSQL.
package applications
