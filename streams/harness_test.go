package streams_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/streams/follow"
)

const (
	statusOfS  = "SELECT status FROM freshet.streams WHERE stream_name = 's'"
	backlogOfS = "SELECT backlog FROM freshet.streams WHERE stream_name = 's'"
	failingS   = "SELECT consecutive_failures > 0 FROM freshet.streams WHERE stream_name = 's'"
)

// world is a server with a table t (id int PRIMARY KEY), and a webhook for it to call.
type world struct {
	*sqltest.Conn
	server *testserver.Server
	hook   *streamtest.Receiver
}

// newWorld starts a server on which retries come quickly.
func newWorld(t *testing.T, options ...func(*server.Config)) *world {
	t.Helper()
	return newWorldAt(t, streamtest.Hurry{}, options...)
}

func newWorldAt(t *testing.T, clock follow.Clock, options ...func(*server.Config)) *world {
	t.Helper()
	w := &world{hook: streamtest.NewWebhook(t)}
	w.server = testserver.Start(t, append(options, func(c *server.Config) { c.Clock = clock })...)
	w.Conn = w.server.Connect()
	w.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	return w
}

// watch creates the stream s to the webhook. on is what follows ON.
func (w *world) watch(on string, options ...string) {
	w.Exec("CREATE STREAM s ON " + on + w.to(options...))
}

// to is a WITH OPTIONS clause whose DESTINATION is the webhook.
func (w *world) to(options ...string) string {
	return " WITH OPTIONS (" + strings.Join(append(options, "DESTINATION = '"+w.hook.URL+"'"), ", ") + ")"
}

func (w *world) restart() { w.Conn = w.server.Restart() }

func (w *world) lastError(t *testing.T, phrase string) {
	t.Helper()
	w.Await("SELECT last_error LIKE '%"+phrase+"%' FROM freshet.streams WHERE stream_name = 's'", "t")
}

// ids gives the messages for rows of t.
func ids(values ...int) (messages []string) {
	for _, id := range values {
		messages = append(messages, fmt.Sprintf(`{"id":%d}`, id))
	}
	return messages
}

func await(t *testing.T, want string, observe func() string) {
	t.Helper()
	if got := sqltest.Poll(want, observe); got != want {
		t.Fatalf(" got: %.3000s\nwant: %.3000s", got, want)
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
