package source

import (
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Postgres is the scheme of a connection that is written as libpq's keywords.
const Postgres = "postgres"

// Address is a parsed CONNECTION.
type Address struct {
	Scheme string
	// Settings are under libpq's names, whatever the scheme: host, port, user, password, dbname, sslmode and so on.
	// Several hosts, and their ports, are parted by commas.
	Settings map[string]string
}

var (
	// SecretSettings are never shown, and may be references.
	SecretSettings = []string{"password", "sslpassword"}
	// FileSettings name files on the server.
	FileSettings = []string{"passfile", "sslcert", "sslkey", "sslrootcert"}
)

// ParseAddress reads a URL, or libpq's keywords and values. Any part may be a mislaid password, so no error quotes one.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL || strings.Contains(scheme, "=") {
		settings, err := parseKeywords(text)
		return Address{Postgres, settings}, err
	}
	switch scheme = strings.ToLower(scheme); scheme {
	case "postgresql":
		scheme = Postgres
	case "mariadb":
		scheme = "mysql"
	}
	settings, err := parseURL(rest)
	return Address{scheme, settings}, err
}

func errSyntax(reason string) error {
	return pgerr.New(pgerr.SyntaxError, "invalid connection string syntax: %s", reason).
		WithHint("Write 'host=… port=… user=… password=… dbname=…', or a URL such as " +
			"'postgres://user:password@host:port/database'.")
}

func parseKeywords(text string) (map[string]string, error) {
	settings := map[string]string{}
	for text != "" {
		key, rest, found := strings.Cut(text, "=")
		key = strings.TrimSpace(key)
		if !found || key == "" || strings.ContainsFunc(key, unicode.IsSpace) {
			return nil, errSyntax(`a keyword lacks its "=", or a value with spaces lacks its quotes`)
		}
		value, rest, closed := cutValue(strings.TrimSpace(rest))
		if !closed {
			return nil, errSyntax("a quoted value is not closed")
		}
		settings[key], text = value, strings.TrimSpace(rest)
	}
	return settings, nil
}

func cutValue(text string) (value, rest string, closed bool) {
	text, quoted := strings.CutPrefix(text, "'")
	var out []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
		case quoted && c == '\'', !quoted && strings.IndexByte(" \t\r\n", c) >= 0:
			return string(out), text[i+1:], true
		}
		out = append(out, text[i])
	}
	return string(out), "", !quoted
}

// parseURL reads what follows the scheme. net/url cannot, as there may be several hosts.
func parseURL(text string) (map[string]string, error) {
	text, query, _ := strings.Cut(text, "?")
	authority, database, _ := strings.Cut(text, "/")
	escaped := map[string]string{"dbname": database}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		escaped["user"], escaped["password"], _ = strings.Cut(authority[:at], ":")
		authority = authority[at+1:]
	}
	escaped["host"], escaped["port"] = splitHosts(authority)
	if strings.Trim(escaped["port"], "0123456789,") != "" || strings.Contains(database, "@") {
		return nil, errSyntax(`the port is not a number, or a "/" or "?" in the password is not written %2F or %3F`)
	}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, errSyntax(`a parameter lacks its "="`)
		}
		escaped[key] = value
	}
	settings := map[string]string{}
	for key, value := range escaped {
		plain, err := url.PathUnescape(value)
		if err != nil {
			return nil, errSyntax(`a "%" is not written %25`)
		}
		if strings.Trim(plain, ",") != "" || key == "password" && plain != "" {
			settings[key] = plain
		}
	}
	return settings, nil
}

func splitHosts(authority string) (hosts, ports string) {
	var hostList, portList []string
	for entry := range strings.SplitSeq(authority, ",") {
		host, port, err := net.SplitHostPort(strings.TrimSpace(entry))
		if err != nil {
			host = strings.Trim(entry, "[] ")
		}
		hostList, portList = append(hostList, host), append(portList, port)
	}
	return strings.Join(hostList, ","), strings.Join(portList, ",")
}

// Password is the one to log in with now. Ask for each connection, since it may be a reference.
func (a Address) Password() (string, error) { return outbound.Resolve(a.Settings["password"]) }

// Servers lists each host with its port.
func (a Address) Servers(defaultPort string) []string {
	hosts, ports := strings.Split(a.Settings["host"], ","), strings.Split(a.Settings["port"], ",")
	for i, host := range hosts {
		port := ports[min(i, len(ports)-1)]
		if port == "" {
			port = defaultPort
		}
		hosts[i] = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	}
	return hosts
}

// Origin says where the source is, and nothing of how to log in.
func (a Address) Origin() string {
	return strings.TrimSuffix(a.Scheme+"://"+strings.Join(a.Servers(""), ",")+"/"+a.Settings["dbname"], "/")
}

// Spell writes the address as ParseAddress reads it, with what conceal gives for each secret. "" leaves it out.
func (a Address) Spell(conceal func(key, secret string) string) string {
	settings := maps.Clone(a.Settings)
	for _, key := range SecretSettings {
		if settings[key] != "" {
			settings[key] = conceal(key, settings[key])
		}
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	if a.Scheme == Postgres {
		return Keywords(settings)
	}
	var query []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if key != "host" && key != "port" && key != "dbname" {
			query = append(query, key+"="+escape(settings[key]))
		}
	}
	place := a.Scheme + "://" + strings.Join(a.Servers(""), ",") + "/" + escape(settings["dbname"])
	return strings.TrimSuffix(strings.TrimSuffix(place, "/")+"?"+strings.Join(query, "&"), "?")
}

// Keywords writes settings as libpq reads them.
func Keywords(settings map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value := settings[key]
		if value == "" || strings.ContainsAny(value, `'\`) || strings.ContainsFunc(value, unicode.IsSpace) {
			value = "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
		}
		pairs = append(pairs, key+"="+value)
	}
	return strings.Join(pairs, " ")
}

func escape(text string) string {
	return strings.NewReplacer("&", "%26", "@", "%40").Replace(url.PathEscape(text))
}
