package collation

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"
)

// Indexes store these keys. If this fails after a change here or in x/text, raise KeyVersion.
func TestKeysChangeOnlyWithTheirVersion(t *testing.T) {
	const want = "cldr23.1 8a145eac8e23d623"
	sum := sha256.New()
	for _, locale := range []string{"und", "sv", "da", "zh", "de-u-co-phonebk", "und-u-ka-shifted-kc-kn-ks-level1"} {
		c := must(0, Definition{Provider: ICU, Locale: locale})
		for r := rune(1); r < 0x5000; r += 3 {
			sum.Write([]byte(c.SortKey(string(r) + "a-10")))
		}
	}
	if got := fmt.Sprintf("%s %.8x", KeyVersion, sum.Sum(nil)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPredefinedCollationsHaveTheirOwnOIDs(t *testing.T) {
	for _, named := range Predefined() {
		if got := NameOf(named.ID); got != named.Name {
			t.Errorf("%s has the OID of %s", named.Name, got)
		}
	}
}

func TestAStoredVersionIsKept(t *testing.T) {
	var c Collation
	if err := json.Unmarshal([]byte(`{"provider": "i", "locale": "sv", "version": "older"}`), &c); err != nil {
		t.Fatal(err)
	}
	if !c.IsOutdated() || c.Current().IsOutdated() || c.Compare("ä", "z") <= 0 {
		t.Errorf("read as %+v", c)
	}
}
