package sink

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/freshetdb/freshet/internal/outbound"
)

// dial connects under the outbound policy. Certificate files are read anew for each connection.
func (e Endpoint) dial(ctx context.Context, dialer outbound.Dialer, address string, secure bool) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, e.ConnectTimeout)
	defer cancel()
	if !secure {
		return dialer.DialContext(ctx, "tcp", address)
	}
	config, err := e.Credential.tlsConfig(address)
	if err != nil {
		return nil, err
	}
	plain, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(plain, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, err
	}
	return conn, nil
}

func (c Credential) tlsConfig(address string) (*tls.Config, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if path := c.Properties[keyCA]; path != "" {
		authorities, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", keyCA, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New(keyCA + " holds no PEM certificate")
		}
	}
	if path := c.Properties[keyCertificate]; path != "" {
		pair, err := tls.LoadX509KeyPair(path, c.Properties[keyPrivateKey])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", keyCertificate, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
