// Package status is the status page: one read-only document that shows the pipeline, long work,
// queries and external tables of all databases.
//
// Its figures come from the views that users read, at the moment of the request. Only the plots
// need a past, which [Page.Sample] keeps in memory.
//
// Names, queries and errors are other people's text. html/template escapes them, and the page's
// Content-Security-Policy allows nothing but its own style and script, by their hashes.
package status

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/pipeline"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string

	layout = template.Must(template.New("page").Funcs(formats).Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
	}).Parse(markup))

	securityPolicy = "default-src 'none'; style-src " + hashSource(style) + "; script-src " + hashSource(script) +
		"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Page serves the status page to anyone: the login is its caller's concern.
type Page struct {
	Engine   *sql.Engine
	Pipeline *pipeline.Pipeline
	// Listen is the address of the SQL port.
	Listen         string
	Clock          follow.Clock
	Started        time.Time
	MaxConnections int

	history history
	// gathering lets any number of browsers take no more than one processor.
	gathering sync.Mutex
}

// ServeHTTP implements [http.Handler].
func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	document, err := p.render(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", securityPolicy)
	_, _ = w.Write(document) // a browser that has left needs no answer
}

func (p *Page) render(r *http.Request) ([]byte, error) {
	p.gathering.Lock()
	defer p.gathering.Unlock()
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	var document bytes.Buffer
	err := layout.Execute(&document, p.gather(r))
	return document.Bytes(), err
}
