package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/freshetdb/freshet/internal/outbound"
)

const (
	// maxResponseBytes is how much of an answer is read in the hope of keeping its connection.
	maxResponseBytes = 64 << 10
	maxRetryAfter    = time.Hour
	idleTimeout      = 90 * time.Second
)

// webhook posts one message at a time, since HTTP has no other way to keep them in order.
type webhook struct {
	Endpoint
	// transport is used bare: an http.Client would follow redirects, and put the URL in its errors.
	transport *http.Transport
}

func newWebhook(endpoint Endpoint, dialer outbound.Dialer) *webhook {
	dial := func(secure bool) func(context.Context, string, string) (net.Conn, error) {
		return func(ctx context.Context, _, address string) (net.Conn, error) {
			return endpoint.dial(ctx, dialer, address, secure)
		}
	}
	return &webhook{endpoint, &http.Transport{
		DialContext: dial(false), DialTLSContext: dial(true),
		IdleConnTimeout: idleTimeout, MaxResponseHeaderBytes: maxResponseBytes, DisableCompression: true,
	}}
}

func (w *webhook) Close() { w.transport.CloseIdleConnections() }

func (w *webhook) Send(ctx context.Context, messages []Message) (int, error) {
	place, err := w.resolve()
	if err != nil {
		return 0, err
	}
	if err := w.post(ctx, place, messages[0]); err != nil {
		return 0, fmt.Errorf("%s: %w", place.origin(), err)
	}
	return 1, nil
}

func (w *webhook) post(ctx context.Context, place location, message Message) error {
	if err := w.checkSize(message); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, w.WaitTimeout)
	defer cancel()
	request, err := w.request(ctx, place, message)
	if err != nil {
		return err
	}
	response, err := w.transport.RoundTrip(request)
	if err != nil {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("no answer within the WAIT TIMEOUT of %v", w.WaitTimeout)
		}
		return err
	}
	// The status decides. The body may echo secrets, so it is not even reported.
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes)
	_ = response.Body.Close()
	return judge(response)
}

func (w *webhook) request(ctx context.Context, place location, message Message) (*http.Request, error) {
	// The transport may still be reading the body after it has returned an early answer.
	body := bytes.Clone(message.Body)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, place.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the location is not a valid URL")
	}
	id, now := message.ID.String(), time.Now()
	request.Header = http.Header{
		"Content-Type":      {"application/json"},
		"User-Agent":        {"Freshet"},
		"Webhook-Id":        {id},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)},
		// An empty entry is not sent. It lets the transport redial when a kept connection has gone stale.
		"Idempotency-Key": nil,
	}
	if user := place.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if err := w.Credential.authenticate(request); err != nil {
		return nil, err
	}
	return request, w.Credential.sign(request.Header, id, now, body)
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

// authenticate adds the credential's Authorization and its own headers.
func (c Credential) authenticate(request *http.Request) error {
	secret, err := outbound.Resolve(c.Properties[keySecret])
	if err != nil {
		return err
	}
	if identity := c.Properties[keyIdentity]; identity != "" {
		request.SetBasicAuth(identity, secret)
	} else if secret != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	for key, value := range c.Properties {
		if name, isHeader := strings.CutPrefix(key, headerPrefix); isHeader {
			if value, err = outbound.Resolve(value); err != nil {
				return err
			}
			request.Header.Set(name, value)
		}
	}
	return nil
}

// sign adds a signature for each of the credential's signing secrets.
func (c Credential) sign(header http.Header, id string, now time.Time, body []byte) error {
	var signatures []string
	for _, entry := range signingEntries(c.Properties[keySigningSecret]) {
		secrets, err := outbound.Resolve(entry)
		if err != nil {
			return err
		}
		for secret := range strings.FieldsSeq(secrets) {
			signer, err := newSigner(secret)
			if err != nil {
				return err
			}
			signature, err := signer.Sign(id, now, body)
			if err != nil {
				return err
			}
			signatures = append(signatures, signature)
		}
	}
	if signatures != nil {
		header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	}
	return nil
}

// signingEntries splits signing_secret into secrets and references.
func signingEntries(property string) []string { return strings.Fields(property) }

func newSigner(secret string) (*standardwebhooks.Webhook, error) {
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil || !strings.HasPrefix(secret, "whsec_") {
		return nil, errors.New("a signing secret is whsec_ followed by base64")
	}
	return signer, nil
}
