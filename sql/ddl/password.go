package ddl

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"regexp"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/xdg-go/scram"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// The cost of a new verifier, as PostgreSQL's defaults have it.
const (
	scramIterations = 4096
	scramSaltBytes  = 16
)

// A client or a dump may send a password that is already hashed, in one of these forms.
var (
	scramVerifier = regexp.MustCompile(`^SCRAM-SHA-256\$[1-9]\d{0,8}:[A-Za-z0-9+/]+=*\$[A-Za-z0-9+/]{43}=:[A-Za-z0-9+/]{43}=$`)
	md5Verifier   = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

// verifierOf is what to store for a PASSWORD option: a SCRAM verifier, or "" for no password.
func (c command) verifierOf(option *pg.DefElem) (string, error) {
	switch password := optionText(option); {
	case option.Arg == nil, scramVerifier.MatchString(password):
		return password, nil
	case password == "":
		c.notice(pgerr.SuccessfulCompletion, "empty string is not a valid password, clearing password")
		return "", nil
	case md5Verifier.MatchString(password):
		return "", pgerr.Unsupported("an MD5-encrypted password")
	default:
		return newVerifier(password)
	}
}

func newVerifier(password string) (string, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients use the bytes as they are when SASLprep refuses them.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return "", pgerr.New(pgerr.InternalError, "could not hash the password")
		}
	}
	salt := make([]byte, scramSaltBytes)
	_, _ = rand.Read(salt) // never fails
	keys, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: string(salt), Iters: scramIterations})
	if err != nil {
		return "", err
	}
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", scramIterations, encode(salt), encode(keys.StoredKey), encode(keys.ServerKey)), nil
}
