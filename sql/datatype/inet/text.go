package inet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// unsaid is the length of a prefix that a text leaves out.
const unsaid = -1

func parse(t *types.Type, text string) (string, error) {
	address, length, hasLength := strings.Cut(text, "/")
	bits := unsaid
	if hasLength {
		n, err := strconv.ParseUint(length, 10, 8)
		if err != nil {
			return "", types.ErrSyntax(t, text)
		}
		bits = int(n)
	}
	var p netip.Prefix
	switch {
	case strings.Contains(address, ":"):
		p = parseV6(address, bits)
	case t == Cidr:
		p = parseNetwork(address, bits)
	default:
		p = parseHost(address, bits)
	}
	switch {
	case !p.IsValid():
		return "", types.ErrSyntax(t, text)
	case t == Cidr && p != p.Masked():
		return "", pgerr.New(pgerr.InvalidTextRepresentation, `invalid cidr value: "%s"`, text).
			WithDetail("Value has bits set to right of mask.")
	}
	return hold(p), nil
}

// parseV6, parseHost and parseNetwork give an invalid prefix for a malformed text.
func parseV6(text string, bits int) netip.Prefix {
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" {
		return netip.Prefix{}
	}
	if bits == unsaid {
		bits = address.BitLen()
	}
	return netip.PrefixFrom(address, bits)
}

// parseHost lets a text leave out the octets that are not wholly in the prefix.
func parseHost(text string, bits int) netip.Prefix {
	octets := decimalOctets(strings.TrimSuffix(text, "."))
	if bits == unsaid {
		bits = 32
	}
	if len(octets) < bits/8 {
		return netip.Prefix{}
	}
	return prefixOf(octets, bits)
}

// parseNetwork takes a missing length from the address's class, or from its octets if those say more.
func parseNetwork(text string, bits int) netip.Prefix {
	octets := decimalOctets(text)
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		var err error
		if octets, err = hex.DecodeString(digits + "0"[:len(digits)%2]); err != nil {
			return netip.Prefix{}
		}
	}
	switch {
	case bits != unsaid || len(octets) == 0:
	case string(octets) == "\xe0":
		bits = 4 // all of multicast
	default:
		bits = max(classBits(octets[0]), 8*len(octets))
	}
	return prefixOf(octets, bits)
}

func classBits(first byte) int {
	switch {
	case first >= 240:
		return 32
	case first >= 224 || first < 128:
		return 8
	case first >= 192:
		return 24
	}
	return 16
}

// decimalOctets gives nil for a malformed text. Unlike netip, it takes leading zeros and fewer than four.
func decimalOctets(text string) (octets []byte) {
	for _, digits := range strings.SplitN(text, ".", 4) {
		n, err := strconv.ParseUint(digits, 10, 8)
		if err != nil {
			return nil
		}
		octets = append(octets, byte(n))
	}
	return octets
}

func prefixOf(octets []byte, bits int) netip.Prefix {
	var address [4]byte
	if len(octets) == 0 || copy(address[:], octets) < len(octets) {
		return netip.Prefix{}
	}
	return netip.PrefixFrom(netip.AddrFrom4(address), bits)
}

// appendText leaves out the length of a prefix that is the whole address, unless told otherwise.
func appendText(buf []byte, p netip.Prefix, withLength bool) []byte {
	buf = appendAddress(buf, p.Addr())
	if withLength || !p.IsSingleIP() {
		buf = fmt.Appendf(buf, "/%d", p.Bits())
	}
	return buf
}

func appendAddress(buf []byte, address netip.Addr) []byte {
	if lead, v4, found := embeddedV4(address); found {
		return v4.AppendTo(append(buf, lead...))
	}
	return address.AppendTo(buf)
}

// embeddedV4 finds the IPv4 address with which an IPv6 one is written, and what goes before it.
func embeddedV4(address netip.Addr) (lead string, v4 netip.Addr, found bool) {
	octets := address.As16()
	v4 = netip.AddrFrom4([4]byte(octets[12:]))
	if address.Is4In6() {
		return "::ffff:", v4, true
	}
	return "::", v4, [12]byte(octets[:]) == [12]byte{} && octets[12]|octets[13] != 0
}

// abbreviate writes a network without the octets or groups that are wholly after its prefix.
func abbreviate(p netip.Prefix) string {
	var address string
	switch lead, v4, found := embeddedV4(p.Addr()); {
	case p.Addr().Is4():
		address = leadingOctets(p.Addr(), max(1, (p.Bits()+7)/8))
	case found && p.Bits() > 96:
		address = lead + leadingOctets(v4, max(2, (p.Bits()-96+7)/8))
	default:
		address = leadingGroups(p.Addr(), max(2, (p.Bits()+15)/16))
	}
	return fmt.Sprintf("%s/%d", address, p.Bits())
}

func leadingOctets(address netip.Addr, count int) string {
	return strings.Join(strings.Split(address.String(), ".")[:count], ".")
}

// leadingGroups writes :: for the longest run of zeros, even if that is one group.
func leadingGroups(address netip.Addr, count int) string {
	groups, octets := make([]string, count), address.As16()
	run, longest, end := 0, 0, 0
	for i := range groups {
		groups[i] = strconv.FormatUint(uint64(binary.BigEndian.Uint16(octets[2*i:])), 16)
		if run++; groups[i] != "0" {
			run = 0
		} else if run > longest {
			longest, end = run, i+1
		}
	}
	if longest == 0 {
		return strings.Join(groups, ":")
	}
	return strings.Join(groups[:end-longest], ":") + "::" + strings.Join(groups[end:], ":")
}
