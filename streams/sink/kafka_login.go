package sink

import (
	"cmp"
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/freshetdb/freshet/internal/outbound"
)

// tlsFiles are the properties that only TLS uses.
var tlsFiles = []string{keyCA, keyCertificate, keyPrivateKey}

// protocol is security.protocol. Unless that says so, no password leaves without TLS.
func (c Credential) protocol() string {
	switch stated := c.Properties[keyProtocol]; {
	case stated != "":
		return strings.ToUpper(stated)
	case c.saslUser() != "":
		return "SASL_SSL"
	case c.Properties[keyCA] != "" || c.Properties[keyCertificate] != "":
		return "SSL"
	}
	return "PLAINTEXT"
}

func (c Credential) usesTLS() bool { return strings.HasSuffix(c.protocol(), "SSL") }

func (c Credential) usesSASL() bool { return strings.HasPrefix(c.protocol(), "SASL") }

// idleProperties lists those of a Kafka credential that promise a protection which its protocol
// does not give.
func (c Credential) idleProperties() (keys []string) {
	for _, key := range tlsFiles {
		if c.medium() == Kafka && !c.usesTLS() && c.Properties[key] != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func (c Credential) saslUser() string {
	return cmp.Or(c.Properties[keyUsername], c.Properties[keyIdentity])
}

// mechanism reads the password anew for each connection.
func (c Credential) mechanism() sasl.Mechanism {
	scramAuth := func(context.Context) (scram.Auth, error) {
		password, err := outbound.Resolve(cmp.Or(c.Properties[keyPassword], c.Properties[keySecret]))
		return scram.Auth{User: c.saslUser(), Pass: password}, err
	}
	switch strings.ToUpper(c.Properties[keyMechanism]) {
	case "SCRAM-SHA-256":
		return scram.Sha256(scramAuth)
	case "SCRAM-SHA-512":
		return scram.Sha512(scramAuth)
	}
	return plain.Plain(func(ctx context.Context) (plain.Auth, error) {
		auth, err := scramAuth(ctx)
		return plain.Auth{User: auth.User, Pass: auth.Pass}, err
	})
}
