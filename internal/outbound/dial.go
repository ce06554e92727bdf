// Package outbound holds the rules for connections that Freshet opens on a user's behalf: which
// addresses may be dialled, and how a secret is named without being stored.
package outbound

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"time"
)

// DefaultDeny is the default of --deny-outbound: the link-local ranges, where most clouds keep their
// metadata services, and then the other addresses of AWS's, Google's, Azure's and Alibaba's.
const DefaultDeny = "169.254.0.0/16,fe80::/10,fd00:ec2::/32,fd20:ce::254,168.63.129.16,100.100.100.200"

const dialTimeout = 10 * time.Second

// Dialer opens connections to any address outside its deny list. The zero Dialer denies nothing.
type Dialer struct {
	denied  []netip.Prefix
	timeout time.Duration
}

// WithTimeout returns a dialer that allows this long for a connection, in place of the default.
func (d Dialer) WithTimeout(timeout time.Duration) Dialer {
	d.timeout = timeout
	return d
}

// NewDialer reads a deny list: ranges in CIDR notation or single addresses, parted by commas.
func NewDialer(deny string) (Dialer, error) {
	var dialer Dialer
	for entry := range strings.SplitSeq(deny, ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		prefix, err := parseRange(entry)
		if err != nil {
			return Dialer{}, fmt.Errorf("--deny-outbound: %q is not an address range such as 10.0.0.0/8", entry)
		}
		dialer.denied = append(dialer.denied, prefix)
	}
	return dialer, nil
}

func parseRange(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	return netip.ParsePrefix(text)
}

// DialContext connects as [net.Dialer] does. The deny list is checked on each resolved address
// just before connecting, so a name cannot pass the check and then resolve to something else.
func (d Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	timeout := cmp.Or(d.timeout, dialTimeout)
	dialer := net.Dialer{Timeout: timeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return fmt.Errorf("only TCP addresses can be dialled, not %q", resolved)
		}
		return d.Check(target.Addr())
	}}
	return dialer.DialContext(ctx, network, address)
}

// Check returns an error that names the flag if the address is denied.
func (d Dialer) Check(address netip.Addr) error {
	for _, spelling := range spellings(address) {
		for _, prefix := range d.denied {
			if prefix.Contains(spelling) {
				return fmt.Errorf("connections to %s are refused by --deny-outbound (%s)", address, prefix)
			}
		}
	}
	return nil
}

// spellings lists the addresses that reach the same host. A zone or an IPv4-mapped form would
// otherwise match no prefix, and the unspecified address connects to loopback.
func spellings(address netip.Addr) []netip.Addr {
	plain := address.WithZone("").Unmap()
	all := []netip.Addr{plain, netip.AddrFrom16(plain.As16())}
	if plain.IsUnspecified() {
		all = append(all, netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback())
	}
	return all
}
