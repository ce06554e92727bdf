package inet

import (
	"math/big"
	"net/netip"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// of lifts a function of a prefix, and test one of two.
func of[R types.Native](f func(p netip.Prefix) R) builtin.Scalar {
	return builtin.Pure(func(held string) R { return f(open(held)) })
}

func test(holds func(a, b netip.Prefix) bool) builtin.Scalar {
	return builtin.Pure2(func(a, b string) bool { return holds(open(a), open(b)) })
}

func casts() []builtin.Function {
	list := []builtin.Function{
		builtin.CastFn(Cidr, Inet, builtin.Implicit, nil), builtin.CastFn(Inet, Cidr, builtin.Assignment, of(network)),
	}
	inFull := of(func(p netip.Prefix) string { return string(appendText(nil, p, true)) })
	for _, t := range []*types.Type{types.Text, types.Varchar, types.Bpchar} {
		list = append(list, builtin.CastFn(Inet, t, builtin.Assignment, inFull))
	}
	return list
}

var operators = []builtin.Function{
	builtin.Fn(">>=", types.Bool, test(contains), Inet, Inet),
	builtin.Fn("<<=", types.Bool, test(func(a, b netip.Prefix) bool { return contains(b, a) }), Inet, Inet),
	builtin.Fn(">>", types.Bool, test(exceeds), Inet, Inet),
	builtin.Fn("<<", types.Bool, test(func(a, b netip.Prefix) bool { return exceeds(b, a) }), Inet, Inet),
	builtin.Fn("&&", types.Bool, test(netip.Prefix.Overlaps), Inet, Inet),
	builtin.Fn("~", Inet, of(func(p netip.Prefix) string {
		return hold(netip.PrefixFrom(invert(p.Addr()), p.Bits()))
	}), Inet),
	builtin.Fn("&", Inet, bitwise("AND", and), Inet, Inet),
	builtin.Fn("|", Inet, bitwise("OR", or), Inet, Inet),
	builtin.Fn("+", Inet, builtin.Binary(moving((*big.Int).Add)), Inet, types.Int8),
	builtin.Fn("+", Inet, builtin.Binary(func(n int64, held string) (string, error) {
		return moving((*big.Int).Add)(held, n)
	}), types.Int8, Inet),
	builtin.Fn("-", Inet, builtin.Binary(moving((*big.Int).Sub)), Inet, types.Int8),
	builtin.Fn("-", types.Int8, builtin.Binary(distance), Inet, Inet),
}

func contains(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

func exceeds(outer, inner netip.Prefix) bool {
	return outer.Bits() != inner.Bits() && contains(outer, inner)
}

func sameFamily(a, b netip.Prefix) bool { return a.Addr().Is4() == b.Addr().Is4() }

func and(a, b byte) byte { return a & b }
func or(a, b byte) byte  { return a | b }

// combine takes two addresses of one family.
func combine(a, b netip.Addr, op func(a, b byte) byte) netip.Addr {
	octets := a.AsSlice()
	for i, other := range b.AsSlice() {
		octets[i] = op(octets[i], other)
	}
	result, _ := netip.AddrFromSlice(octets)
	return result
}

func invert(address netip.Addr) netip.Addr {
	return combine(address, address, func(octet, _ byte) byte { return ^octet })
}

func errSizes(verb string) error {
	return pgerr.New(pgerr.InvalidParameterValue, "cannot %s inet values of different sizes", verb)
}

func bitwise(name string, op func(a, b byte) byte) builtin.Scalar {
	return builtin.Binary(func(x, y string) (string, error) {
		a, b := open(x), open(y)
		if !sameFamily(a, b) {
			return "", errSizes(name)
		}
		return hold(netip.PrefixFrom(combine(a.Addr(), b.Addr(), op), max(a.Bits(), b.Bits()))), nil
	})
}

func numberOf(p netip.Prefix) *big.Int { return new(big.Int).SetBytes(p.Addr().AsSlice()) }

func errOutOfRange() error { return pgerr.New(pgerr.NumericValueOutOfRange, "result is out of range") }

func moving(op func(result, a, b *big.Int) *big.Int) func(held string, n int64) (string, error) {
	return func(held string, n int64) (string, error) {
		p := open(held)
		moved := op(new(big.Int), numberOf(p), big.NewInt(n))
		if moved.Sign() < 0 || moved.BitLen() > p.Addr().BitLen() {
			return "", errOutOfRange()
		}
		address, _ := netip.AddrFromSlice(moved.FillBytes(p.Addr().AsSlice()))
		return hold(netip.PrefixFrom(address, p.Bits())), nil
	}
}

func distance(x, y string) (int64, error) {
	a, b := open(x), open(y)
	if !sameFamily(a, b) {
		return 0, errSizes("subtract")
	}
	difference := new(big.Int).Sub(numberOf(a), numberOf(b))
	if !difference.IsInt64() {
		return 0, errOutOfRange()
	}
	return difference.Int64(), nil
}

var functions = []builtin.Function{
	builtin.Fn("abbrev", types.Text,
		of(func(p netip.Prefix) string { return string(appendText(nil, p, false)) }), Inet),
	builtin.Fn("abbrev", types.Text, of(abbreviate), Cidr),
	builtin.Fn("host", types.Text,
		of(func(p netip.Prefix) string { return string(appendAddress(nil, p.Addr())) }), Inet),
	builtin.Fn("family", types.Int4, of(family), Inet),
	builtin.Fn("masklen", types.Int4, of(func(p netip.Prefix) int64 { return int64(p.Bits()) }), Inet),
	builtin.Fn("network", Cidr, of(network), Inet),
	builtin.Fn("netmask", Inet, of(func(p netip.Prefix) string { return holdHost(netmask(p)) }), Inet),
	builtin.Fn("hostmask", Inet, of(func(p netip.Prefix) string { return holdHost(invert(netmask(p))) }), Inet),
	builtin.Fn("broadcast", Inet, of(func(p netip.Prefix) string {
		return hold(netip.PrefixFrom(combine(p.Addr(), invert(netmask(p)), or), p.Bits()))
	}), Inet),
	builtin.Fn("set_masklen", Inet, resizing(hold), Inet, types.Int4),
	builtin.Fn("set_masklen", Cidr, resizing(network), Cidr, types.Int4),
	builtin.Fn("inet_same_family", types.Bool, test(sameFamily), Inet, Inet),
	builtin.Fn("inet_merge", Cidr, builtin.Binary(merge), Inet, Inet),
}

func family(p netip.Prefix) int64 {
	if p.Addr().Is4() {
		return 4
	}
	return 6
}

func network(p netip.Prefix) string { return hold(p.Masked()) }

func netmask(p netip.Prefix) netip.Addr {
	ones := combine(p.Addr(), invert(p.Addr()), or)
	return netip.PrefixFrom(ones, p.Bits()).Masked().Addr()
}

// resizing gives a prefix another length, where -1 is that of the whole address.
func resizing(finish func(netip.Prefix) string) builtin.Scalar {
	return builtin.Binary(func(held string, bits int64) (string, error) {
		address := open(held).Addr()
		if bits == -1 {
			bits = int64(address.BitLen())
		}
		p := netip.PrefixFrom(address, int(bits))
		if !p.IsValid() {
			return "", pgerr.New(pgerr.InvalidParameterValue, "invalid mask length: %d", bits)
		}
		return finish(p), nil
	})
}

// merge is the smallest network that has both.
func merge(x, y string) (string, error) {
	a, b := open(x), open(y)
	if !sameFamily(a, b) {
		return "", pgerr.New(pgerr.InvalidParameterValue, "cannot merge addresses from different families")
	}
	for !contains(a, b) {
		a = netip.PrefixFrom(a.Addr(), a.Bits()-1)
	}
	return network(a), nil
}
