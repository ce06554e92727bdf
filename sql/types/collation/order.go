package collation

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/freshetdb/freshet/internal/valuesize"
)

// order is a language's, by the Unicode Collation Algorithm. Any goroutine may use it.
//
// Texts are compared by their keys, since the library's direct comparison disagrees with those under some settings.
type order struct{ makers sync.Pool }

// keyMaker builds a key level by level.
type keyMaker struct {
	// levels follow each other. The library has no level for case alone, so that is this package's.
	levels        []func(key []byte, s string) []byte
	first, second []byte
}

// habits are the settings that a language has unless others are given.
var habits = map[string]settings{"da": {"kf": "upper"}, "da-DK": {"kf": "upper"}, "fr-CA": {"kb": "true"}}

func newOrder(tag language.Tag, given settings) *order {
	all := settings{"ks": "level3"}
	maps.Copy(all, habits[tag.String()])
	maps.Copy(all, given)
	return &order{sync.Pool{New: func() any { return newKeyMaker(tag, all) }}}
}

func newKeyMaker(tag language.Tag, given settings) *keyMaker {
	m, strength := &keyMaker{}, given["ks"]
	seesVariants := strength != "level1" && strength != "level2"
	switch upperFirst := given["kf"] == "upper"; {
	case !seesVariants && given["kc"] == "true":
		m.levels = append(m.levels, weights(tag, given, strength), caseLevel(upperFirst))
	case seesVariants && (upperFirst || given["kc"] == "true"):
		m.levels = append(m.levels, weights(tag, given, "level2"), caseLevel(upperFirst), weights(tag, given, strength))
	default:
		m.levels = append(m.levels, weights(tag, given, strength))
	}
	if strength == "identic" {
		m.levels = append(m.levels, norm.NFD.AppendString)
	}
	return m
}

// weights are the library's levels, up to a strength.
func weights(tag language.Tag, given settings, strength string) func([]byte, string) []byte {
	for _, key := range []string{"co", "ka", "kb"} {
		tag, _ = tag.SetTypeForKey(key, given[key]) // the settings have been checked
	}
	tag, _ = tag.SetTypeForKey("ks", strength)
	collator, buffer := collate.New(tag), &collate.Buffer{}
	return func(key []byte, s string) []byte {
		if given["kn"] == "true" {
			s = numbers.ReplaceAllStringFunc(s, withLength)
		}
		buffer.Reset()
		return append(key, collator.KeyFromString(buffer, s)...)
	}
}

var numbers = regexp.MustCompile(`[0-9]+`)

// withLength makes numbers sort by value. The library's own way loses the letter after a zero.
func withLength(digits string) string {
	digits = strings.TrimLeft(digits, "0")
	length := strconv.Itoa(len(digits))
	return strconv.Itoa(len(length)-1) + length + digits
}

func caseLevel(upperFirst bool) func([]byte, string) []byte {
	return func(key []byte, s string) []byte {
		for _, r := range s {
			switch {
			case !unicode.IsLetter(r):
			case unicode.IsUpper(r) == upperFirst:
				key = append(key, 1)
			default:
				key = append(key, 2)
			}
		}
		return key
	}
}

func (m *keyMaker) appendKey(key []byte, s string) []byte {
	const longBytes, keyBytesPerByte = 64 << 10, 16
	if len(s) > longBytes {
		valuesize.Require(len(s) * keyBytesPerByte)
	}
	for i, level := range m.levels {
		if i > 0 {
			key = append(key, 0, 0, 0) // below any weight, and below the library's own separator with a weight after it
		}
		key = level(key, s)
	}
	return key
}

func (o *order) key(s string) string {
	m := o.makers.Get().(*keyMaker)
	defer o.makers.Put(m)
	m.first = m.appendKey(m.first[:0], s)
	return string(m.first)
}

func (o *order) compare(a, b string) int {
	m := o.makers.Get().(*keyMaker)
	defer o.makers.Put(m)
	m.first, m.second = m.appendKey(m.first[:0], a), m.appendKey(m.second[:0], b)
	return bytes.Compare(m.first, m.second)
}

// hasVariant reports whether a language has an order of that name, such as the German phone book's.
func hasVariant(tag language.Tag, variant string) bool {
	base, _ := tag.Base()
	return variant == "standard" || slices.ContainsFunc(collate.Supported(), func(other language.Tag) bool {
		otherBase, _ := other.Base()
		return otherBase == base && other.TypeForKey("co") == variant
	})
}
