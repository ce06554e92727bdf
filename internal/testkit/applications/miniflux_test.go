//go:build interop

package applications

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/peer"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

const minifluxUser, minifluxPassword = "reader", "only for tests"

func TestInteropMiniflux(t *testing.T) {
	program := installed(t, "go") + "/bin/miniflux.app"
	site := httptest.NewServer(http.FileServer(http.Dir("testdata/site")))
	defer site.Close()
	onBothServers(t, "miniflux", func(t *testing.T, d database) string {
		m := startMiniflux(t, d, program)
		m.call("POST", "/v1/feeds", fmt.Sprintf(`{"category_id": 1, "feed_url": "%s/feed.xml"}`, site.URL))
		m.call("PUT", "/v1/feeds/1/refresh", "")
		m.call("PUT", "/v1/entries", `{"entry_ids": [1], "status": "read"}`)
		m.call("PUT", "/v1/entries/2/bookmark", "")
		var printed strings.Builder
		for _, query := range []string{"", "search=rivers", "search=melt+-flood", "search=CAFÉ", "status=unread", "starred=1"} {
			fmt.Fprintf(&printed, "%s: %+v\n", query, m.entries(query))
		}
		printed.WriteString(m.call("GET", "/v1/feeds/counters", "") + "\n")
		m.call("PUT", "/v1/categories/1/mark-all-as-read", "")
		m.call("PUT", "/v1/flush-history", "")
		m.call("DELETE", "/v1/feeds/1", "")
		fmt.Fprintf(&printed, "after deleting: %+v\n", m.entries(""))
		return printed.String()
	})
}

// miniflux is a running server, which has migrated its database.
type miniflux struct {
	t   *testing.T
	url string
}

func startMiniflux(t *testing.T, d database, program string) miniflux {
	output(t, d.command(t, program, "-migrate"))
	port, err := peer.FreePort()
	sqltest.Must(t, err)
	address, cmd := fmt.Sprint("127.0.0.1:", port), d.command(t, program)
	cmd.Env = append(cmd.Env, "LISTEN_ADDR="+address, "FETCHER_ALLOW_PRIVATE_NETWORKS=1", "LOG_LEVEL=error",
		"CREATE_ADMIN=1", "ADMIN_USERNAME="+minifluxUser, "ADMIN_PASSWORD="+minifluxPassword)
	cmd.Stderr = t.Output()
	sqltest.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context kills it.
	m := miniflux{t, "http://" + address}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if response, err := http.Get(m.url + "/healthcheck"); err == nil {
			sqltest.Must(t, response.Body.Close())
			break
		}
	}
	return m
}

func (m miniflux) call(method, path, body string) string {
	m.t.Helper()
	request, err := http.NewRequestWithContext(m.t.Context(), method, m.url+path, strings.NewReader(body))
	sqltest.Must(m.t, err)
	request.SetBasicAuth(minifluxUser, minifluxPassword)
	response, err := http.DefaultClient.Do(request)
	sqltest.Must(m.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		m.t.Fatalf("%s %s: %s %s %v", method, path, response.Status, answer, err)
	}
	return string(answer)
}

type entry struct {
	Title, Status string
	Tags          []string
	Published     string `json:"published_at"`
}

func (m miniflux) entries(query string) []entry {
	var page struct{ Entries []entry }
	sqltest.Must(m.t, json.Unmarshal([]byte(m.call("GET", "/v1/entries?"+query, "")), &page))
	return page.Entries
}
