package datastream

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// windowBytes is how far a server may run ahead of a scan, and so bounds the scan's memory.
const windowBytes = 8 << 20

// endpoint is all that sets one connection apart from another.
type endpoint struct {
	address string
	tls     bool
}

// call is one Read.
type call struct {
	engine   *Engine
	endpoint endpoint
	conn     *grpc.ClientConn
	stream   grpc.ClientStream
	// broken keeps the connection out of the pool, where gRPC would back off before it tried again.
	broken bool
}

func (e *Engine) connect(to endpoint) (*grpc.ClientConn, error) {
	if conn, found := e.idle.Take(to); found {
		return conn, nil
	}
	security := insecure.NewCredentials()
	if to.tls {
		security = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	}
	// The dialer is given the name as it is, and no proxy, so that its deny list sees the real peer.
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return e.dialer.DialContext(ctx, "tcp", to.address)
	}
	return grpc.NewClient("passthrough:///"+to.address, grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(dial), grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(windowBytes))
}

// start sends the request and waits for the server's answer, which is nil from a stock server.
func (c *call) start(ctx context.Context, request *ReadRequest, offer *Offer) (answer *Answer, err error) {
	if c.conn, err = c.engine.connect(c.endpoint); err != nil {
		return nil, c.connectError(err)
	}
	if answer, err = c.send(ctx, request, offer.blindMetadata()); answer != nil && answer.Resend {
		answer, err = c.send(ctx, request, encodeMetadata(offerKey, offer))
	}
	return answer, err
}

func (c *call) send(ctx context.Context, request *ReadRequest, headers metadata.MD) (answer *Answer, err error) {
	const framingBytes = 1 << 10
	c.stream, err = c.conn.NewStream(metadata.NewOutgoingContext(ctx, headers), &grpc.StreamDesc{ServerStreams: true},
		"/"+ServiceName+"/"+MethodName, grpc.MaxCallRecvMsgSize(MaxChunkBytes+framingBytes))
	if err != nil {
		return nil, c.connectError(err)
	}
	// A stream that has ended refuses the request with io.EOF, and has no header. Receiving says why.
	if err := c.stream.SendMsg(request); err != nil && err != io.EOF {
		return nil, c.statusError(err)
	}
	header, _ := c.stream.Header()
	if answer, err = decodeMetadata[Answer](header, answerKey); err != nil {
		return nil, pgerr.New(pgerr.FDWError, "the server's answer is malformed: %v", err)
	}
	return answer, nil
}

// receive returns the next chunk, or io.EOF once the server has said that there are no more.
func (c *call) receive() ([]byte, error) {
	var response ReadResponse
	switch err := c.stream.RecvMsg(&response); {
	case err == io.EOF:
		return nil, err
	case err != nil:
		return nil, c.statusError(err)
	case response.GetError() != nil:
		return nil, pgerr.New(sqlState(response.GetError().Code), "%s", response.GetError().Message)
	}
	return response.GetChunk().GetData(), nil
}

func sqlState(code ErrorCode) pgerr.Code {
	switch code {
	case TableNotFound:
		return pgerr.UndefinedTable
	case Unauthenticated:
		return pgerr.InvalidAuthorizationSpecification
	}
	return pgerr.FDWError
}

// refine gives a Freshet server's Error frame the SQLSTATE in its trailer, if that is a data error.
func (c *call) refine(err error) error {
	if c.broken || c.stream.RecvMsg(&ReadResponse{}) != io.EOF {
		return err
	}
	failure := pgerr.From(err)
	for _, code := range c.stream.Trailer().Get(sqlStateKey) {
		if len(code) == len(pgerr.DataException) && strings.HasPrefix(code, "22") {
			failure.Code = pgerr.Code(code)
		}
	}
	return failure
}

func (c *call) connectError(err error) error {
	c.broken = true
	return pgerr.New(pgerr.SQLClientUnableToEstablishSQLConnection, "could not connect: %s",
		status.Convert(err).Message())
}

func (c *call) statusError(err error) error {
	c.broken = true
	reason := status.Convert(err)
	if reason.Code() == codes.Unauthenticated {
		return pgerr.New(pgerr.InvalidAuthorizationSpecification, "%s", reason.Message())
	}
	return pgerr.New(pgerr.FDWError, "the stream failed (%s): %s", reason.Code(), reason.Message())
}

// release gives up the connection, once the call's context has ended.
func (c *call) release() {
	switch {
	case c.conn == nil:
	case c.broken:
		_ = c.conn.Close()
	default:
		c.engine.idle.Put(c.endpoint, c.conn)
	}
	c.conn = nil
}
