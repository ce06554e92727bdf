package streamtest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// Call is one request that a Receiver got.
type Call struct {
	Header   http.Header
	Path     string
	Body     string
	Accepted bool
}

// ID is the message's id.
func (c Call) ID() string { return c.Header.Get("Webhook-Id") }

// Answer says how to answer a call. It returns the status, and may set headers. The status zero
// accepts the message and then drops the connection, so that the sender cannot know.
type Answer func(w http.ResponseWriter, r *http.Request, body string) int

// Receiver is a webhook on loopback that records its calls.
type Receiver struct {
	// URL has the path /hook.
	URL    string
	Server *httptest.Server

	t      testing.TB
	mu     sync.Mutex
	answer Answer
	calls  []Call
}

// NewReceiver starts a receiver that answers 200. start is httptest.NewServer or NewTLSServer.
func NewReceiver(t testing.TB, start func(http.Handler) *httptest.Server) *Receiver {
	r := &Receiver{t: t}
	r.Respond(http.StatusOK)
	r.Server = start(r)
	r.URL = r.Server.URL + "/hook"
	t.Cleanup(r.Server.Close)
	return r
}

// NewWebhook starts a plain receiver.
func NewWebhook(t testing.TB) *Receiver { return NewReceiver(t, httptest.NewServer) }

// Respond answers all calls from now on with a status.
func (r *Receiver) Respond(status int) {
	r.Answer(func(http.ResponseWriter, *http.Request, string) int { return status })
}

// Answer sets how calls are answered from now on.
func (r *Receiver) Answer(answer Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	r.mu.Lock()
	answer := r.answer
	r.mu.Unlock()
	status := answer(w, request, string(body))
	r.mu.Lock()
	r.calls = append(r.calls, Call{request.Header, request.URL.Path, string(body), status == 0 || status/100 == 2})
	r.mu.Unlock()
	if status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
}

// Calls is every call so far, refused ones included.
func (r *Receiver) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Messages is the accepted bodies, less the resent ones. It fails the test if an id has had two bodies.
func (r *Receiver) Messages() (bodies []string) {
	bodyOf, accepted := map[string]string{}, map[string]bool{}
	for _, call := range r.Calls() {
		if earlier, resent := bodyOf[call.ID()]; resent && earlier != call.Body {
			r.t.Fatalf("message %s was first %.300s and then %.300s", call.ID(), earlier, call.Body)
		}
		bodyOf[call.ID()] = call.Body
		if call.Accepted && !accepted[call.ID()] {
			accepted[call.ID()], bodies = true, append(bodies, call.Body)
		}
	}
	return bodies
}

// Await requires that exactly these messages are soon accepted, in order.
func (r *Receiver) Await(want ...string) {
	r.t.Helper()
	wanted := strings.Join(want, "\n")
	if got := sqltest.Poll(wanted, func() string { return strings.Join(r.Messages(), "\n") }); got != wanted {
		r.t.Fatalf("the webhook got:\n%.3000s\nwant:\n%.3000s", got, wanted)
	}
}
