package wire

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// script is a socket that reads from a reader and keeps what is written.
type script struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s *script) Write(p []byte) (int, error) { return s.out.Write(p) }

const testLimit = 1 << 30

func frame(prefix, body string) string {
	return prefix + string(binary.BigEndian.AppendUint32(nil, uint32(4+len(body)))) + body
}

var badFrames = map[string]struct {
	bytes string
	code  pgerr.Code
}{
	"unknown type":           {frame("?", ""), pgerr.ProtocolViolation},
	"password after login":   {frame("p", "x\x00"), pgerr.ProtocolViolation},
	"length below four":      {"Q\x00\x00\x00\x01", pgerr.ProtocolViolation},
	"negative length":        {"Q\xff\xff\xff\xff", pgerr.ProtocolViolation},
	"length past the limit":  {"Q\x7f\xff\xff\xff", pgerr.ProgramLimitExceeded},
	"long Sync":              {"S\x00\x10\x00\x00", pgerr.ProtocolViolation},
	"empty Query":            {frame("Q", ""), pgerr.ProtocolViolation},
	"zero byte within Query": {frame("Q", "a\x00b\x00"), pgerr.ProtocolViolation},
	"empty CopyFail":         {frame("f", ""), pgerr.ProtocolViolation},
	"Describe of nothing":    {frame("D", "X\x00"), pgerr.ProtocolViolation},
	"negative value in Bind": {
		frame("B", "\x00\x00\x00\x00\x00\x01\xff\xff\xff\xf0\x00\x00"), pgerr.ProtocolViolation,
	},
	"overlong value in Bind": {
		frame("B", "\x00\x00\x00\x00\x00\x01\x00\x00\x00\x09x\x00\x00"), pgerr.ProtocolViolation,
	},
	"missing types in Parse":  {frame("P", "\x00q\x00\x00\x02\x00\x00\x00\x17"), pgerr.ProtocolViolation},
	"Execute without a limit": {frame("E", "\x00"), pgerr.ProtocolViolation},
}

func TestBadFramesAreRefused(t *testing.T) {
	for name, bad := range badFrames {
		if _, err := NewConn(&script{in: strings.NewReader(bad.bytes)}, testLimit).
			Receive(t.Context()); !pgerr.Is(err, bad.code) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzReceive(f *testing.F) {
	for _, bad := range badFrames {
		f.Add([]byte(bad.bytes))
	}
	f.Add([]byte(frame("", "\x00\x03\x00\x02user\x00u\x00\x00")))
	f.Add([]byte(frame("p", "SCRAM-SHA-256\x00\x00\x00\x00\x03n,,")))
	f.Add([]byte(frame("P", "s\x00q\x00\x00\x01\x00\x00\x00\x17") +
		frame("B", "p\x00s\x00\x00\x01\x00\x01\x00\x01\x00\x00\x00\x01x\x00\x01\x00\x00") +
		frame("D", "Pp\x00") + frame("E", "p\x00\x00\x00\x00\x01") + frame("C", "Ss\x00") + frame("S", "") + frame("Q",
		"q\x00") + frame("d", "1") + frame("f", "no\x00")))
	f.Fuzz(func(t *testing.T, data []byte) {
		open := func() *Conn { return NewConn(&script{in: bytes.NewReader(data)}, testLimit) }
		_, startupErr := open().ReceiveStartup(nil)
		_, _, saslErr := open().BeginSASL(nil)
		conn := open()
		message, err := conn.Receive(t.Context())
		for ; err == nil; message, err = conn.Receive(t.Context()) {
			requireRoundTrip(t, message)
		}
		for _, err := range []error{startupErr, saslErr, err} {
			if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) &&
				pgerr.From(err).Code == pgerr.InternalError {
				t.Errorf("no SQLSTATE for %v", err)
			}
		}
		if cap(conn.in) > bufferBytes+4*len(data) {
			t.Errorf("%d bytes arrived and %d were allocated", len(data), cap(conn.in))
		}
	})
}

// requireRoundTrip wants a message that was accepted to read the same once it is written anew.
func requireRoundTrip(t *testing.T, message Message) {
	written, err := message.Encode(nil)
	if err != nil {
		t.Fatal(err)
	}
	again, err := NewConn(&script{in: bytes.NewReader(written)}, testLimit).Receive(t.Context())
	if err != nil {
		t.Fatalf("%q: %v", written, err)
	}
	if rewritten, _ := again.Encode(nil); !bytes.Equal(rewritten, written) {
		t.Fatalf("%q became %q", written, rewritten)
	}
}

func TestAClaimAllocatesNothing(t *testing.T) {
	conn := NewConn(&script{in: strings.NewReader("Q\x30\x00\x00\x00select")}, testLimit)
	if _, err := conn.Receive(t.Context()); !errors.Is(err, io.ErrUnexpectedEOF) || cap(conn.in) > bufferBytes {
		t.Errorf("%v, with a buffer of %d", err, cap(conn.in))
	}
}

func TestMessagesArriveInAnyPieces(t *testing.T) {
	texts := []string{"a", strings.Repeat("long", bufferBytes), "b"}
	var stream string
	for _, text := range texts {
		stream += frame("Q", text+"\x00")
	}
	for _, pieces := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		conn := NewConn(&script{in: pieces(strings.NewReader(stream))}, testLimit)
		for _, text := range texts {
			if message, err := conn.Receive(t.Context()); err != nil || message.(*Query).String != text {
				t.Fatalf("want %.10q, got error %v", text, err)
			}
		}
	}
}

func TestStartupDeclinesAndNegotiates(t *testing.T) {
	const ssl, gss = "\x04\xd2\x16\x2f", "\x04\xd2\x16\x30"
	socket := &script{
		in: strings.NewReader(frame("", gss) + frame("", ssl) +
			frame("", "\x00\x03\x00\x02user\x00u\x00_pq_.x\x00\x00\x00")),
	}
	conn := NewConn(socket, testLimit)
	startup, err := conn.ReceiveStartup(nil)
	if err != nil || conn.Flush() != nil || len(startup.Parameters) != 1 || startup.Parameters["user"] != "u" {
		t.Fatal(startup, err)
	}
	if want := "NN" + frame("v", "\x00\x03\x00\x00\x00\x00\x00\x01_pq_.x\x00"); socket.out.String() != want {
		t.Errorf("sent %q", socket.out.String())
	}
	for name, bad := range map[string]string{
		"HTTP": "GET / HTTP/1.1\r\n\r\n", "SSL twice": frame("", ssl) + frame("", ssl),
		"version 2": frame("", "\x00\x02\x00\x00"), "no terminator": frame("", "\x00\x03\x00\x00user\x00u\x00"),
	} {
		if _, err := NewConn(&script{in: strings.NewReader(bad)}, testLimit).ReceiveStartup(nil); err == nil ||
			pgerr.From(err).Code == pgerr.InternalError {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNothingSlipsInAheadOfTLS(t *testing.T) {
	socket := &script{
		in: strings.NewReader(frame("", "\x04\xd2\x16\x2f") + frame("", "\x00\x03\x00\x00user\x00u\x00\x00")),
	}
	encrypt := func(socket net.Conn) *tls.Conn { return tls.Server(socket, nil) }
	_, err := NewConn(socket, testLimit).ReceiveStartup(encrypt)
	if !pgerr.Is(err, pgerr.ProtocolViolation) {
		t.Error(err)
	}
}
