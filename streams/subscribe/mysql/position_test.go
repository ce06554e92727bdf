package mysql

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

// Each kind of position is made from a count of transactions.
func TestPositionsKeepTheirOrderWhenStored(t *testing.T) {
	spellings := []func(int) string{
		func(n int) string { return fmt.Sprintf("mariadb:0-1-%d,7-2-9", n) },
		func(n int) string { return fmt.Sprintf("mysql:3e11fa47-71ca-11e1-9e33-c80aa9429562:1-%d", n) },
		func(n int) string { return fmt.Sprintf("file:a:b.%06d:%d", 999_990+n/10, 4+n%10*300) },
	}
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string) (position, int, int) {
			kind, count := rapid.IntRange(0, 2).Draw(t, name+" kind"), rapid.IntRange(2, 200).Draw(t, name)
			p, err := parsePosition(spellings[kind](count))
			if err != nil || p.String() != spellings[kind](count) {
				t.Fatalf("%s reads back as %v, %v", spellings[kind](count), p, err)
			}
			return p, kind, count
		}
		a, aKind, aCount := draw("a")
		b, bKind, bCount := draw("b")
		if want := aKind == bKind && aCount >= bCount; a.Reached(b) != want {
			t.Fatalf("%s has reached %s: want %t", a, b, want)
		}
	})
	for _, text := range []string{"", "0/16B3748", "file:", "file:a:b", "mariadb:1", "mysql:x"} {
		if _, err := parsePosition(text); err == nil {
			t.Errorf("%q was read as a position", text)
		}
	}
}
