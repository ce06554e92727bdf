package server

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"github.com/rs/zerolog"
	"github.com/xdg-go/scram"
)

// certificate is a pair of PEM files that may be replaced while the server runs.
type certificate struct {
	chainFile, keyFile string
	log                zerolog.Logger

	mu sync.Mutex
	// chain and key are what the files last held, and good is the last pair that they made.
	chain, key []byte
	good       tls.Certificate
}

func (s *Server) loadCertificate() error {
	switch config := &s.config; {
	case config.TLSCert == "" && config.TLSKey == "" && !config.RequireTLS:
		return nil
	case config.TLSCert == "" || config.TLSKey == "":
		return errors.New("TLS needs both --tls-cert and --tls-key")
	}
	s.certificate = &certificate{chainFile: s.config.TLSCert, keyFile: s.config.TLSKey, log: s.config.Log}
	if err := s.certificate.reload(); err != nil {
		return fmt.Errorf("--tls-cert and --tls-key must name a certificate and its key, in PEM: %w", err)
	}
	return nil
}

// reload goes by the files' content, as a renewal may keep their size and time.
func (c *certificate) reload() error {
	chain, chainErr := os.ReadFile(c.chainFile)
	key, keyErr := os.ReadFile(c.keyFile)
	if c.good.PrivateKey != nil && bytes.Equal(chain, c.chain) && bytes.Equal(key, c.key) {
		return nil
	}
	c.chain, c.key = chain, key
	if chainErr != nil {
		return chainErr
	}
	if keyErr != nil {
		return keyErr
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err == nil {
		c.good = pair
	}
	return err
}

// current keeps to the last good pair while the files make none, as between the two writes of a renewal.
func (c *certificate) current() tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.reload(); err != nil {
		c.log.Warn().Err(err).
			Msg("the certificate's files have changed and cannot be used: keeping the old certificate")
	}
	return c.good
}

// secure wraps a socket, whose first read or write then shakes hands. The binding is zero for the
// kinds of certificate that have none.
func (c *certificate) secure(socket net.Conn, protocol string) (*tls.Conn, scram.ChannelBinding) {
	pair := c.current()
	// The library is written for clients, to whom this certificate is the peer's.
	var binding scram.ChannelBinding
	if pair.Leaf != nil {
		binding, _ = scram.NewTLSServerEndpointBinding(&tls.ConnectionState{
			PeerCertificates: []*x509.Certificate{pair.Leaf},
		})
	}
	return tls.Server(socket, &tls.Config{
		Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, NextProtos: []string{protocol},
		SessionTicketsDisabled: true,
	}), binding
}
