//go:build interop

package status_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// tab is a page in Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, address string) tab {
	program, err := exec.LookPath("chromium")
	sqltest.Must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	sqltest.Must(t, chromedp.Do(ctx, chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, page.AddScriptToEvaluateOnNewDocument,
			page.AddScriptToEvaluateOnNewDocumentParams{
				Source: `var violations = []; addEventListener("securitypolicyviolation", e => violations.push(e.effectiveDirective))`,
			})
		return err
	}), chromedp.Navigate(address)))
	return tab{t, ctx}
}

// await requires that a script's expression comes to have a value.
func (b tab) await(expression, want string) {
	b.t.Helper()
	got := sqltest.Poll(want, func() string {
		value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		sqltest.Must(b.t, err)
		return value
	})
	if got != want {
		b.t.Fatalf("%s\n got: %s\nwant: %s", expression, got, want)
	}
}

func (b tab) prefer(colorScheme string) {
	sqltest.Must(b.t, chromedp.Do(b.ctx, chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: colorScheme}},
		})
		return err
	})))
}

func TestInteropChromium(t *testing.T) {
	s := newSite(t)
	s.Exec("ALTER ROLE postgres PASSWORD 'pw'")
	var down atomic.Bool
	relay := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.server.HTTPAddr()})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	b := openTab(t, "http://postgres:pw@"+front.Listener.Addr().String()+"/")
	b.await(`document.querySelector("#connect").innerText.startsWith("psql -h 127.0.0.1")`, "true")

	// Hostile text arrives by the page's own refresh, and then by a fresh load.
	s.addHostileStream()
	for range 2 {
		b.await(`document.querySelector("#nodes tbody bdi")?.innerText`, hostileTitle)
		b.await(`document.querySelector("#nodes .error").innerText.includes(`+strconv.Quote(hostileValue)+`)`, "true")
		b.await(`[document.title, document.scripts.length, document.images.length, violations.length]`,
			"(1) Freshet,1,0,0")
		b.await(`performance.getEntriesByType("resource").every(entry => entry.initiatorType == "fetch")`, "true")
		sqltest.Must(t, chromedp.Do(b.ctx, chromedp.Reload()))
	}

	// Had markup got through, the policy would not let it run.
	b.await(`void document.body.append(Object.assign(document.createElement("script"), {text: "document.title = 'ran'"}))`, "undefined")
	b.await(`[document.title, violations]`, "(1) Freshet,script-src-elem")

	for scheme, background := range map[string]string{"light": "rgb(244, 246, 248)", "dark": "rgb(14, 20, 26)"} {
		b.prefer(scheme)
		b.await("getComputedStyle(document.body).backgroundColor", background)
	}
	for _, width := range []int64{320, 700, 980, 1400} {
		sqltest.Must(t, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 800)))
		b.await("[innerWidth, document.documentElement.scrollWidth <= innerWidth]",
			strconv.FormatInt(width, 10)+",true")
	}

	const notice = `(n => n.checkVisibility() && n.innerText.split(".")[0])(document.querySelector("#stale"))`
	down.Store(true)
	b.await(notice, "The server does not answer")
	b.await(verdict, "Unknown")
	down.Store(false)
	b.await(notice, "false")
	b.await(verdict, "1 failing")
	s.Exec("ALTER ROLE postgres PASSWORD 'another'")
	b.await(notice, "Your login is no longer accepted")
}

const verdict = `document.querySelector("#verdict").innerText.trim()`

func TestInteropARefreshKeepsTheReadersPlace(t *testing.T) {
	s := newSite(t)
	s.Exec("CREATE TABLE t (n int)")
	for i := range 8 {
		s.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d REFRESH ON CHANGE AS SELECT 1 / (n - %[1]d) FROM t", i))
	}
	b := openTab(t, "http://"+s.server.HTTPAddr())
	b.await(verdict, "All is well")
	press := func(keys string) { sqltest.Must(t, chromedp.Do(b.ctx, chromedp.KeyEvent(keys))) }
	sqltest.Must(t, chromedp.Do(b.ctx, chromedp.EmulateViewport(360, 640)))
	press(kb.Tab + kb.Tab + kb.Tab)
	b.await("document.activeElement.title", "view public.v2")

	// The row moves to the top of its table, and the focus goes with it.
	press(kb.Enter)
	const place = `[document.activeElement.querySelector("bdi").innerText, scrollY > 0]`
	b.await(place, "public.v2,true")
	b.await(`getSelection().selectAllChildren(document.querySelector("h1"))`, "undefined")
	s.Exec("INSERT INTO t VALUES (2)")
	b.await(verdict, "1 failing")
	b.await(place, "public.v2,true")
	b.await("getSelection()", "Freshet")
}
