package server

import (
	"bufio"
	"net"
	"net/http"
	"sync"
)

// webListener serves HTTP and, given a certificate, HTTPS on one port, so that a health check needs
// no certificate while passwords can still travel encrypted.
type webListener struct {
	net.Listener
	certificate *certificate
}

func (l webListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil || l.certificate == nil {
		return socket, err
	}
	web := &webSocket{Conn: socket}
	// The choice waits for the first read, as a silent client must not hold up Accept.
	web.stream = sync.OnceValue(func() net.Conn {
		const tlsHandshake = 0x16
		buffered := bufferedSocket{socket, bufio.NewReader(socket)}
		if first, err := buffered.reader.Peek(1); err != nil || first[0] != tlsHandshake {
			return buffered
		}
		secured, _ := l.certificate.secure(buffered, "http/1.1")
		return secured
	})
	return web, nil
}

// webSocket is plain or encrypted, by its client's first byte.
type webSocket struct {
	net.Conn
	stream func() net.Conn
}

func (s *webSocket) Read(p []byte) (int, error)  { return s.stream().Read(p) }
func (s *webSocket) Write(p []byte) (int, error) { return s.stream().Write(p) }

type bufferedSocket struct {
	net.Conn
	reader *bufio.Reader
}

func (s bufferedSocket) Read(p []byte) (int, error) { return s.reader.Read(p) }

// webSocketKey finds a request's socket in its context.
type webSocketKey struct{}

func cameByTLS(r *http.Request) bool {
	socket, mayBeEncrypted := r.Context().Value(webSocketKey{}).(*webSocket)
	if !mayBeEncrypted {
		return false
	}
	_, plain := socket.stream().(bufferedSocket)
	return !plain
}
