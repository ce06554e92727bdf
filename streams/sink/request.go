package sink

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/outbound"
)

// newRequest reads the credential's references anew, so a rotated secret applies at once.
func newRequest(ctx context.Context, to *url.URL, credential Credential, message *Message) (*http.Request, error) {
	// A transport may still be reading the body after an early answer, when the message's memory is reused.
	body := bytes.NewReader(bytes.Clone(message.Body))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), body)
	if err != nil {
		return nil, errors.New("the location is not a valid URL")
	}
	now := time.Now()
	request.Header = http.Header{
		"Content-Type":      {"application/json"},
		"User-Agent":        {"Freshet"},
		"Webhook-Id":        {message.ID.String()},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)},
	}
	if user := to.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		request.URL.User = nil
	}
	if err := credential.authenticate(request); err != nil {
		return nil, err
	}
	return request, credential.sign(request.Header, message, now)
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
