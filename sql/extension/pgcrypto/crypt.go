package pgcrypto

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/blowfish" //nolint:staticcheck // bcrypt is built on it, and package bcrypt takes no salt

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// hasher makes password hashes, which are slow by design and so can be cancelled.
type hasher struct{ stop builtin.Interruption }

// crypt takes the algorithm and its cost from the salt, which may be a whole hash.
func (h hasher) crypt(password, salt string) (string, error) {
	switch {
	case strings.HasPrefix(salt, "$2"):
		return h.bcrypt(password, salt)
	case strings.HasPrefix(salt, "$1$"):
		return h.md5Crypt([]byte(password), salt[3:])
	case strings.HasPrefix(salt, "$5$"):
		return h.shaCrypt(sha256Scheme, []byte(password), salt[3:])
	case strings.HasPrefix(salt, "$6$"):
		return h.shaCrypt(sha512Scheme, []byte(password), salt[3:])
	case len(salt) < 2:
		return "", errSalt()
	}
	return "", errDES()
}

func errSalt() error { return pgerr.New(pgerr.InvalidParameterValue, "invalid salt") }

func errDES() error {
	return pgerr.Unsupported("a password hash by DES").WithHint("Make the salt with gen_salt('bf').")
}

const (
	bcryptSaltBytes                = 16
	leastCost, usualCost, mostCost = 4, 6, 31
)

// newSalt takes a cost of zero for the usual one.
func newSalt(kind string, cost int64) (string, error) {
	switch kind = strings.ToLower(kind); {
	case kind == "des" || kind == "xdes":
		return "", errDES()
	case kind == "bf" && (cost == 0 || cost >= leastCost && cost <= mostCost):
		salt := bcryptEncoding.EncodeToString(randomBytes(bcryptSaltBytes))
		return fmt.Sprintf("$2a$%02d$%s", cmp.Or(cost, usualCost), salt), nil
	case kind == "md5" && (cost == 0 || cost == md5Rounds):
		return "$1$" + bcryptEncoding.EncodeToString(randomBytes(6)), nil
	case schemeIDs[kind] != "" && (cost == 0 || cost >= leastRounds && cost <= mostRounds):
		salt := bcryptEncoding.EncodeToString(randomBytes(12))
		return fmt.Sprintf("$%s$rounds=%d$%s", schemeIDs[kind], cmp.Or(cost, usualRounds), salt), nil
	case kind == "bf" || kind == "md5" || schemeIDs[kind] != "":
		return "", pgerr.New(pgerr.InvalidParameterValue, "gen_salt: Incorrect number of rounds")
	}
	return "", pgerr.New(pgerr.InvalidParameterValue, "gen_salt: Unknown salt algorithm")
}

var (
	bcryptEncoding = base64.NewEncoding("./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789").
			WithPadding(base64.NoPadding)
	// The three versions differ only for passwords that are not UTF-8.
	bcryptSalt = regexp.MustCompile(`^(\$2[abxy]\$(\d\d)\$)([./A-Za-z0-9]{22})`)
)

// bcrypt is built on the cipher, since the library's own bcrypt cannot be given a salt.
func (h hasher) bcrypt(password, setting string) (string, error) {
	parts := bcryptSalt.FindStringSubmatch(setting)
	if parts == nil {
		return "", errSalt()
	}
	cost, _ := strconv.Atoi(parts[2])
	salt, _ := bcryptEncoding.DecodeString(parts[3]) // the pattern has checked both
	switch {
	case cost < leastCost || cost > mostCost:
		return "", errSalt()
	case setting[2] == 'x':
		return "", pgerr.Unsupported("the faulty version 2x of bcrypt")
	}
	key := []byte(password + "\x00")
	cipher, err := blowfish.NewSaltedCipher(key, salt)
	for round := 0; round < 1<<cost && err == nil; round++ {
		blowfish.ExpandKey(key, cipher)
		blowfish.ExpandKey(salt, cipher)
		err = h.stop()
	}
	if err != nil {
		return "", err
	}
	const encryptions = 64
	text := []byte("OrpheanBeholderScryDoubt")
	for block := range slices.Chunk(text, blowfish.BlockSize) {
		for range encryptions {
			cipher.Encrypt(block, block)
		}
	}
	return parts[1] + bcryptEncoding.EncodeToString(salt) + bcryptEncoding.EncodeToString(text[:len(text)-1]), nil
}
