package sink

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/outbound"
)

const accepted = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// script is how a receiver treats each request, byte for byte.
type script struct {
	answer string
	// early answers once the head is in, and reads no further.
	early  bool
	hangUp bool
}

// play starts a receiver, and returns a sender to it and its count of connections.
func (s script) play(t *testing.T) (Sender, *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var (
		serving     sync.WaitGroup
		connections atomic.Int32
	)
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Add(1)
			serving.Go(func() { s.serve(t.Context(), conn) })
		}
	})
	settings := Settings{MaxBytes: maxMessageBytes, ConnectTimeout: time.Minute, WaitTimeout: time.Minute}
	endpoint := Endpoint{Medium: Webhook, Location: "http://" + listener.Addr().String(), Settings: settings}
	sender := NewSender(endpoint, outbound.Dialer{}, nil)
	t.Cleanup(func() {
		sender.Close()
		_ = listener.Close()
		serving.Wait()
	})
	return sender, &connections
}

func (s script) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	for reader := bufio.NewReader(conn); ; {
		request, err := http.ReadRequest(reader)
		if err == nil && !s.early {
			_, err = io.Copy(io.Discard, request.Body)
		}
		if err == nil {
			_, err = io.WriteString(conn, s.answer)
		}
		if s.early {
			<-ctx.Done()
		}
		if err != nil || s.hangUp || s.early {
			return
		}
	}
}

func send(ctx context.Context, sender Sender, bytes int) error {
	_, err := sender.Send(ctx, []Message{{Body: make([]byte, bytes)}})
	return err
}

func TestAConnectionIsKeptOnlyWhileItIsInStep(t *testing.T) {
	for name, c := range map[string]struct {
		script
		connections int32
	}{
		"plain":      {script{answer: accepted}, 1},
		"no content": {script{answer: "HTTP/1.1 204 No Content\r\n\r\n"}, 1},
		"chunked": {
			script{answer: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n"}, 1,
		},
		"after interim answers": {
			script{answer: "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n" + accepted}, 1,
		},
		"asked to close": {
			script{answer: "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"}, 3,
		},
		"HTTP/1.0":          {script{answer: "HTTP/1.0 200 OK\r\n\r\nok", hangUp: true}, 3},
		"closed while idle": {script{answer: accepted, hangUp: true}, 3},
		"an endless body": {
			script{
				answer: "HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n" +
					strings.Repeat("x", 2*maxResponseBytes),
			}, 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			sender, connections := c.play(t)
			for _, bytes := range []int{10, 1 << 20, 10} {
				if err := send(t.Context(), sender, bytes); err != nil {
					t.Fatal(err)
				}
			}
			if got := connections.Load(); got != c.connections {
				t.Errorf("%d connections, want %d", got, c.connections)
			}
		})
	}
}

func TestABrokenAnswerIsAFailure(t *testing.T) {
	for want, answer := range map[string]string{
		"EOF":       "",
		"malformed": "hello\r\n\r\n",
		"exceeded":  "HTTP/1.1 200 OK\r\n" + strings.Repeat("X: y\r\n", maxResponseBytes),
		"HTTP 408":  "HTTP/1.1 408 Request Timeout\r\n\r\n",
	} {
		sender, _ := script{answer: answer, hangUp: true}.play(t)
		if err := send(t.Context(), sender, 10); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARefusalIsHeardWhileTheMessageIsStillBeingWritten(t *testing.T) {
	sender, _ := script{answer: "HTTP/1.1 413 Content Too Large\r\nContent-Length: 0\r\n\r\n", early: true}.play(t)
	if err := send(t.Context(), sender, 32<<20); !RefusalOf(err).Malformed {
		t.Errorf("got %v, want the 413", err)
	}
}

func TestCancellingEndsASendThatGetsNoAnswer(t *testing.T) {
	sender, _ := script{early: true}.play(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(10*time.Millisecond, cancel).Stop()
	if err := send(ctx, sender, 10); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
}

func TestReferencesAreReadForEachRequest(t *testing.T) {
	var got []string
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		got = append(got, request.URL.Path+" "+request.Header.Get("Authorization"))
	}))
	defer hook.Close()
	settings := Settings{MaxBytes: 100, ConnectTimeout: time.Minute, WaitTimeout: time.Minute}
	for _, endpoint := range []Endpoint{
		{Location: "env:LOCATION"},
		{Location: hook.URL, Credential: Credential{Properties: map[string]string{keySecret: "env:TOKEN"}}},
	} {
		endpoint.Medium, endpoint.Settings = Webhook, settings
		sender := NewSender(endpoint, outbound.Dialer{}, nil)
		defer sender.Close()
		for _, value := range []string{"a", "b"} {
			t.Setenv("LOCATION", hook.URL+"/"+value)
			t.Setenv("TOKEN", value)
			if err := send(t.Context(), sender, 1); err != nil {
				t.Fatal(err)
			}
		}
		t.Setenv("LOCATION", "nonsense")
		t.Setenv("TOKEN", "a\r\nX-Other: b")
		if err := send(t.Context(), sender, 1); err == nil {
			t.Error("a bad value was sent")
		}
	}
	hook.Close()
	if want := []string{"/a ", "/b ", "/ Bearer a", "/ Bearer b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
