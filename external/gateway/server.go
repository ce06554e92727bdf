// Package gateway is `freshet datastream`: a DataStream server over files, MySQL and PostgreSQL.
//
// A source yields records to an output, which sends them in chunks. For a stock client that is all.
// For a Freshet, the output also filters what the source did not, picks columns and stops at a limit.
package gateway

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// drainTimeout is how long Close lets reads go on.
const drainTimeout = 3 * time.Second

// source is a kind of datasource.
type source interface {
	// read yields the records to out. It stops at out's first error, and returns it.
	read(ctx context.Context, out *output) error
}

// Server is a running DataStream server.
type Server struct {
	config   Config
	sources  map[string]source
	log      zerolog.Logger
	listener net.Listener
	grpc     *grpc.Server
	// reads holds a token for each read in progress.
	reads  chan struct{}
	served chan error
}

// Run serves a config file until ctx ends.
func Run(ctx context.Context, configPath string, log zerolog.Logger) error {
	config, err := ReadConfig(configPath)
	if err != nil {
		return err
	}
	s, err := Start(config, log)
	if err != nil {
		return fmt.Errorf("%s: %w", configPath, err)
	}
	defer s.Close()
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.served:
		return err
	}
}

// Start checks a config and begins to serve. With port zero it picks a free one.
func Start(config Config, log zerolog.Logger) (_ *Server, err error) {
	config.fillDefaults()
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &Server{
		config: config, log: log, reads: make(chan struct{}, config.MaxConcurrentReads), served: make(chan error, 1),
	}
	if s.sources, err = config.sources(); err != nil {
		return nil, err
	}
	if s.grpc, err = s.newGRPC(); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", net.JoinHostPort(config.Host, strconv.Itoa(config.Port))); err != nil {
		return nil, err
	}
	if config.APIKey == "" && !s.listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn().Msg(`there is no "apikey", so anyone who can reach this port can read every datasource`)
	}
	go func() { s.served <- s.grpc.Serve(s.listener) }()
	log.Info().Stringer("listen", s.listener.Addr()).Int("datasources", len(s.sources)).Msg("ready")
	return s, nil
}

// Port is where the server listens.
func (s *Server) Port() int { return s.listener.Addr().(*net.TCPAddr).Port }

// Close waits briefly for the reads in progress, and then breaks their streams.
func (s *Server) Close() {
	impatience := time.AfterFunc(drainTimeout, s.grpc.Stop)
	defer impatience.Stop()
	s.grpc.GracefulStop()
}

func (s *Server) newGRPC() (*grpc.Server, error) {
	options := []grpc.ServerOption{grpc.MaxHeaderListSize(datastream.MaxHeaderBytes)}
	if s.config.TLSCert != "" {
		// The files are read for each connection, so that a renewed certificate needs no restart.
		load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
			return &certificate, err
		}
		if _, err := load(nil); err != nil {
			return nil, fmt.Errorf(`"tlscert" and "tlskey": %w`, err)
		}
		options = append(options,
			grpc.Creds(credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: load})))
	}
	server := grpc.NewServer(options...)
	read := grpc.StreamDesc{StreamName: datastream.MethodName, ServerStreams: true,
		Handler: func(_ any, stream grpc.ServerStream) error {
			return s.handle(stream)
		}}
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: datastream.ServiceName, Streams: []grpc.StreamDesc{read},
	}, nil)
	return server, nil
}

// failure is an error that is not the datasource's.
type failure struct {
	code    datastream.ErrorCode
	message string
}

func (f *failure) Error() string { return f.message }

// handle reports a failure as the protocol wants it: an Error frame, and then status OK.
func (s *Server) handle(stream grpc.ServerStream) error {
	var request datastream.ReadRequest
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	err := s.read(stream, &request)
	if err == nil || stream.Context().Err() != nil {
		return stream.Context().Err()
	}
	s.log.Warn().Str("datasource", request.Table).Err(err).Msg("read failed")
	code := datastream.DatasourceError
	if known, ok := errors.AsType[*failure](err); ok {
		code = known.code
	}
	stream.SetTrailer(datastream.SQLStateTrailer(pgerr.From(err).Code))
	return stream.SendMsg(datastream.ErrorFrame(code, strings.ToValidUTF8(err.Error(), "?")))
}

func (s *Server) read(stream grpc.ServerStream, request *datastream.ReadRequest) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			s.log.Error().Bytes("stack", debug.Stack()).Msgf("panic: %v", problem)
			err = &failure{datastream.UnknownError, "internal error"}
		}
	}()
	if !s.admits(string(request.ApiKey)) {
		return &failure{datastream.Unauthenticated, "missing or invalid api key"}
	}
	source, found := s.sources[request.Table]
	if !found {
		return &failure{datastream.TableNotFound, fmt.Sprintf("no datasource named '%.200s'", request.Table)}
	}
	out, err := newOutput(stream, request.Filter, s.config.ChunkSize)
	if err != nil {
		return err
	}
	if out.offer != nil && len(out.offer.Columns) == 0 {
		return stream.SendHeader((&datastream.Answer{Resend: true}).Metadata())
	}
	select {
	case s.reads <- struct{}{}:
		defer func() { <-s.reads }()
	default:
		return fmt.Errorf(`too many concurrent reads: "maxconcurrentreads" is %d`, cap(s.reads))
	}
	if err := source.read(stream.Context(), out); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return out.flush()
}

// admits compares digests, so that not even the key's length shows in the time taken.
func (s *Server) admits(presented string) bool {
	key, err := outbound.Resolve(s.config.APIKey)
	if err != nil {
		s.log.Error().Err(err).Msg("the api key cannot be read, so every client is refused")
		return false
	}
	want, got := sha256.Sum256([]byte(key)), sha256.Sum256([]byte(presented))
	return key == "" || subtle.ConstantTimeCompare(want[:], got[:]) == 1
}
