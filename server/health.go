package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/freshetdb/freshet/server/wire"
)

// CheckHealth asks a server with these addresses whether it takes connections. With no HTTP port,
// it asks the SQL port.
func CheckHealth(ctx context.Context, addresses Addresses) error {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ask, address := askHTTP, reachable(addresses.HTTP)
	if addresses.HTTP == httpOff {
		ask, address = askSQL, reachable(addresses.Listen)
	}
	if err := ask(ctx, address); err != nil {
		return fmt.Errorf("no healthy server at %s: %w", address, err)
	}
	return nil
}

// reachable turns an address that stands for all of the machine's into one that can be dialled.
func reachable(address string) string {
	host, port, err := net.SplitHostPort(address)
	if ip, _ := netip.ParseAddr(host); err == nil && (host == "" || ip.IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}

func askHTTP(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
	if err != nil {
		return err
	}
	// A transport of its own follows no redirect and uses no proxy.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answers %s", response.Status)
	}
	return nil
}

func askSQL(ctx context.Context, address string) error {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if _, err = socket.Write(wire.Ping()); err == nil {
		_, err = io.ReadFull(socket, make([]byte, 1))
	}
	return err
}
