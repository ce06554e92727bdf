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

// dialBroker connects under the outbound policy. Certificate files are read anew for each connection.
func (e *Endpoint) dialBroker(ctx context.Context, dialer outbound.Dialer, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, e.ConnectTimeout)
	defer cancel()
	plain, err := dialer.WithTimeout(e.ConnectTimeout).DialContext(ctx, "tcp", address)
	if err != nil || !e.Credential.usesTLS() {
		return plain, err
	}
	secured, err := e.Credential.handshake(ctx, plain, address)
	if err != nil {
		_ = plain.Close()
		return nil, err
	}
	return secured, nil
}

func (c Credential) handshake(ctx context.Context, plain net.Conn, address string) (net.Conn, error) {
	config, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	config.ServerName, _, _ = net.SplitHostPort(address) // it has been dialled
	conn := tls.Client(plain, config)
	return conn, conn.HandshakeContext(ctx)
}

func (e *Endpoint) errNoConnection() error {
	return fmt.Errorf("no connection within the CONNECTION TIMEOUT of %v", e.ConnectTimeout)
}

func (c Credential) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := c.Properties[keyCA]; path != "" {
		authorities, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", keyCA, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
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
