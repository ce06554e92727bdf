package sink

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/freshetdb/freshet/internal/outbound"
)

const maxRetryAfter = time.Hour

// webhook posts one message at a time, since HTTP has no other way to keep them in order.
type webhook struct {
	Endpoint
	dialer outbound.Dialer
	form   *form
	// kept is the connection of the last message, if it can take another.
	kept *connection
}

func (w *webhook) Close() {
	if w.kept != nil {
		w.kept.close()
		w.kept = nil
	}
}

func (w *webhook) Send(ctx context.Context, messages []Message) (_ int, err error) {
	if w.form == nil || w.form.fleeting {
		if w.form, err = newForm(&w.Endpoint); err != nil {
			return 0, err
		}
	}
	if err := w.post(ctx, &messages[0]); err != nil {
		return 0, fmt.Errorf("%s: %w", w.form.origin, err)
	}
	return 1, nil
}

var requestBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (w *webhook) post(ctx context.Context, message *Message) error {
	if err := w.checkSize(message); err != nil {
		return err
	}
	request := requestBuffers.Get().(*[]byte)
	defer requestBuffers.Put(request)
	var err error
	if *request, err = w.form.appendRequest((*request)[:0], message); err != nil {
		return err
	}
	deadline := time.Now().Add(w.WaitTimeout)
	response, err := w.call(ctx, *request, deadline) //nolint:bodyclose // the connection has skipped the body, or is closed
	switch {
	case err == nil:
		return judge(response)
	case time.Now().After(deadline):
		return fmt.Errorf("no answer within the WAIT TIMEOUT of %v", w.WaitTimeout)
	}
	return cmp.Or(ctx.Err(), err)
}

// call tries the kept connection first. The receiver may have closed that meanwhile, perhaps with a
// parting 408, which is no failure of the message.
func (w *webhook) call(ctx context.Context, request []byte, deadline time.Time) (*http.Response, error) {
	if w.kept != nil && w.kept.origin == w.form.origin {
		response, err := w.exchange(ctx, request, deadline)
		if err == nil && response.StatusCode != http.StatusRequestTimeout {
			return response, nil
		}
	}
	if err := w.connect(ctx, deadline); err != nil {
		return nil, err
	}
	return w.exchange(ctx, request, deadline)
}

func (w *webhook) exchange(ctx context.Context, request []byte, deadline time.Time) (*http.Response, error) {
	response, reusable, err := w.kept.exchange(ctx, request, deadline)
	if !reusable {
		w.kept = nil
	}
	return response, err
}

func (w *webhook) connect(ctx context.Context, deadline time.Time) error {
	w.Close()
	secure, port := w.form.url.Scheme == "https", "80"
	if secure {
		port = "443"
	}
	address, err := httpguts.PunycodeHostPort(net.JoinHostPort(w.form.url.Hostname(), cmp.Or(w.form.url.Port(), port)))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	conn, err := w.dial(ctx, w.dialer, address, secure)
	if err == nil {
		w.kept = newConnection(conn, w.form.origin)
	}
	return err
}

func judge(response *http.Response) error {
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	return &Refusal{
		Reason: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))),
		Malformed: status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge ||
			status == http.StatusUnprocessableEntity,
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
