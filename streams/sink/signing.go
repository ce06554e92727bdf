package sink

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/streams/object"
)

// minKeyBytes is the shortest key that Standard Webhooks allows.
const minKeyBytes = 24

var errShortKey = fmt.Errorf("a signing secret must hold at least %d bytes", minKeyBytes)

// signingEntries splits signing_secret into secrets and references.
func signingEntries(property string) []string { return strings.Fields(property) }

// signingKeys reads the keys of one entry. A reference may hold several.
func signingKeys(entry string) (keys [][]byte, _ error) {
	secrets, err := outbound.Resolve(entry)
	if err != nil {
		return nil, err
	}
	for secret := range strings.FieldsSeq(secrets) {
		encoded, prefixed := strings.CutPrefix(secret, "whsec_")
		key, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || !prefixed {
			return nil, errors.New("a signing secret is whsec_ followed by base64")
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func isShort(key []byte) bool { return len(key) < minKeyBytes }

// admitSigningSecrets checks the entries that the credential did not have before. One that was
// stored unchecked may stay, also beside its successor, until it is rotated out.
func (c *Credential) admitSigningSecrets(before Credential) error {
	unchecked := signingEntries(before.Properties[keySigningSecret])
	if before.LongKeys {
		unchecked = nil
	}
	c.LongKeys = true
	for _, entry := range signingEntries(c.Properties[keySigningSecret]) {
		if slices.Contains(unchecked, entry) {
			c.LongKeys = false
			continue
		}
		keys, err := signingKeys(entry)
		if err != nil && !outbound.IsReference(entry) { // a reference need hold nothing until it is used
			return object.Invalid(keySigningSecret, "is malformed: %v", err)
		}
		if slices.ContainsFunc(keys, isShort) {
			return object.Invalid(keySigningSecret, "is too short: %v", errShortKey).
				WithHint("Write whsec_ and then the output of: openssl rand -base64 32")
		}
	}
	return nil
}

// sign adds a signature for each of the credential's signing secrets.
func (c Credential) sign(header http.Header, message *Message, now time.Time) error {
	var signatures []string
	for _, entry := range signingEntries(c.Properties[keySigningSecret]) {
		keys, err := signingKeys(entry)
		if err != nil {
			return err
		}
		if c.LongKeys && slices.ContainsFunc(keys, isShort) {
			return fmt.Errorf("%s: %w", keySigningSecret, errShortKey)
		}
		for _, key := range keys {
			signature, err := signatureOf(message, key, now)
			if err != nil {
				return err
			}
			signatures = append(signatures, signature)
		}
	}
	if signatures != nil {
		header.Set("Webhook-Signature", strings.Join(signatures, " "))
	}
	return nil
}

func signatureOf(message *Message, key []byte, now time.Time) (string, error) {
	signer, err := standardwebhooks.NewWebhookRaw(key)
	if err != nil {
		return "", err
	}
	return signer.Sign(message.ID.String(), now, message.Body)
}
