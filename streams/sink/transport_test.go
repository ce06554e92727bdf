package sink

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/outbound"
)

func senderTo(t *testing.T, endpoint Endpoint, deny string) Sender {
	dialer, err := outbound.NewDialer(deny)
	if err != nil {
		t.Fatal(err)
	}
	endpoint.Medium, endpoint.MaxBytes = Webhook, 100
	sender := NewSender(endpoint, dialer, nil)
	t.Cleanup(sender.Close)
	return sender
}

var patient = Settings{ConnectTimeout: time.Minute, WaitTimeout: time.Minute}

func TestProxies(t *testing.T) {
	// The unspecified address leads to loopback, but unlike 127.0.0.1 it is not exempt from proxies.
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	target := strings.Replace(receiver.Listener.Addr().String(), "127.0.0.1", "0.0.0.0", 1)
	for name, c := range map[string]struct{ scheme, variable, noProxy, deny, asked, failure string }{
		"plain":         {scheme: "http", variable: "HTTP_PROXY", asked: "POST http://" + target + "/path"},
		"tunnel":        {scheme: "https", variable: "HTTPS_PROXY", asked: "CONNECT " + target, failure: "Forbidden"},
		"other scheme":  {scheme: "http", variable: "HTTPS_PROXY", failure: "404"},
		"exempt":        {scheme: "http", variable: "HTTP_PROXY", noProxy: "0.0.0.0", failure: "404"},
		"denied":        {scheme: "http", variable: "HTTP_PROXY", deny: "0.0.0.0", failure: "--deny-outbound"},
		"denied tunnel": {scheme: "https", variable: "HTTPS_PROXY", deny: "0.0.0.0", failure: "--deny-outbound"},
		"allowed": {
			scheme: "http", variable: "HTTP_PROXY", deny: "127.0.0.2", asked: "POST http://" + target + "/path",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var asked string
			proxy := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
				asked = request.Method + " " + request.RequestURI
				if request.Method == http.MethodConnect {
					response.WriteHeader(http.StatusForbidden)
				}
			}))
			for _, variable := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
				t.Setenv(variable, "")
			}
			t.Setenv(c.variable, proxy.URL)
			t.Setenv("NO_PROXY", c.noProxy)
			sender := senderTo(t, Endpoint{Location: c.scheme + "://" + target + "/path", Settings: patient}, c.deny)
			err := send(t.Context(), sender, 1)
			proxy.Close()
			if asked != c.asked || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
				t.Errorf("the proxy was asked %q, and the error is %v", asked, err)
			}
		})
	}
}

func TestConnectingHasItsOwnTimeout(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, conn) // it never answers the handshake
			_ = conn.Close()
		}
	}()
	settings := Settings{ConnectTimeout: 50 * time.Millisecond, WaitTimeout: time.Millisecond}
	sender := senderTo(t, Endpoint{Location: "https://" + listener.Addr().String(), Settings: settings}, "")
	if err := send(t.Context(), sender, 1); err == nil || !strings.Contains(err.Error(), "CONNECTION TIMEOUT") {
		t.Errorf("got %v", err)
	}
}

func TestAStoredShortSigningSecretSignsUntilItIsRotatedOut(t *testing.T) {
	const short, long = "whsec_a2V5", "whsec_a2V5a2V5a2V5a2V5a2V5a2V5a2V5a2V5"
	credential := Credential{Properties: map[string]string{keySigningSecret: short}}
	change := func(secrets string) error {
		before := credential
		credential = Credential{Properties: map[string]string{keySigningSecret: secrets}}
		return credential.admitSigningSecrets(before)
	}
	for _, secrets := range []string{short, short + " " + long, long} {
		header := http.Header{}
		if err := change(secrets); err != nil {
			t.Fatal(err)
		}
		err := credential.sign(header, &Message{}, time.Now())
		if err != nil || strings.Count(header.Get("Webhook-Signature"), "v1,") != len(strings.Fields(secrets)) {
			t.Errorf("%s: %v, %v", secrets, header, err)
		}
	}
	if change(short) == nil {
		t.Error("the short secret came back")
	}
}
