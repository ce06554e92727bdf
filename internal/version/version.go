// Package version names this build of Freshet.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// Release is Freshet's version.
const Release = "0.2.0"

// Build tells apart the builds of one release. It names the tag or commit where Go knew of one:
// in a git checkout, and under `go install`.
func Build() string {
	source := ""
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		source = " from " + info.Main.Version
	}
	return fmt.Sprintf("built%s with %s for %s/%s", source, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
