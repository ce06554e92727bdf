// Package version names this build of Freshet.
package version

// Release is Freshet's version. A release build sets it with the linker's -X flag.
var Release = "0.1.0"
