package source

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func keep(_, secret string) string { return secret }

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		` host = h  password='a b\'c' port=1 `:         `host=h password='a b\'c' port=1`,
		`host=h password=http://x`:                     `host=h password=http://x`,
		`postgresql://u:p%40:s@a:1,[::1]/d?sslmode=no`: `dbname=d host=a,::1 password=p@:s port=1, sslmode=no user=u`,
		`MariaDB://u:env:X@h/d`:                        `mysql://h/d?password=env:X&user=u`,
		`kafka://a:1, b:2/`:                            `kafka://a:1,b:2`,
	} {
		if address, err := ParseAddress(text); err != nil || address.Spell(keep) != want {
			t.Errorf("%s gave %s and %v", text, address.Spell(keep), err)
		}
	}
	for _, text := range []string{"hunter2", "password='hunter2", "host=h password=x hunter2", "x://u:hunter2?@h", "x://u:hunter2%@h"} {
		if _, err := ParseAddress(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestAnAddressReadsBackAsItIsSpelled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-c '\\@:/?&=%+é]{0,6}x`)
		address := Address{rapid.SampledFrom([]string{Postgres, "mysql"}).Draw(t, "scheme"), map[string]string{
			"host": "h", "user": value.Draw(t, "user"), "password": value.Draw(t, "password"), "dbname": value.Draw(t, "dbname"),
		}}
		read, err := ParseAddress(address.Spell(keep))
		if err != nil || read.Scheme != address.Scheme || !maps.Equal(read.Settings, address.Settings) {
			t.Fatalf("%s gave %v and %v", address.Spell(keep), read, err)
		}
	})
}
