package outbound

import (
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/freshetdb/freshet/sql/pgerr"
)

const (
	envPrefix  = "env:"
	filePrefix = "file:"
	// sharedVariables starts the names of the variables that any role may refer to.
	sharedVariables = "FRESHET_SECRET_"
	maxSecretBytes  = 1 << 20
)

// IsReference reports whether a secret is written as env:NAME or file:PATH.
func IsReference(secret string) bool {
	return strings.HasPrefix(secret, envPrefix) || strings.HasPrefix(secret, filePrefix)
}

// Authorize checks that a role may name a secret. Were any reference open to all, a user could
// have the server's environment or files sent to a host of their own. Call it whenever a secret
// is set, and again whenever its destination changes.
func Authorize(secret string, superuser bool) error {
	if superuser {
		return nil
	}
	if strings.HasPrefix(secret, filePrefix) {
		return pgerr.New(pgerr.InsufficientPrivilege, "only a superuser may name a file on the server")
	}
	if name, found := strings.CutPrefix(secret, envPrefix); found && !strings.HasPrefix(name, sharedVariables) {
		return pgerr.New(pgerr.InsufficientPrivilege, "only a superuser may name the environment variable %q", name).
			WithHint("Other roles may name variables that start with %s.", sharedVariables)
	}
	return nil
}

// Placeholder is what a dump gives for a secret: a reference as it is, and for a literal a reference
// to a variable with these names in its own. That is not a shared variable, as the secret was not.
func Placeholder(secret string, names ...string) string {
	if IsReference(secret) {
		return secret
	}
	words := strings.FieldsFunc(strings.ToUpper(strings.Join(names, " ")), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return envPrefix + "FRESHET_PLACEHOLDER_" + strings.Join(words, "_")
}

// Resolve returns what a reference holds now, or a literal secret as it is. An error names the
// reference and never a value.
func Resolve(secret string) (string, error) {
	if name, found := strings.CutPrefix(secret, envPrefix); found {
		if value := os.Getenv(name); value != "" {
			return value, nil
		}
		return "", pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"environment variable %q is not set, or is empty", name)
	}
	if path, found := strings.CutPrefix(secret, filePrefix); found {
		return readSecret(path)
	}
	return secret, nil
}

// readSecret drops the line end that editors and echo leave in a file.
func readSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", pgerr.New(pgerr.UndefinedFile, "could not read a secret: %v", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSecretBytes+1))
	value := strings.TrimRight(string(content), "\r\n")
	switch {
	case err != nil:
		return "", pgerr.New(pgerr.IOError, "could not read a secret: %v", err)
	case len(content) > maxSecretBytes:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "secret file %q is larger than %d bytes", path, maxSecretBytes)
	case value == "":
		return "", pgerr.New(pgerr.ObjectNotInPrerequisiteState, "secret file %q is empty", path)
	}
	return value, nil
}
