package server

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestOnlyLoopbackIsOpenWithoutAPassword(t *testing.T) {
	for address, local := range map[string]bool{
		"127.0.0.1:5432": true, "[::1]:5432": true, ":5432": false, "0.0.0.0:5432": false, "[::]:5432": false,
		"192.0.2.1:5432": false,
	} {
		if _, err := resolveListen("--listen", address, true); err != nil {
			t.Errorf("%s with a password: %v", address, err)
		}
		if _, err := resolveListen("--listen", address, false); (err == nil) != local ||
			!local && !strings.Contains(err.Error(), "FRESHET_PASSWORD") {
			t.Errorf("%s without one: %v", address, err)
		}
	}
	cat := startServer(t, Flags{}).engine.Catalog()
	if !trusted(cat, "postgres", at("127.0.0.1:9")) || !trusted(cat, "postgres", at("[::ffff:127.0.0.1]:9")) ||
		trusted(cat, "postgres", at("192.0.2.1:9")) {
		t.Error("trust must go by the client's address")
	}
}

func TestPasswordsComeIntoForce(t *testing.T) {
	s := startServer(t, Flags{})
	admin := connect(t, s, "CREATE ROLE bare LOGIN", "CREATE ROLE keyed LOGIN PASSWORD 'pässwörd'")
	_, err := dial(t, s, as("bare", ""))
	must(t, err)
	_, err = dial(t, s, as("keyed", "guess"))
	mustFail(t, err, "28P01")
	_, err = dial(t, s, as("keyed", "pässwörd"))
	must(t, err)

	must(t, runSQL(t, admin, "ALTER ROLE postgres PASSWORD 'root'"))
	for _, user := range []string{"bare", "postgres"} {
		_, err = dial(t, s, as(user, ""))
		mustFail(t, err, "28P01")
	}
}

func TestFailedLoginsLookAlike(t *testing.T) {
	s := startConfigured(t, Config{Password: "root"})
	connect(t, s, "CREATE ROLE bare LOGIN", "CREATE ROLE keyed LOGIN PASSWORD 'other'",
		"CREATE ROLE a_group PASSWORD 'other'",
		"CREATE ROLE expired LOGIN PASSWORD 'guess' VALID UNTIL '2001-01-01'",
		"CREATE ROLE lasting LOGIN PASSWORD 'guess' VALID UNTIL 'infinity'")
	for _, user := range []string{"postgres", "bare", "keyed", "a_group", "expired", "nobody"} {
		_, err := dial(t, s, as(user, "guess")+"&dbname=absent")
		mustFail(t, err, "28P01", `password authentication failed for user "`+user+`"`)
	}
	_, err := dial(t, s, as("a_group", "other"))
	mustFail(t, err, "28000")
	_, err = dial(t, s, as("lasting", "guess"))
	must(t, err)

	real, decoy := s.verifierOf("keyed", s.engine.Catalog().RoleNamed("keyed")), s.verifierOf("nobody", nil)
	if decoy.KeyFactors != s.verifierOf("nobody", nil).KeyFactors || decoy.Salt == s.verifierOf("other", nil).Salt ||
		decoy.Iters != real.Iters || len(decoy.Salt) != len(real.Salt) {
		t.Error("the challenge tells that a role does not exist")
	}
}

func TestThePasswordIsSetAtEveryStart(t *testing.T) {
	fs, file := vfs.NewMem(), filepath.Join(t.TempDir(), "password")
	must(t, os.WriteFile(file, []byte("it's \\ second\n"), 0o600))
	for _, start := range []struct {
		config       Config
		right, wrong string
	}{
		{Config{Password: "first"}, "first", ""},
		{Config{}, "first", ""},
		{Config{Flags: Flags{PasswordFile: file}}, `it's \ second`, "first"},
	} {
		start.config.FS = fs
		s := startConfigured(t, start.config)
		_, err := dial(t, s, as("postgres", start.wrong))
		mustFail(t, err, "28P01")
		_, err = dial(t, s, as("postgres", start.right))
		must(t, err)
		must(t, s.Close())
	}
	if _, err := Start(Config{Flags: Flags{PasswordFile: file}, Password: "both"}); err == nil ||
		!strings.Contains(err.Error(), "keep one") {
		t.Error(err)
	}
}

func at(address string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)) }
