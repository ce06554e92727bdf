package sink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/net/http/httpguts"

	"github.com/freshetdb/freshet/internal/outbound"
)

const maxRetryAfter = time.Hour

// webhook posts one message at a time, since HTTP has no other way to keep them in order.
type webhook struct {
	Endpoint
	dialer outbound.Dialer
	// kept is the connection of the last message, if it can take another.
	kept *connection
}

func (w *webhook) Close() {
	if w.kept != nil {
		w.kept.close()
		w.kept = nil
	}
}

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

var requestBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (w *webhook) post(ctx context.Context, place location, message Message) error {
	if err := w.checkSize(&message); err != nil {
		return err
	}
	request := requestBuffers.Get().(*bytes.Buffer)
	defer requestBuffers.Put(request)
	request.Reset()
	if err := w.writeRequest(request, place, message); err != nil {
		return err
	}
	deadline := time.Now().Add(w.WaitTimeout)
	response, err := w.call(ctx, place, request.Bytes(), deadline)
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
func (w *webhook) call(ctx context.Context, place location, request []byte, deadline time.Time) (*http.Response, error) {
	if w.kept != nil && w.kept.origin == place.origin() {
		response, err := w.exchange(ctx, request, deadline)
		if err == nil && response.StatusCode != http.StatusRequestTimeout {
			return response, nil
		}
	}
	if err := w.connect(ctx, place, deadline); err != nil {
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

func (w *webhook) connect(ctx context.Context, place location, deadline time.Time) error {
	w.Close()
	secure, port := place.url.Scheme == "https", "80"
	if secure {
		port = "443"
	}
	address, err := httpguts.PunycodeHostPort(net.JoinHostPort(place.url.Hostname(), cmp.Or(place.url.Port(), port)))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	conn, err := w.dial(ctx, w.dialer, address, secure)
	if err == nil {
		w.kept = newConnection(conn, place.origin())
	}
	return err
}

func (w *webhook) writeRequest(out *bytes.Buffer, place location, message Message) error {
	request, err := http.NewRequest(http.MethodPost, place.url.String(), bytes.NewReader(message.Body))
	if err != nil {
		return errors.New("the location is not a valid URL")
	}
	id, now := message.ID.String(), time.Now()
	request.Header = http.Header{
		"Content-Type":      {"application/json"},
		"User-Agent":        {"Freshet"},
		"Webhook-Id":        {id},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)},
	}
	if user := place.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if err := cmp.Or(w.Credential.authenticate(request), w.Credential.sign(request.Header, id, now, message.Body)); err != nil {
		return err
	}
	for name, values := range request.Header {
		if !httpguts.ValidHeaderFieldValue(values[0]) {
			return fmt.Errorf("the value of the header %s has a control character", name)
		}
	}
	return request.Write(out)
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
