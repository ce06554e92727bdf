package external_test

import (
	"fmt"
	"net"
	"sync"
	"testing"

	"google.golang.org/grpc"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// stockServer knows nothing of Freshet's additions, and ignores filters, as MatrixOne's does for files.
type stockServer struct {
	net.Listener
	grpc *grpc.Server

	mu          sync.Mutex
	last        *datastream.ReadRequest
	connections int
}

// reply is what a stock server does for a table.
type reply func(stream grpc.ServerStream) error

func startStock(t *testing.T, tables map[string]reply) *stockServer {
	return startStockAt(t, "127.0.0.1:0", tables)
}

func startStockAt(t *testing.T, address string, tables map[string]reply) *stockServer {
	listener, err := net.Listen("tcp", address)
	sqltest.Must(t, err)
	s := &stockServer{Listener: listener}
	s.grpc = grpc.NewServer(grpc.MaxHeaderListSize(8<<10),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			var request datastream.ReadRequest
			if err := stream.RecvMsg(&request); err != nil {
				return err
			}
			s.mu.Lock()
			s.last = &request
			s.mu.Unlock()
			return tables[request.Table](stream)
		}))
	go func() { _ = s.grpc.Serve(s) }()
	t.Cleanup(s.grpc.Stop)
	return s
}

func (s *stockServer) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connections++
	return conn, err
}

func (s *stockServer) seen() (last *datastream.ReadRequest, connections int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last, s.connections
}

func (s *stockServer) engine(table, more string) string {
	return datastreamEngine(s.Addr().(*net.TCPAddr).Port, table, more)
}

// datastreamEngine is the end of a CREATE EXTERNAL TABLE. Further options start with a comma.
func datastreamEngine(port int, table, more string) string {
	return fmt.Sprintf(" ENGINE = DATASTREAM WITH (server = '127.0.0.1', port = '%d', 'table' = '%s'%s)",
		port, table, more)
}

func postgresEngine(port int, database, table, more string) string {
	return fmt.Sprintf(
		" ENGINE = POSTGRES WITH (server = '127.0.0.1', port = '%d', database = '%s', 'table' = '%s'%s)", port,
		database, table, more)
}

// sends replies with a chunk, and then with whatever follows.
func sends(text string, then ...reply) reply {
	return func(stream grpc.ServerStream) error {
		err := stream.SendMsg(datastream.ChunkFrame([]byte(text)))
		for i := 0; err == nil && i < len(then); i++ {
			err = then[i](stream)
		}
		return err
	}
}

func fails(code datastream.ErrorCode, message string) reply {
	return func(stream grpc.ServerStream) error {
		return stream.SendMsg(datastream.ErrorFrame(code, message))
	}
}

// stalls waits for the client to cancel, and then says so.
func stalls(cancelled chan<- struct{}) reply {
	return func(stream grpc.ServerStream) error {
		<-stream.Context().Done()
		cancelled <- struct{}{}
		return nil
	}
}
