package jdbc

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/freshetdb/freshet/internal/mysqldb"
)

// The TLS modes, as MySQL's driver spells them.
const (
	disabled       = "disabled"
	preferred      = "preferred"
	required       = "required"
	verifyCA       = "verify_ca"
	verifyIdentity = "verify_identity"
)

// mariaDBModes are its driver's names for them.
var mariaDBModes = map[string]string{
	"disable": disabled, "trust": required, "verify-ca": verifyCA,
	"verify-full": verifyIdentity, "verify_full": verifyIdentity,
}

// MySQL is the config for a jdbc:mysql or jdbc:mariadb URL.
func (u *URL) MySQL() (*mysql.Config, error) {
	s := settings{URL: u, err: u.checkTLSNames("sslMode", "useSSL", "requireSSL", "verifyServerCertificate",
		"trustServerCertificate", "disableSslHostnameVerification", "serverSslCert",
		"tlsVersions", "enabledTLSProtocols", "enabledSslProtocolSuites")}
	mode, version := s.mysqlMode(), s.lowestVersion()
	if s.err != nil {
		return nil, s.err
	}
	config := mysql.NewConfig()
	config.Net = "tcp"
	config.Addr = u.Address
	config.DBName = u.Database
	config.User = u.User
	config.Passwd = u.Password
	config.Logger = &mysql.NopLogger{}
	if mode == disabled {
		return config, nil
	}
	config.AllowFallbackToPlaintext = mode == preferred
	config.TLS = &tls.Config{
		MinVersion: version, ServerName: (&url.URL{Host: u.Address}).Hostname(),
		InsecureSkipVerify: mode == preferred || mode == required,
	}
	if config.TLS.InsecureSkipVerify {
		return config, nil
	}
	return config, u.trustRoots(config.TLS, mode)
}

// mysqlMode lets sslMode overrule the older settings, as both drivers do.
func (s *settings) mysqlMode() string {
	mode := s.choice("sslMode", disabled, preferred, required, verifyCA, verifyIdentity,
		"disable", "trust", "verify-ca", "verify-full", "verify_full")
	use, require, verify := s.truth("useSSL"), s.truth("requireSSL"), s.truth("verifyServerCertificate")
	trust, anyHost := s.truth("trustServerCertificate"), s.truth("disableSslHostnameVerification")
	// MariaDB's driver verifies unless told not to, and MySQL's only when told to.
	_, hasRoots := s.get("serverSslCert")
	verifies := verify == "true" || trust == "false" ||
		use == "true" && (s.Driver == "mariadb" || hasRoots) && trust == "" && verify == ""
	switch {
	case mode != "":
		return cmp.Or(mariaDBModes[mode], mode)
	case use == "false" && require == "true":
		s.refuse("requireSSL", "false if useSSL is")
	case use == "false":
		return disabled
	case verifies && (verify == "true" || anyHost == "true"):
		return verifyCA
	case verifies:
		return verifyIdentity
	case use == "true" || require == "true":
		return required
	}
	return preferred
}

// lowestVersion reads the list of allowed versions. None before TLS 1.2 is ever used.
func (s *settings) lowestVersion() uint16 {
	for _, name := range []string{"tlsVersions", "enabledTLSProtocols", "enabledSslProtocolSuites"} {
		list, given := s.get(name)
		list = strings.ToLower(list)
		switch {
		case !given || strings.Contains(list, "tlsv1.2"):
		case strings.Contains(list, "tlsv1.3"):
			return tls.VersionTLS13
		default:
			s.refuse(name, "a list with TLSv1.2 or TLSv1.3")
		}
	}
	return tls.VersionTLS12
}

// trustRoots applies serverSslCert, a PEM file or its text. Without it the system's roots are trusted, and the host's
// name is checked in either mode, or any publicly signed certificate would pass.
func (u *URL) trustRoots(config *tls.Config, mode string) (err error) {
	source, given := u.get("serverSslCert")
	if !given {
		return nil
	}
	pem := []byte(source)
	if !strings.HasPrefix(source, "-----BEGIN") {
		pem, err = os.ReadFile(source)
	}
	if err == nil {
		err = mysqldb.TrustRoots(config, pem, mode != verifyCA)
	}
	if err != nil {
		return fmt.Errorf("serverSslCert: %w", err)
	}
	return nil
}
