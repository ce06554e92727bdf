// Package password makes and checks SCRAM-SHA-256 verifiers, which is all that is kept of a password.
package password

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"
)

// The cost of a new verifier, as PostgreSQL's defaults have it.
const (
	iterations = 4096
	saltBytes  = 16
)

// Verifier can check a password, and cannot stand in for it.
type Verifier struct{ scram.StoredCredentials }

// New hashes a password with a new salt.
func New(password string) (Verifier, error) {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // never fails
	return derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
}

// derive drops the library's errors, which may quote the password.
func derive(password string, factors scram.KeyFactors) (Verifier, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients use the bytes as they are when SASLprep refuses them.
		client, err = scram.SHA256.NewClientUnprepped("", password, "")
	}
	if err == nil {
		if keys, err := client.GetStoredCredentialsWithError(factors); err == nil {
			return Verifier{keys}, nil
		}
	}
	return Verifier{}, errors.New("could not hash the password")
}

// Decoy stands in for a role that cannot log in. No password matches it, and like a real verifier
// it has the same salt each time, so that a login does not tell which roles exist.
func Decoy(key []byte, role string) Verifier {
	salt := hmac.New(sha256.New, key)
	_, _ = salt.Write([]byte(role)) // never fails
	return Verifier{scram.StoredCredentials{
		KeyFactors: scram.KeyFactors{Salt: string(salt.Sum(nil)[:saltBytes]), Iters: iterations},
		StoredKey:  make([]byte, sha256.Size), ServerKey: make([]byte, sha256.Size),
	}}
}

// Matches reports whether this is the verifier of a password.
func (v Verifier) Matches(password string) bool {
	other, err := derive(password, v.KeyFactors)
	return err == nil && hmac.Equal(v.StoredKey, other.StoredKey)
}

// String is the form that PostgreSQL stores.
func (v Verifier) String() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", v.Iters, encode([]byte(v.Salt)), encode(v.StoredKey),
		encode(v.ServerKey))
}

var storedForm = regexp.MustCompile(
	`^SCRAM-SHA-256\$([1-9]\d{0,8}):([A-Za-z0-9+/]+=*)\$([A-Za-z0-9+/]{43}=):([A-Za-z0-9+/]{43}=)$`)

// Parse reads what [Verifier.String] writes.
func Parse(text string) (v Verifier, ok bool) {
	parts := storedForm.FindStringSubmatch(text)
	if parts == nil {
		return v, false
	}
	decode := base64.StdEncoding.DecodeString
	count, countErr := strconv.Atoi(parts[1])
	salt, saltErr := decode(parts[2])
	stored, storedErr := decode(parts[3])
	server, serverErr := decode(parts[4])
	v.KeyFactors, v.StoredKey, v.ServerKey = scram.KeyFactors{Salt: string(salt), Iters: count}, stored, server
	return v, errors.Join(countErr, saltErr, storedErr, serverErr) == nil
}
