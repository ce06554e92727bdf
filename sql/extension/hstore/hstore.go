// Package hstore is the extension hstore: a set of text keys, each with a text or NULL.
//
// A value is held and stored as one string, with its pairs in the order of their keys: shorter first, then by bytes. A
// pair is the key's length, the key, the value's length plus one (or 0 for NULL), and the value. Lengths are varints.
package hstore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// Type is hstore.
var Type = types.Declare(&types.Type{
	OID: types.FirstExtensionOID + 2, Name: "hstore", Extension: "hstore", Category: types.CategoryUser,
	Rep: types.RepText, Size: types.Varying,
}, types.FirstExtensionOID+3)

func init() {
	c := types.TextCodec()
	c.Parse, c.AppendText, c.ParseBinary, c.AppendBinary = parse, appendText, parseBinary, appendBinary
	c.Compare, c.AppendKey = compare, appendKey
	c.AppendJSON = func(_ types.Env, buf []byte, h string) []byte { return appendJSON(buf, h, quoted) }
	types.Define(Type, c)
	builtin.RegisterExtension(builtin.Extension{
		Name: "hstore", Version: "1.8", Trusted: true, Comment: "data type for storing sets of (key, value) pairs",
		Lacks: []string{"hstore_hash", "hstore_hash_extended", "hstore_version_diag"},
	}, comparisons(), operators(), constructors, listings(), jsonFunctions)
	builtin.RegisterSubscripts(Type, builtin.Fn("->", types.Text, fetch, Type, types.Text), assign)
}

// Pairs gives each key with its value, which is a text or NULL.
func Pairs(h string) iter.Seq2[string, types.Value] {
	return func(yield func(string, types.Value) bool) {
		for rest := h; rest != ""; {
			var key, value types.Value
			key, rest = cut(rest, 0)
			if value, rest = cut(rest, 1); !yield(key.Text(), value) {
				return
			}
		}
	}
}

// cut reads a length, less a bias, and that many bytes. It stays within a damaged value.
func cut(s string, bias uint64) (types.Value, string) {
	length, size := binary.Uvarint([]byte(s[:min(len(s), binary.MaxVarintLen32)]))
	if size <= 0 {
		return types.Null, ""
	}
	if s = s[size:]; length < bias {
		return types.Null, s
	}
	end := min(length-bias, uint64(len(s)))
	return types.Of(s[:end]), s[end:]
}

type pair struct {
	key   string
	value types.Value
}

func unpack(h string) (pairs []pair) {
	for key, value := range Pairs(h) {
		pairs = append(pairs, pair{key, value})
	}
	return pairs
}

func compareKeys(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

// pack keeps the first of the pairs with one key.
func pack(pairs []pair) (string, error) {
	slices.SortStableFunc(pairs, func(a, b pair) int { return compareKeys(a.key, b.key) })
	var packed []byte
	for _, p := range slices.CompactFunc(pairs, func(a, b pair) bool { return a.key == b.key }) {
		packed = append(binary.AppendUvarint(packed, uint64(len(p.key))), p.key...)
		if p.value.IsNull() {
			packed = append(packed, 0)
		} else {
			packed = append(binary.AppendUvarint(packed, uint64(len(p.value.Text()))+1), p.value.Text()...)
		}
		if err := valuesize.Check(len(packed)); err != nil {
			return "", err
		}
	}
	return string(packed), nil
}

// find is for one key. Use an index for many.
func find(h, wanted string) (_ types.Value, found bool) {
	for key, value := range Pairs(h) {
		if key == wanted {
			return value, true
		}
	}
	return types.Null, false
}

// index finds many keys of one value.
type index []pair

func (x index) find(key string) (_ types.Value, found bool) {
	i, found := slices.BinarySearchFunc(x, key, func(p pair, key string) int { return compareKeys(p.key, key) })
	if !found {
		return types.Null, false
	}
	return x[i].value, true
}

func (x index) has(p pair) bool {
	value, found := x.find(p.key)
	return found && value.IsNull() == p.value.IsNull() && value.Text() == p.value.Text()
}

func compare(a, b string) int {
	if a == b {
		return 0
	}
	return bytes.Compare(appendKey(nil, a), appendKey(nil, b))
}

// appendKey has PostgreSQL's order: by all the characters, then by the number of pairs, then by where those part.
func appendKey(buf []byte, h string) []byte {
	var characters, parts []byte
	count := uint32(0)
	for key, value := range Pairs(h) {
		characters, count = append(append(characters, key...), value.Text()...), count+1
		parts = binary.BigEndian.AppendUint32(parts, uint32(len(key)))
		parts = binary.BigEndian.AppendUint32(parts, uint32(len(value.Text()))<<1|uint32(types.Of(value.IsNull()).Int()))
	}
	return append(binary.BigEndian.AppendUint32(types.AppendTextKey(buf, string(characters)), count), parts...)
}
