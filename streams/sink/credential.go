package sink

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/object"
)

// Credentials is the kind of a credential.
const Credentials object.Kind[Credential] = "credential"

// Credential is what the catalog stores of a credential. The zero Credential is none.
type Credential struct {
	// Type is "rest" or "kafka".
	Type string `json:"type"`
	// Properties hold the IDENTITY and the SECRET too.
	Properties object.Options `json:"properties,omitempty"`
	// LongKeys is set unless a signing secret dates from before short ones were refused.
	LongKeys bool `json:"long_keys,omitempty"`
}

const (
	keyType          = "type"
	keyIdentity      = "identity"
	keySecret        = "secret"
	keySigningSecret = "signing_secret"
	headerPrefix     = "header."
	keyProtocol      = "security.protocol"
	keyMechanism     = "sasl.mechanism"
	keyUsername      = "sasl.username"
	keyPassword      = "sasl.password"
	keyCA            = "ssl.ca.location"
	keyCertificate   = "ssl.certificate.location"
	keyPrivateKey    = "ssl.key.location"
)

// reservedHeaders are those that the protocol or the promise of a message's id depends on.
var reservedHeaders = []string{
	"Connection", "Content-Length", "Host", "Transfer-Encoding", "Upgrade", "Webhook-Id", "Webhook-Signature",
	"Webhook-Timestamp",
}

func (c Credential) medium() Medium {
	if c.Type == string(Kafka) {
		return Kafka
	}
	return Webhook
}

// isSecret tells the properties that are never shown, and may be references.
func isSecret(key string) bool {
	return key == keySecret || key == keySigningSecret || key == keyPassword || strings.HasPrefix(key, headerPrefix)
}

func createCredential(env Env, statement *syntax.CreateCredential) error {
	list := slices.Clone(statement.Options)
	for key, value := range map[string]string{keyIdentity: statement.Identity, keySecret: statement.Secret} {
		if value != "" {
			list = append(list, syntax.Option{Key: key, Value: value})
		}
	}
	properties, err := object.NewOptions(list)
	if err != nil {
		return err
	}
	credential, err := Credentials.Claim(env, statement.Name, statement.OrReplace, statement.IfNotExists)
	if credential == nil {
		return err
	}
	credential.Def.Properties = nil
	return saveCredential(env, credential, statement.Type, properties)
}

func alterCredential(env Env, statement *syntax.AlterCredential) error {
	changes, err := object.NewOptions(statement.Options)
	if err != nil {
		return err
	}
	credential, err := Credentials.Find(env, object.Name(statement.Name))
	if err != nil {
		return err
	}
	if err := env.Catalog().RequireOwner(env.Role(), credential.Extra); err != nil {
		return err
	}
	if credential, err = Credentials.Edit(env, credential.ID); err != nil {
		return err
	}
	newType, _ := changes.Take(keyType)
	return saveCredential(env, credential, cmp.Or(strings.ToLower(newType), credential.Def.Type), changes)
}

func saveCredential(env Env, credential *object.Of[Credential], newType string, changes object.Options) error {
	if newType != credential.Def.Type && len(Sinks.Dependents(env.Catalog(), credential.ID)) > 0 {
		return pgerr.New(pgerr.DependentObjectsStillExist,
			`cannot change the type of credential "%s" while a data sink uses it`, credential.Name)
	}
	canonical := object.Options{}
	for key, value := range changes {
		if err := authorizeProperty(env, key, value); err != nil {
			return err
		}
		if name, isHeader := strings.CutPrefix(key, headerPrefix); isHeader {
			key = headerPrefix + http.CanonicalHeaderKey(name)
		}
		canonical[key] = value
	}
	before := credential.Def
	credential.Def = Credential{Type: newType, Properties: merge(before.Properties, canonical)}
	if err := credential.Def.check(); err != nil {
		return err
	}
	if err := credential.Def.admitSigningSecrets(before); err != nil {
		return err
	}
	return credential.Save(env)
}

// authorizeProperty keeps the server's files and environment from roles that could mail them out.
func authorizeProperty(env Env, key, value string) error {
	secrets := []string{value}
	switch {
	case value == "":
		return nil
	case slices.Contains(tlsFiles, key):
		secrets = []string{"file:" + value}
	case key == keySigningSecret:
		secrets = signingEntries(value)
	case !isSecret(key):
		return nil
	}
	for _, secret := range secrets {
		if err := outbound.Authorize(secret, env.Catalog().IsSuperuser(env.Role())); err != nil {
			return err
		}
	}
	return nil
}

func (c Credential) check() error {
	options := c.Properties.Parser()
	options.Text(keyIdentity)
	options.Text(keySecret)
	options.Text(keyCA)
	switch c.Type {
	case "rest":
		c.checkRest(options)
	case "kafka":
		c.checkKafka(options)
	default:
		options.Fail(keyType, "must be one of kafka, rest")
	}
	return options.Finish("a " + c.Type + " credential")
}

func (c Credential) checkRest(options *object.Parser) {
	if c.Properties[keyIdentity] == "" && !httpguts.ValidHeaderFieldValue(c.Properties[keySecret]) {
		options.Fail(keySecret, "cannot hold control characters")
	}
	options.Text(keySigningSecret)
	for _, key := range c.Properties.Keys() {
		switch name, isHeader := strings.CutPrefix(key, headerPrefix); {
		case !isHeader:
		case !httpguts.ValidHeaderFieldName(name) || slices.Contains(reservedHeaders, name):
			options.Fail(key, "does not name a header that may be set")
		case !httpguts.ValidHeaderFieldValue(options.Text(key)):
			options.Fail(key, "cannot hold control characters")
		}
	}
}

func (c Credential) checkKafka(options *object.Parser) {
	options.Choice(keyProtocol, "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	options.Choice(keyMechanism, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
	options.Text(keyUsername)
	options.Text(keyPassword)
	if certificate, key := options.Text(keyCertificate), options.Text(
		keyPrivateKey); (certificate == "") != (key == "") {
		options.Fail(keyCertificate, `and "%s" must be given together`, keyPrivateKey)
	}
	if c.usesSASL() && c.saslUser() == "" {
		options.Fail(keyUsername, "or an IDENTITY is needed with %s", c.protocol())
	}
	for _, key := range c.idleProperties() {
		options.Fail(key, `has no effect, since "%s" is %s`, keyProtocol, c.protocol())
	}
}
