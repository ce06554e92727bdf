package outbound

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"time"
)

// lookupTimeout is short, since a network that has a proxy may have no name service that answers.
const lookupTimeout = 3 * time.Second

// numericHost matches a host whose last part is a number, such as 2130706433 or 0x7f.1. No name has
// that form, but C's resolver reads it as an address.
var numericHost = regexp.MustCompile(`(?i)(^|\.)([0-9]+|0x[0-9a-f]*)\.?$`)

// CheckHost applies the deny list to a host that a proxy is to connect to. A name must have no
// denied address, as the proxy may choose any. One that only the proxy can resolve passes.
func (d Dialer) CheckHost(ctx context.Context, host string) error {
	if address, err := netip.ParseAddr(host); err == nil {
		return d.Check(address)
	}
	if len(d.denied) == 0 {
		return nil
	}
	if numericHost.MatchString(host) {
		return fmt.Errorf("%q is not an address in the usual form, so --deny-outbound refuses it", host)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for _, address := range addresses {
		if err := d.Check(address); err != nil {
			return err
		}
	}
	return nil
}
