// Package collation says how text is ordered, and which of its characters are letters with a case.
//
// A collation is data that describes itself, so a column or an index stores it whole. The methods take nil for the
// locale C, which orders by bytes and knows only ASCII.
package collation

import (
	"cmp"
	"encoding/json"
	"strings"

	"golang.org/x/text/collate"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Provider is whose names and habits a locale follows, as pg_collation spells it. No library of theirs is used.
type Provider string

// The providers.
const (
	Libc    Provider = "c"
	ICU     Provider = "i"
	Builtin Provider = "b"
)

// Providers has them by their names in SQL.
var Providers = map[string]Provider{"libc": Libc, "icu": ICU, "builtin": Builtin}

func (p Provider) String() string {
	return map[Provider]string{Libc: "libc", ICU: "icu", Builtin: "builtin"}[p]
}

// Definition is all that decides how a collation behaves.
type Definition struct {
	Provider Provider `json:"provider"`
	Locale   string   `json:"locale"`
	// Ctype is the locale of the letters, which only Libc has apart.
	Ctype string `json:"ctype,omitempty"`
	// Nondeterministic makes texts equal that sort alike. Otherwise their bytes break the tie.
	Nondeterministic bool `json:"nondeterministic,omitempty"`
}

// Collation never changes once it is made.
type Collation struct {
	// ID is its OID, or zero for a database's locale.
	ID uint32 `json:"id,omitempty"`
	Definition
	// Version is that of the sort keys when the collation was made. It is empty if it has none.
	Version string `json:"version,omitempty"`

	letters letters
	// order is nil if texts sort by their bytes.
	order *order
}

// KeyVersion must change whenever a sort key does. Its last number counts the changes that are this package's own.
var KeyVersion = "cldr" + collate.CLDRVersion + ".1"

// New checks a definition.
func New(id uint32, d Definition) (_ *Collation, err error) {
	c := &Collation{ID: id, Definition: d}
	switch {
	case d.Nondeterministic && d.Provider != ICU:
		err = pgerr.New(pgerr.FeatureNotSupported, "nondeterministic collations not supported with this provider")
	case d.Provider == Builtin:
		err = c.readBuiltin()
	case d.Provider == ICU:
		err = c.readICU()
	default:
		c.Ctype = cmp.Or(d.Ctype, d.Locale)
		err = c.readLibc()
	}
	if c.order != nil {
		c.Version = KeyVersion
	}
	return c, err
}

// UnmarshalJSON keeps the stored Version.
func (c *Collation) UnmarshalJSON(data []byte) error {
	type fields Collation
	var stored fields
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	made, err := New(stored.ID, stored.Definition)
	*c, c.Version = *made, stored.Version
	return err
}

// Current is the collation with today's Version.
func (c *Collation) Current() *Collation {
	if !c.IsOutdated() {
		return c
	}
	current := *c
	current.Version = KeyVersion
	return &current
}

// IsOutdated reports whether keys that were stored under it may differ from today's.
func (c *Collation) IsOutdated() bool { return !c.SortsByBytes() && c.Version != KeyVersion }

// OID is zero for nil.
func (c *Collation) OID() uint32 {
	if c == nil {
		return 0
	}
	return c.ID
}

// Alike reports whether two collations, or two nils, are defined the same.
func Alike(a, b *Collation) bool {
	return a == b || a != nil && b != nil && a.Definition == b.Definition
}

// SortsByBytes reports whether it orders texts by their code points.
func (c *Collation) SortsByBytes() bool { return c == nil || c.order == nil }

// EqualsByBytes reports whether it is deterministic.
func (c *Collation) EqualsByBytes() bool { return c == nil || !c.Nondeterministic }

// Compare orders two texts.
func (c *Collation) Compare(a, b string) int {
	if a != b && !c.SortsByBytes() {
		if order := c.order.compare(a, b); order != 0 || c.Nondeterministic {
			return order
		}
	}
	return strings.Compare(a, b)
}

// SortKey has the order of a text, ties aside. It is for a collation that does not sort by bytes.
func (c *Collation) SortKey(s string) string { return c.order.key(s) }
