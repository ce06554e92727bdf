package wire

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// ALPN is the name that PostgreSQL's protocol has in a TLS handshake.
const ALPN = "postgresql"

// tlsHandshake is the first byte of TLS. As the first of a startup message it would claim over 300 MB.
const tlsHandshake = 0x16

// Encryption wraps a socket in TLS.
type Encryption func(net.Conn) *tls.Conn

// startTLS answers a client's request for TLS.
func (c *Conn) startTLS(encrypt Encryption) error {
	// What has come ahead of the handshake could be a third party's, and would pass for encrypted.
	if c.read < len(c.in) {
		return violation("received unencrypted data after SSL request")
	}
	c.out = append(c.out, 'S')
	err := c.Flush()
	c.socket = encrypt(c.socket)
	return err
}

// acceptDirectTLS shakes hands with a client that opens with TLS unasked, as under sslnegotiation=direct.
func (c *Conn) acceptDirectTLS(encrypt Encryption) (encrypted bool, err error) {
	first, err := c.peek(1)
	if err != nil || first[0] != tlsHandshake {
		return false, err
	}
	if encrypt == nil {
		return false, errors.New("a client opened with TLS, and the server has no certificate")
	}
	secured := encrypt(rewoundSocket{c.socket, io.MultiReader(bytes.NewReader(c.in[c.read:]), c.socket)})
	c.socket, c.in, c.read = secured, nil, 0
	if err := secured.Handshake(); err != nil {
		return false, err
	}
	// Without ALPN, a client of another protocol could have been led here.
	if secured.ConnectionState().NegotiatedProtocol != ALPN {
		return false, violation("received direct SSL connection request without ALPN protocol negotiation extension")
	}
	return true, nil
}

// rewoundSocket gives again what has been read of a socket.
type rewoundSocket struct {
	net.Conn
	reader io.Reader
}

func (s rewoundSocket) Read(p []byte) (int, error) { return s.reader.Read(p) }
