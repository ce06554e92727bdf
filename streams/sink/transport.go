package sink

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/idna"

	"github.com/freshetdb/freshet/internal/outbound"
)

const (
	// maxResponseBytes bounds the head of an answer, and how much of its body is read in the hope of
	// keeping the connection.
	maxResponseBytes = 64 << 10
	idleTimeout      = 90 * time.Second
)

// route is what a webhook's transport was made for. A change to it takes new connections.
type route struct {
	origin string
	// authoritiesChanged is when the credential's CA file was last written, in nanoseconds.
	authoritiesChanged int64
}

func (e *Endpoint) routeTo(place location) route {
	r := route{origin: place.origin()}
	if path := e.Credential.Properties[keyCA]; path != "" {
		if file, err := os.Stat(path); err == nil { // reading it will report the error
			r.authoritiesChanged = file.ModTime().UnixNano()
		}
	}
	return r
}

// newTransport makes the connections to one origin, through the proxy that the environment names
// for it, if any. The outbound policy applies both to the origin and to its proxy.
func (e *Endpoint) newTransport(to *url.URL, dialer outbound.Dialer) (*http.Transport, error) {
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(to)
	if err != nil {
		return nil, err
	}
	dialer = dialer.WithTimeout(e.ConnectTimeout)
	transport := &http.Transport{
		DialContext:            dialer.DialContext,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxResponseBytes,
		DisableCompression:     true,
	}
	if proxy != nil {
		transport.Proxy = http.ProxyURL(proxy)
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			if err := dialer.CheckHost(ctx, asciiHost(to)); err != nil {
				return nil, err
			}
			return dialer.DialContext(ctx, network, address)
		}
	}
	if to.Scheme == "https" {
		transport.TLSClientConfig, err = e.Credential.tlsConfig()
	}
	return transport, err
}

// asciiHost is the host as net/http names it to a proxy.
func asciiHost(to *url.URL) string {
	if host, err := idna.Lookup.ToASCII(to.Hostname()); err == nil {
		return host
	}
	return to.Hostname()
}
