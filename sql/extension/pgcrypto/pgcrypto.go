// Package pgcrypto is the extension pgcrypto, as far as digests, HMAC, password hashes and random bytes.
package pgcrypto

import (
	"crypto"
	"crypto/hmac"
	_ "crypto/md5" // each of these registers its hashes
	"crypto/rand"
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"hash"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() {
	text, bytea := types.Text, types.Bytea
	builtin.RegisterExtension(builtin.Extension{
		Name: "pgcrypto", Version: "1.4", Trusted: true, Comment: "cryptographic functions",
		Lacks: strings.Fields(`armor dearmor decrypt decrypt_iv encrypt encrypt_iv fips_mode pgp_armor_headers pgp_key_id
			pgp_pub_decrypt pgp_pub_decrypt_bytea pgp_pub_encrypt pgp_pub_encrypt_bytea
			pgp_sym_decrypt pgp_sym_decrypt_bytea pgp_sym_encrypt pgp_sym_encrypt_bytea`),
	}, builtin.Declared("gen_random_uuid"), []builtin.Function{
		builtin.Fn("digest", bytea, builtin.Binary(digest), text, text),
		builtin.Fn("digest", bytea, builtin.Binary(digest), bytea, text),
		builtin.Fn("hmac", bytea, builtin.Ternary(sign), text, text, text),
		builtin.Fn("hmac", bytea, builtin.Ternary(sign), bytea, bytea, text),
		builtin.Fn("gen_random_bytes", bytea, builtin.Unary(genRandomBytes), types.Int4).With(builtin.Volatile),
		builtin.Fn("gen_salt", text, builtin.Unary(func(kind string) (string, error) { return newSalt(kind, 0) }), text).
			With(builtin.Volatile),
		builtin.Fn("gen_salt", text, builtin.Binary(newSalt), text, types.Int4).With(builtin.Volatile),
		builtin.Fn("crypt", text, builtin.PerCall(func(call *builtin.Call) builtin.Scalar {
			return builtin.Binary(hasher{builtin.InterruptionOf(call.Env)}.crypt)
		}), text, text),
	})
}

// hashes are by their names in lower case and without hyphens.
var hashes = map[string]crypto.Hash{
	"md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384,
	"sha512": crypto.SHA512, "sha512224": crypto.SHA512_224, "sha512256": crypto.SHA512_256,
	"sha3224": crypto.SHA3_224, "sha3256": crypto.SHA3_256, "sha3384": crypto.SHA3_384, "sha3512": crypto.SHA3_512,
}

func findHash(name string) (crypto.Hash, error) {
	plain := strings.ReplaceAll(strings.ToLower(name), "-", "")
	switch found := hashes[plain]; {
	case found != 0:
		return found, nil
	case plain == "ripemd160" || plain == "sm3" || strings.HasPrefix(plain, "blake2"):
		return 0, pgerr.Unsupported(`the hash algorithm "%s"`, name)
	}
	return 0, pgerr.New(pgerr.InvalidParameterValue, `Cannot use "%s": No such hash algorithm`, name)
}

// sum hashes some parts, one after another.
func sum(h hash.Hash, parts ...[]byte) []byte {
	h.Reset()
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum(nil)
}

func digest(data, algorithm string) (string, error) {
	h, err := findHash(algorithm)
	if err != nil {
		return "", err
	}
	return string(sum(h.New(), []byte(data))), nil
}

func sign(data, key, algorithm string) (string, error) {
	h, err := findHash(algorithm)
	if err != nil {
		return "", err
	}
	return string(sum(hmac.New(h.New, []byte(key)), []byte(data))), nil
}

func genRandomBytes(count int64) (string, error) {
	const most = 1024
	if count < 1 || count > most {
		return "", pgerr.New(pgerr.ExternalRoutineInvocationException, "Length not in range")
	}
	return string(randomBytes(int(count))), nil
}

func randomBytes(count int) []byte {
	data := make([]byte, count)
	_, _ = rand.Read(data) // it never fails
	return data
}
