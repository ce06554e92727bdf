package jdbc

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// security says what a URL's connections get.
func security(text string) (string, error) {
	u, err := Parse(text)
	if err != nil {
		return "", err
	}
	if u.Driver == "postgresql" {
		config, err := u.Postgres()
		if err != nil {
			return "", err
		}
		return describe(config.TLSConfig, len(config.Fallbacks) > 0), nil
	}
	config, err := u.MySQL()
	if err != nil {
		return "", err
	}
	return describe(config.TLS, config.AllowFallbackToPlaintext), nil
}

func describe(config *tls.Config, optional bool) string {
	switch {
	case optional:
		return "optional"
	case config == nil:
		return "none"
	case !config.InsecureSkipVerify:
		return "host checked"
	case config.VerifyConnection != nil || config.VerifyPeerCertificate != nil:
		return "chain checked"
	}
	return "encrypted"
}

// writeRoot saves the certificate of a test server, which it also returns.
func writeRoot(t *testing.T) (string, *httptest.Server) {
	server := httptest.NewTLSServer(nil)
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "root certificate.pem")
	block := &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}
	if err := os.WriteFile(path, pem.EncodeToMemory(block), 0o600); err != nil {
		t.Fatal(err)
	}
	return path, server
}

func TestTLSSettings(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PGSSLROOTCERT", "")
	root, _ := writeRoot(t)
	const pg, my, maria = "jdbc:postgresql://h/d?", "jdbc:mysql://h/d?", "jdbc:mariadb://h/d?"
	for want, urls := range map[string][]string{
		"none": {
			pg + "sslmode=disable&ssl=true", my + "useSSL=False", my + "sslMode=DISABLED", maria + "sslMode=disable",
		},
		"optional": {
			pg, pg + "ssl=false", my + "serverTimezone=UTC&allowPublicKeyRetrieval=true", my + "sslMode=Preferred",
		},
		"encrypted": {
			pg + "sslmode=REQUIRE", pg + "sslMode=require",
			pg + "ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory",
			my + "useSSL=True", my + "useSsl=true", my + "requireSSL=yes", my + "sslmode=required&useSSL=false",
			my + "password=a#b%&useSSL=true&enabledTLSProtocols=TLSv1.2", maria + "sslMode=trust",
			maria + "useSsl=true&trustServerCertificate=true",
		},
		"chain checked": {pg + "sslmode=verify-ca&sslrootcert=" + root, my + "sslMode=VERIFY_CA&serverSslCert=" + root},
		"host checked": {
			pg + "ssl", pg + "ssl=TRUE", pg + "ssl=", my + "sslMode=VERIFY_IDENTITY", my + "sslMode=VERIFY_CA",
			my + "useSSL=true&verifyServerCertificate=TRUE", maria + "useSsl=true", maria + "sslMode=verify-full",
		},
	} {
		for _, url := range urls {
			if got, err := security(url); got != want {
				t.Errorf("%s: %s (%v), want %s", url, got, err, want)
			}
		}
	}
	for url, phrase := range map[string]string{
		my + "sslMode=REQUIRE": "sslMode", my + "useSSL=ture": "true or false", my + "ssl=true": "not understood",
		my + "sslMode=": "one of", my + "trustCertificateKeyStoreUrl=file:x": "not understood",
		my + "tlsVersions=TLSv1":            "TLSv1.2",
		my + "useSSL=false&requireSSL=true": "requireSSL", my + "useSSL=true&useSsl=false": "twice",
		my + "a=b;useSSL=true": `"&"`, my + "a=b?useSSL=true": `"&"`, "jdbc:mysql://h/d;useSSL=true": `"?"`,
		pg + "sslmode=required": "one of", pg + "useSSL=true": "not understood",
		pg + "sslmode=verify-ca": "root certificate",
		pg + "sslfactory=x.Y":    "sslfactory", pg + "gssEncMode=require": "gssEncMode",
		pg + "sslpassword=hush&sslrootcert=/nowhere&sslmode=verify-full": "/nowhere",
	} {
		got, err := security(url + "&password=hush")
		if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %s (%v), want an error with %s", url, got, err, phrase)
		}
	}
}

func TestVerifyCAChecksTheChainAlone(t *testing.T) {
	root, server := writeRoot(t)
	u, err := Parse("jdbc:mysql://another.name/d?sslMode=VERIFY_CA&serverSslCert=" + root)
	if err != nil {
		t.Fatal(err)
	}
	config, err := u.MySQL()
	if err != nil {
		t.Fatal(err)
	}
	shakeHands := func() error {
		conn, err := tls.Dial("tcp", server.Listener.Addr().String(), config.TLS)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	if err := shakeHands(); err != nil {
		t.Errorf("with its root: %v", err)
	}
	config.TLS.RootCAs = x509.NewCertPool()
	if shakeHands() == nil {
		t.Error("a certificate passed without its root")
	}
}
