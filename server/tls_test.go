package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// issue writes a new certificate for 127.0.0.1 to the files that the flags name.
func issue(t *testing.T, flags Flags) *x509.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	must(t, os.WriteFile(flags.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	must(t, os.WriteFile(flags.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	certificate, err := x509.ParseCertificate(signed)
	must(t, err)
	return certificate
}

func startWithTLS(t *testing.T, required bool) (*Server, *x509.Certificate) {
	dir := t.TempDir()
	flags := Flags{
		Addresses: withHTTP, TLSCert: filepath.Join(dir, "cert"), TLSKey: filepath.Join(dir, "key"),
		RequireTLS: required,
	}
	certificate := issue(t, flags)
	return startConfigured(t, Config{Flags: flags, Password: "root"}), certificate
}

func TestTLSIsOfferedOrRequired(t *testing.T) {
	for _, required := range []bool{false, true} {
		s, _ := startWithTLS(t, required)
		for _, binding := range []string{"require", "disable"} {
			conn, err := dial(t, s,
				as("postgres", "root")+"&sslmode=verify-full&sslrootcert="+s.config.TLSCert+"&channel_binding="+binding)
			must(t, err)
			if got := value(t, conn, "current_setting('ssl')"); got != "on" {
				t.Errorf("ssl is %s", got)
			}
			if got := value(t, conn, "(SELECT version FROM pg_stat_ssl WHERE ssl AND pid = pg_backend_pid())"); got != "TLSv1.3" {
				t.Errorf("the version is %s", got)
			}
		}
		if _, err := dial(t, s, as("postgres", "root")+"&sslmode=disable"); required {
			mustFail(t, err, "28000", "--require-tls")
		} else {
			must(t, err)
		}
	}
}

func TestDirectTLS(t *testing.T) {
	login := as("postgres", "root") + "&sslmode=require&sslnegotiation=direct"
	s, certificate := startWithTLS(t, true)
	_, err := dial(t, s, login+"&channel_binding=require")
	must(t, err)

	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	for _, protocols := range [][]string{nil, {"http/1.1"}} {
		dialer := tls.Dialer{Config: &tls.Config{RootCAs: roots, NextProtos: protocols}}
		socket, err := dialer.DialContext(t.Context(), "tcp", s.Addr())
		if err != nil {
			continue // the handshake itself refuses another protocol
		}
		if reply, _ := io.ReadAll(socket); !strings.Contains(string(reply), "without ALPN") {
			t.Errorf("a client that offers %q got %q", protocols, reply)
		}
		_ = socket.Close()
	}
	if _, err := dial(t, startServer(t, Flags{}), login); err == nil {
		t.Error("a server without a certificate took TLS")
	}
}

func TestOldTLSIsRefused(t *testing.T) {
	s, _ := startWithTLS(t, true)
	for version, accepted := range map[uint16]bool{tls.VersionTLS11: false, tls.VersionTLS12: true} {
		config, err := pgx.ParseConfig("postgres://" + s.Addr() + as("postgres", "root") + "&sslmode=require")
		must(t, err)
		config.TLSConfig.MinVersion, config.TLSConfig.MaxVersion = version, version
		if _, err := pgx.ConnectConfig(t.Context(), config); (err == nil) != accepted {
			t.Errorf("%s: %v", tls.VersionName(version), err)
		}
	}
}

func TestCertificatesAreReread(t *testing.T) {
	s, first := startWithTLS(t, true)
	expect := func(want *x509.Certificate) {
		t.Helper()
		if got := connect(t, s).PgConn().Conn().(*tls.Conn).ConnectionState().PeerCertificates[0]; !got.Equal(want) {
			t.Error("the server has shown another certificate")
		}
	}
	must(t, os.WriteFile(s.config.TLSKey, []byte("half written"), 0o600))
	expect(first)
	expect(issue(t, s.config.Flags))
}

func TestTheHTTPPortTakesTLSToo(t *testing.T) {
	s, certificate := startWithTLS(t, true)
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	for url, want := range map[string]int{
		"http://" + s.HTTPAddr() + "/healthz":                200,
		"http://postgres:root@" + s.HTTPAddr() + "/metrics":  403,
		"https://" + s.HTTPAddr() + "/metrics":               401,
		"https://postgres:root@" + s.HTTPAddr() + "/metrics": 200,
	} {
		if status, _ := fetch(t, transport, url, ""); status != want {
			t.Errorf("%s: %d", url, status)
		}
	}
}
