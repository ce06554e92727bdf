package dump_test

import (
	"os"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// roundTrip runs a file, restarts the server, and loads its dump into another, which must dump the same.
func roundTrip(t *testing.T, file string) (original, loaded *sqltest.Conn) {
	t.Helper()
	fixture, err := os.ReadFile(file)
	sqltest.Must(t, err)
	source, target := testserver.Start(t), testserver.Start(t)
	load(t, source.Connect(), string(fixture))
	original = source.Restart()
	script := scriptOf(t, source)
	load(t, target.Connect(), script)
	expectSameLines(t, script, scriptOf(t, target))
	return original, target.Connect()
}
