package demo

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	maxQueuedRequests = 64
	maxShownBodyBytes = 4 << 10
)

// receiver is a webhook that accepts anything. When its queue is full, the sender waits.
type receiver struct {
	url  string
	http *http.Server
	// requests has the method, path and body of each.
	requests chan string
}

func startReceiver() (*receiver, error) {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return nil, err
	}
	r := &receiver{url: "http://" + listener.Addr().String(), requests: make(chan string, maxQueuedRequests)}
	r.http = &http.Server{Handler: r, ReadTimeout: time.Minute}
	go func() { _ = r.http.Serve(listener) }() // it ends with close
	return r, nil
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(io.LimitReader(request.Body, maxShownBodyBytes))
	if err == nil {
		_, err = io.Copy(io.Discard, request.Body)
	}
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	select {
	case r.requests <- fmt.Sprintf("%s %s %s", request.Method, request.URL.Path, body):
	case <-request.Context().Done():
	}
}

func (r *receiver) close() { _ = r.http.Close() }
