package server

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"
)

// TestEveryStatementTakesItsRight also runs each statement with the right, which shows that
// nothing else was the cause of the refusal.
func TestEveryStatementTakesItsRight(t *testing.T) {
	table, err := os.ReadFile("testdata/privileges.txt")
	must(t, err)
	var scene []string
	for line := range strings.Lines(string(table)) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if setup, isSetup := strings.CutPrefix(line, "> "); isSetup {
			scene = append(scene, setup)
			continue
		}
		statement, right, _ := strings.Cut(line, " <= ")
		t.Run(statement, func(t *testing.T) {
			tryWithoutAndWith(t, slices.Clone(scene), statement, cmp.Or(right, "ALTER ROLE me SUPERUSER"))
		})
	}
}

func tryWithoutAndWith(t *testing.T, scene []string, statement, right string) {
	s := startServer(t, Flags{})
	admin := connect(t, s, scene...)
	try := func() error {
		me, err := dial(t, s, as("me", ""))
		must(t, err)
		return runSQL(t, me, statement)
	}
	mustFail(t, try(), "42501")
	must(t, runSQL(t, admin, right))
	must(t, try())
}

func TestARevokeReachesWhatIsPrepared(t *testing.T) {
	s := startServer(t, Flags{})
	admin := connect(t, s,
		"CREATE USER me; CREATE ROLE club ROLE me; CREATE TABLE t (n int); GRANT SELECT ON t TO club")
	me, err := dial(t, s, as("me", ""))
	must(t, err)
	for _, sql := range []string{"PREPARE p AS TABLE t", "EXECUTE p", "TABLE t"} {
		must(t, runSQL(t, me, sql))
	}
	must(t, runSQL(t, admin, "REVOKE club FROM me"))
	mustFail(t, runSQL(t, me, "EXECUTE p"), "42501")
	mustFail(t, runSQL(t, me, "TABLE t"), "42501")
	_, err = me.PgConn().CopyFrom(t.Context(), strings.NewReader("1\n"), "COPY t FROM STDIN")
	mustFail(t, err, "42501")
}
