package streams_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

func TestManual(t *testing.T) {
	w, b := newWorld(t), newBroker(t, 1)
	// The receiver is down for the manual's outage: the first three attempts at order 4.
	failures := 0
	w.hook.Answer(func(_ http.ResponseWriter, _ *http.Request, body string) int {
		if strings.HasPrefix(body, `{"id":4,`) && failures < 3 {
			failures++
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	t.Setenv("FRESHET_SECRET_TOKEN", "token")
	t.Setenv("FRESHET_SECRET_SIGNING", signingSecret("a key of twenty-four bytes"))
	page := sqltest.ReadPage(t, "../docs/streams.md", "http://127.0.0.1:8080", w.hook.Server.URL,
		"kafka://127.0.0.1:9092", b.url, "'shop.orders'", "'topic'")
	page.Run(w.Conn)
	for _, label := range []string{"json order", "json debtor", "json overdue", "json alert", "json batch"} {
		want := strings.TrimSpace(page.Block(label))
		await(t, want, func() string {
			if got := strings.Join(w.hook.Messages(), "\n"); !strings.Contains(got, want) {
				return got
			}
			return want
		})
	}
	change, _, _ := strings.Cut(strings.Join(strings.Fields(page.Block("json change")), ""), `"ts_ms"`)
	await(t, "found", func() string {
		if got := strings.Join(b.values(), "\n"); !strings.Contains(got, change) {
			return got
		}
		return "found"
	})
}
