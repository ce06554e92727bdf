// Package jdbc reads JDBC URLs as the Java drivers of MySQL, MariaDB and PostgreSQL do.
//
// Most parameters tune a Java driver, and mean nothing here. One that bears on TLS is either honoured or refused, so
// that no spelling or mistake leaves a connection less safe than was asked. A URL may hold a password, so no error
// repeats it.
package jdbc

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// URL is where a JDBC URL points, and with what login.
type URL struct {
	// Driver is mysql, mariadb or postgresql.
	Driver            string
	Address, Database string
	User, Password    string
	// parameters have their names in lower case.
	parameters map[string]string
}

var errForm = errors.New("must be jdbc:mysql://HOST:PORT/DATABASE or jdbc:postgresql://HOST:PORT/DATABASE")

// Parse reads a URL. Its TLS settings are checked when a driver's config is made from it.
func Parse(text string) (*URL, error) {
	// Java gives "#" no meaning, so it hides no parameter.
	location, query, _ := strings.Cut(strings.TrimPrefix(text, "jdbc:"), "?")
	parsed, err := url.Parse(location)
	if err != nil || parsed.Host == "" || !slices.Contains([]string{"mysql", "mariadb", "postgresql"}, parsed.Scheme) {
		return nil, errForm
	}
	if strings.Contains(location, "=") {
		return nil, errors.New(`parameters must follow a "?"`)
	}
	parameters, err := parseParameters(query)
	if err != nil {
		return nil, err
	}
	return &URL{
		Driver: parsed.Scheme, Address: parsed.Host, Database: strings.TrimPrefix(parsed.Path, "/"),
		User: parameters["user"], Password: parameters["password"], parameters: parameters,
	}, nil
}

// strayTLS finds a TLS setting that a wrong separator has made part of another parameter's value.
var strayTLS = regexp.MustCompile(`(?i)[;?, ]\w*(ssl|tls)\w*(=|$)`)

func parseParameters(query string) (map[string]string, error) {
	parameters := map[string]string{}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		name = strings.ToLower(strings.TrimSpace(unescape(name)))
		if name != "password" && name != "options" && strayTLS.MatchString(value) {
			return nil, errors.New(`parameters must be parted by "&"`)
		}
		value = unescape(value)
		earlier, repeated := parameters[name]
		if repeated && earlier != value && aboutTLS.MatchString(name) {
			return nil, fmt.Errorf("the TLS setting %q is given twice", name)
		}
		parameters[name] = value
	}
	return parameters, nil
}

// unescape leaves text with a bare "%" as it is.
func unescape(text string) string {
	plain, err := url.QueryUnescape(text)
	if err != nil {
		return text
	}
	return plain
}

var aboutTLS = regexp.MustCompile(`ssl|tls|cert|truststore|keystore|encrypt|gssenc|channel_?binding|socketfactory`)

// checkTLSNames refuses a parameter that bears on TLS and is not among those understood.
func (u *URL) checkTLSNames(understood ...string) error {
	for _, name := range slices.Sorted(maps.Keys(u.parameters)) {
		isName := func(other string) bool { return strings.EqualFold(name, other) }
		if aboutTLS.MatchString(name) && !slices.ContainsFunc(understood, isName) {
			supported := strings.Join(understood, ", ")
			return fmt.Errorf("the TLS setting %q is not understood (supported: %s)", name, supported)
		}
	}
	return nil
}

func (u *URL) get(name string) (value string, given bool) {
	value, given = u.parameters[strings.ToLower(name)]
	return value, given
}

// settings reads the parameters of a URL that have a few possible values, and keeps the first error.
type settings struct {
	*URL
	err error
}

// choice gives a parameter's value in lower case, or "" if it is left out.
func (s *settings) choice(name string, values ...string) string {
	value, given := s.get(name)
	if given && !slices.Contains(values, strings.ToLower(value)) {
		s.refuse(name, "one of "+strings.Join(values, ", "))
	}
	return strings.ToLower(value)
}

// truth gives "true", "false", or "" if the parameter is left out. A bare name is true.
func (s *settings) truth(name string) string {
	value, given := s.get(name)
	value = strings.ToLower(value)
	switch {
	case !given:
		return ""
	case slices.Contains([]string{"", "true", "yes", "1"}, value):
		return "true"
	case !slices.Contains([]string{"false", "no", "0"}, value):
		s.refuse(name, "true or false")
	}
	return "false"
}

func (s *settings) refuse(name, expected string) {
	s.err = cmp.Or(s.err, fmt.Errorf("the TLS setting %q must be %s", name, expected))
}
