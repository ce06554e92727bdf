package session

import (
	"crypto/tls"
	"net"
	"strings"

	"github.com/freshetdb/freshet/sql/datatype/inet"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Socket describes a client's connection. It never changes.
type Socket struct {
	Client, Server net.Addr
	// TLS is nil unless the connection is encrypted.
	TLS *tls.ConnectionState
}

// hostAndPort are NULL for a Unix socket.
func hostAndPort(address net.Addr) (host, port types.Value) {
	if tcp, ok := address.(*net.TCPAddr); ok {
		return inet.Host(tcp.AddrPort().Addr().Unmap().WithZone("")), types.Int(tcp.Port)
	}
	return types.Null, types.Null
}

// endFunctions declares the functions that tell of one end of the session's socket.
func (d *Directory) endFunctions(prefix string, end func(Socket) net.Addr) []run.Function {
	read := func(f *run.Frame) (host, port types.Value) {
		if s := d.sessionOf(f); s != nil {
			return hostAndPort(end(s.socket))
		}
		return types.Null, types.Null
	}
	return []run.Function{
		fact(prefix+"_addr", inet.Inet, func(f *run.Frame) types.Value { host, _ := read(f); return host }),
		fact(prefix+"_port", types.Int4, func(f *run.Frame) types.Value { _, port := read(f); return port }),
	}
}

// socketRows has a row for each client that the reader may watch.
func (d *Directory) socketRows(describe func(Socket) record) func(*run.Frame) []record {
	return func(f *run.Frame) (rows []record) {
		for _, s := range d.list() {
			if processID, role := s.identity(); mayWatch(f, role) {
				row := describe(s.socket)
				row["pid"] = types.Int(processID)
				rows = append(rows, row)
			}
		}
		return rows
	}
}

func describeTLS(socket Socket) record {
	if socket.TLS == nil {
		return record{"ssl": types.Of(false)}
	}
	cipher, keyBits := tls.CipherSuiteName(socket.TLS.CipherSuite), 256
	if strings.Contains(cipher, "_128_") {
		keyBits = 128
	}
	return record{
		"ssl": types.Of(true), "version": types.Of(strings.Replace(tls.VersionName(socket.TLS.Version), " ", "v", 1)),
		"cipher": types.Of(cipher), "bits": types.Int(keyBits),
	}
}
