// Package inet is the types inet, a host's address with the length of its network's prefix, and cidr, a network.
//
// Both are held and stored as the address's 4 or 16 bytes, and then that length.
package inet

import (
	"cmp"
	"net/netip"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Cidr is an Inet whose bits after the prefix are zero.
var (
	Inet = types.Declare(&types.Type{
		OID: 869, Name: "inet", Category: types.CategoryNetwork, Preferred: true, Rep: types.RepText,
		Size: types.Varying,
	}, 1041)
	Cidr = types.Declare(&types.Type{
		OID: 650, Name: "cidr", Category: types.CategoryNetwork, Rep: types.RepText, Size: types.Varying, KeyedAs: Inet,
	}, 651)
)

func init() {
	types.Define(Inet, codec(Inet))
	types.Define(Cidr, codec(Cidr))
	builtin.Register(builtin.Comparisons(Inet), builtin.MinMax(Inet), casts(), operators, functions)
}

// Host is the inet of an address alone.
func Host(address netip.Addr) types.Value { return types.Of(holdHost(address)) }

func holdHost(address netip.Addr) string { return hold(netip.PrefixFrom(address, address.BitLen())) }

func hold(p netip.Prefix) string { return string(append(p.Addr().AsSlice(), byte(p.Bits()))) }

// open gives an invalid prefix for what hold has not made.
func open(held string) netip.Prefix {
	if held == "" {
		return netip.Prefix{}
	}
	address, _ := netip.AddrFromSlice([]byte(held[:len(held)-1]))
	return netip.PrefixFrom(address, int(held[len(held)-1]))
}

func codec(t *types.Type) types.Codec[string] {
	c := types.TextCodec()
	c.Parse = func(_ types.Env, text string) (string, error) { return parse(t, text) }
	c.AppendText = func(_ types.Env, buf []byte, held string) []byte { return appendText(buf, open(held), t == Cidr) }
	c.ParseBinary = func(_ types.Env, data []byte) (string, error) { return parseBinary(t, data) }
	c.AppendBinary = func(_ types.Env, buf []byte, held string) []byte {
		p := open(held)
		buf = append(buf, wireFamily(p), byte(p.Bits()), byte(types.Of(t == Cidr).Int()), byte(len(held)-1))
		return append(buf, held[:len(held)-1]...)
	}
	c.LoadStored = func(data string) (string, error) {
		if !open(data).IsValid() {
			return "", types.ErrStored(t)
		}
		return data, nil
	}
	c.Compare = func(a, b string) int { return compare(open(a), open(b)) }
	c.AppendKey = func(buf []byte, held string) []byte {
		p := open(held)
		return append(append(append(buf, wireFamily(p)), hold(p.Masked())...), held[:len(held)-1]...)
	}
	return c
}

// compare puts IPv4 first, and a network before all that is in it.
func compare(a, b netip.Prefix) int {
	return cmp.Or(a.Masked().Addr().Compare(b.Masked().Addr()), cmp.Compare(a.Bits(), b.Bits()),
		a.Addr().Compare(b.Addr()))
}

func wireFamily(p netip.Prefix) byte {
	if p.Addr().Is4() {
		return 2
	}
	return 3
}

// parseBinary reads the family, the prefix's length, a flag that means nothing, and the address after its length.
func parseBinary(t *types.Type, data []byte) (string, error) {
	if len(data) < 4 || int(data[3]) != len(data)-4 {
		return "", types.ErrBinaryFormat()
	}
	held := string(data[4:]) + string(data[1:2])
	if p := open(held); !p.IsValid() || wireFamily(p) != data[0] || t == Cidr && p != p.Masked() {
		return "", pgerr.New(pgerr.InvalidBinaryRepresentation, `invalid external "%s" value`, t)
	}
	return held, nil
}
