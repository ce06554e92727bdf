package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/outbound"
)

const maxRetryAfter = time.Hour

// webhook posts one message at a time, since HTTP has no other way to keep them in order. It uses
// no http.Client, which would follow redirects and quote the URL's path in its errors.
type webhook struct {
	Endpoint
	dialer outbound.Dialer
	// transport serves route. It is dropped after an error, which also ends a dial that still hangs.
	transport *http.Transport
	route     route
}

func (w *webhook) Close() {
	if w.transport != nil {
		w.transport.CloseIdleConnections()
		w.transport = nil
	}
}

func (w *webhook) Send(ctx context.Context, messages []Message) (int, error) {
	place, err := w.resolve()
	if err != nil {
		return 0, err
	}
	err = w.post(ctx, place, &messages[0])
	if errors.Is(err, errKeptConnection) {
		err = w.post(ctx, place, &messages[0])
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", place.origin(), err)
	}
	return 1, nil
}

// errKeptConnection says that a connection from an earlier message broke. The receiver may just have
// closed it as idle, so that is no failure until a new connection breaks too.
var errKeptConnection = errors.New("a kept connection has broken")

func (w *webhook) post(ctx context.Context, place location, message *Message) error {
	if err := w.checkSize(message); err != nil {
		return err
	}
	if err := w.prepareTransport(place); err != nil {
		return err
	}
	var reused atomic.Bool
	ctx, release := w.withTimeouts(ctx, &reused)
	defer release()
	request, err := newRequest(ctx, place.url, w.Credential, message)
	if err != nil {
		return err
	}
	response, err := w.transport.RoundTrip(request)
	if err != nil {
		w.Close()
		if reused.Load() {
			err = errKeptConnection
		}
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return refusalIn(response)
	}
	// The body is read only to keep the connection. It may echo secrets, so nothing looks at it.
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes)
	return nil
}

func (w *webhook) prepareTransport(place location) error {
	wanted := w.routeTo(place)
	if w.transport != nil && w.route == wanted {
		return nil
	}
	w.Close()
	transport, err := w.newTransport(place.url, w.dialer)
	if err == nil {
		w.transport, w.route = transport, wanted
	}
	return err
}

// withTimeouts makes the context of a request. It has the CONNECTION TIMEOUT to get a connection,
// and from then on the WAIT TIMEOUT, so that neither cuts the other short. It notes in reused whether
// the connection is a kept one.
func (w *webhook) withTimeouts(parent context.Context, reused *atomic.Bool) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	var connected atomic.Bool
	timer := time.AfterFunc(w.ConnectTimeout, func() {
		if connected.Load() {
			cancel(fmt.Errorf("no answer within the WAIT TIMEOUT of %v", w.WaitTimeout))
		} else {
			cancel(w.errNoConnection())
		}
	})
	trace := &httptrace.ClientTrace{
		GetConn: func(string) {
			timer.Reset(w.ConnectTimeout)
			connected.Store(false)
			reused.Store(false)
		},
		GotConn: func(info httptrace.GotConnInfo) {
			reused.Store(info.Reused)
			timer.Reset(w.WaitTimeout)
			connected.Store(true)
		},
	}
	return httptrace.WithClientTrace(ctx, trace), func() {
		timer.Stop()
		cancel(nil)
	}
}

func refusalIn(response *http.Response) *Refusal {
	status := response.StatusCode
	return &Refusal{
		Reason: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))),
		Malformed: status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge ||
			status == http.StatusUnprocessableEntity,
		Gone:       status == http.StatusGone,
		RetryAfter: retryAfter(response.Header.Get("Retry-After")),
	}
}

// retryAfter reads either form of the header, seconds or a date.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter.Seconds()))) * time.Second
	}
	if when, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(when), 0), maxRetryAfter)
	}
	return 0
}
