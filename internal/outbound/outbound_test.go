package outbound

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/sql/pgerr"
)

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		deny, address string
		denied        bool
	}{
		{DefaultDeny, "169.254.1.1", true},
		{DefaultDeny, "::ffff:169.254.1.1", true},
		{DefaultDeny, "fe80::1%eth0", true},
		{DefaultDeny, "fd00:ec2::254", true},
		{DefaultDeny, "fd00:ec2:ffff::23", true},
		{DefaultDeny, "fd20:ce::254", true},
		{DefaultDeny, "168.63.129.16", true},
		{DefaultDeny, "100.100.100.200", true},
		{DefaultDeny, "fd00:ec3::254", false},
		{DefaultDeny, "127.0.0.1", false},
		{"127.0.0.0/8", "0.0.0.0", true},
		{"::1", "::", true},
		{"::ffff:127.0.0.0/104", "127.0.0.2", true},
		{" 127.0.0.2 , ", "127.0.0.1", false},
		{"", "127.0.0.1", false},
	} {
		dialer, err := NewDialer(c.deny)
		if err != nil {
			t.Fatal(err)
		}
		if err := dialer.Check(netip.MustParseAddr(c.address)); (err != nil) != c.denied {
			t.Errorf("%s against %q: %v", c.address, c.deny, err)
		}
	}
	if _, err := NewDialer("localhost"); err == nil {
		t.Error("a host name was taken for a range")
	}
}

func TestDialChecksTheResolvedAddress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())

	conn, err := Dialer{}.DialContext(t.Context(), "tcp", "localhost:"+port)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()

	strict, _ := NewDialer("127.0.0.0/8,::1/128")
	if _, err := strict.DialContext(t.Context(), "tcp", "localhost:"+port); err == nil ||
		!strings.Contains(err.Error(), "--deny-outbound") {
		t.Errorf("got %v, want a refusal that names the flag", err)
	}
}

func TestAuthorize(t *testing.T) {
	for secret, open := range map[string]bool{
		"plain": true, "env:FRESHET_SECRET_A": true, "env:HOME": false, "env:": false, "file:/a": false,
	} {
		if err := Authorize(secret, false); pgerr.Is(err, pgerr.InsufficientPrivilege) == open {
			t.Errorf("%s: %v", secret, err)
		}
		if err := Authorize(secret, true); err != nil {
			t.Errorf("%s as a superuser: %v", secret, err)
		}
	}
}

func TestResolve(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(path, []byte("from file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("FULL", "from env")
	t.Setenv("EMPTY", "")
	for secret, want := range map[string]string{
		"plain": "plain", "": "", "env:FULL": "from env", "file:" + path: "from file",
	} {
		if got, err := Resolve(secret); got != want || err != nil {
			t.Errorf("%s: got %q, %v", secret, got, err)
		}
	}
	for secret, named := range map[string]string{"env:EMPTY": "EMPTY", "file:" + path + "x": path} {
		if _, err := Resolve(secret); err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("%s: got %v", secret, err)
		}
	}
}
