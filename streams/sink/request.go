package sink

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/net/http/httpguts"

	"github.com/freshetdb/freshet/internal/outbound"
)

// form is what all the requests to a webhook have in common.
type form struct {
	url    *url.URL
	origin string
	// head is the request line, and the headers that do not depend on the message.
	head    []byte
	signers []*standardwebhooks.Webhook
	// fleeting says that some of it came from a reference, which must be read again for each request.
	fleeting bool
}

func newForm(e *Endpoint) (*form, error) {
	place, err := e.resolve()
	if err != nil {
		return nil, err
	}
	f := &form{url: place.url, origin: place.origin(), fleeting: outbound.IsReference(e.Location)}
	for _, value := range e.Credential.Properties {
		f.fleeting = f.fleeting || slices.ContainsFunc(strings.Fields(value), outbound.IsReference)
	}
	if f.head, err = commonHead(place.url, e.Credential); err == nil {
		f.signers, err = e.Credential.signers()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.origin, err)
	}
	return f, nil
}

// commonHead has net/http write a request without a body, and takes away what says so.
func commonHead(to *url.URL, credential Credential) ([]byte, error) {
	request, err := http.NewRequest(http.MethodPost, to.String(), nil)
	if err != nil {
		return nil, errors.New("the location is not a valid URL")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Freshet"}}
	if user := to.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if err := credential.authenticate(request); err != nil {
		return nil, err
	}
	for name, values := range request.Header {
		if !httpguts.ValidHeaderFieldValue(values[0]) {
			return nil, fmt.Errorf("the value of the header %s has a control character", name)
		}
	}
	var written bytes.Buffer
	if err := request.Write(&written); err != nil {
		return nil, errors.New("the location cannot be written in a request")
	}
	head := bytes.Replace(written.Bytes(), []byte("\r\nContent-Length: 0\r\n"), []byte("\r\n"), 1)
	return bytes.TrimSuffix(head, []byte("\r\n")), nil
}

func (f *form) appendRequest(dst []byte, message *Message) ([]byte, error) {
	now := time.Now()
	dst = strconv.AppendInt(append(append(dst, f.head...), "Content-Length: "...), int64(len(message.Body)), 10)
	dst = message.ID.appendText(append(dst, "\r\nWebhook-Id: "...))
	dst = strconv.AppendInt(append(dst, "\r\nWebhook-Timestamp: "...), now.Unix(), 10)
	before := "\r\nWebhook-Signature: "
	for _, signer := range f.signers {
		signature, err := signer.Sign(message.ID.String(), now, message.Body)
		if err != nil {
			return nil, err
		}
		dst, before = append(append(dst, before...), signature...), " "
	}
	return append(append(dst, "\r\n\r\n"...), message.Body...), nil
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

// signers has one for each of the credential's signing secrets.
func (c Credential) signers() (signers []*standardwebhooks.Webhook, _ error) {
	for _, entry := range signingEntries(c.Properties[keySigningSecret]) {
		secrets, err := outbound.Resolve(entry)
		if err != nil {
			return nil, err
		}
		for secret := range strings.FieldsSeq(secrets) {
			signer, err := newSigner(secret)
			if err != nil {
				return nil, err
			}
			signers = append(signers, signer)
		}
	}
	return signers, nil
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
