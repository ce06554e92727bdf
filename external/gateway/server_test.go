package gateway

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/internal/sqltest"
)

func writeFile(t *testing.T, folder, name, text string) string {
	path := filepath.Join(folder, name)
	sqltest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// stockClient sends no offer, as MatrixOne does not.
type stockClient struct {
	t    *testing.T
	conn *grpc.ClientConn
}

func serve(t *testing.T, config Config, security credentials.TransportCredentials) stockClient {
	server, err := Start(config, zerolog.Nop())
	sqltest.Must(t, err)
	t.Cleanup(server.Close)
	conn, err := grpc.NewClient(fmt.Sprint("passthrough:///127.0.0.1:", server.Port()), grpc.WithTransportCredentials(security),
		grpc.WithNoProxy(), grpc.WithStaticStreamWindowSize(1<<16))
	sqltest.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return stockClient{t, conn}
}

func (c stockClient) start(request datastream.Request) grpc.ClientStream {
	stream, err := c.conn.NewStream(c.t.Context(), &grpc.StreamDesc{ServerStreams: true}, "/datastream.v1.DataStream/Read", grpc.ForceCodec(datastream.Codec{}))
	sqltest.Must(c.t, err)
	sqltest.Must(c.t, stream.SendMsg(&request))
	return stream
}

// finish requires status OK, whether or not there is a failure.
func (c stockClient) finish(stream grpc.ClientStream) (chunks []string, failure datastream.Failure) {
	for {
		var response datastream.Response
		err := stream.RecvMsg(&response)
		if err == io.EOF {
			return chunks, failure
		}
		if sqltest.Must(c.t, err); response.Failure != nil {
			failure = *response.Failure
		} else {
			chunks = append(chunks, string(response.Chunk))
		}
	}
}

func TestAStockClientIsServed(t *testing.T) {
	folder := t.TempDir()
	writeFile(t, folder, "a.rows", "1,\"x\ny\"\r\n2,b\n3,c")
	writeFile(t, folder, "b.rows", "\ufeff4,d")
	t.Setenv("KEY", "k")
	client := serve(t, Config{APIKey: "env:KEY", ChunkSize: 8, Datasources: []Datasource{
		{Name: "rows", Type: "file", Path: filepath.Join(folder, "*.rows")},
		{Name: "csv", Type: "file", Format: "csv", Header: true, Path: writeFile(t, folder, "c.csv", "a,b\nNULL,\\N\n1,\n")},
	}}, insecure.NewCredentials())
	for table, want := range map[string][]string{"rows": {"1,\"x\ny\"\r\n", "2,b\n3,c\n", "4,d"}, "csv": {`"NULL","\\N"` + "\n", "1,\n"}} {
		chunks, failure := client.finish(client.start(datastream.Request{Table: table, Filter: "(`a` > 3)", APIKey: "k"}))
		if !slices.Equal(chunks, want) || failure.Message != "" {
			t.Errorf("%s: got %q, %v", table, chunks, failure)
		}
	}
	for request, want := range map[datastream.Request]datastream.ErrorCode{
		{Table: "other"}: datastream.Unauthenticated, {Table: "rows", APIKey: "K"}: datastream.Unauthenticated,
		{Table: "other", APIKey: "k"}: datastream.TableNotFound, {Table: "rows", APIKey: "k", Filter: "1 UNION SELECT 2"}: datastream.DatasourceError,
	} {
		if chunks, failure := client.finish(client.start(request)); chunks != nil || failure.Code != want {
			t.Errorf("%+v: got %q, %+v", request, chunks, failure)
		}
	}
}

func TestDuringALongRead(t *testing.T) {
	path := writeFile(t, t.TempDir(), "x", strings.Repeat("1,2\n", 1<<20))
	client := serve(t, Config{ChunkSize: 1000, MaxConcurrentReads: 1, Datasources: []Datasource{{Name: "x", Type: "file", Path: path}}}, insecure.NewCredentials())
	// Flow control holds this read part-way for as long as nothing more is received.
	held := client.start(datastream.Request{Table: "x"})
	sqltest.Must(t, held.RecvMsg(&datastream.Response{}))
	if _, failure := client.finish(client.start(datastream.Request{Table: "x"})); !strings.Contains(failure.Message, "maxconcurrentreads") {
		t.Errorf("a second read: %+v", failure)
	}
	sqltest.Must(t, os.Truncate(path, 4))
	if _, failure := client.finish(held); !strings.Contains(failure.Message, "changed while") {
		t.Errorf("a read of a changed file: %+v", failure)
	}
}

func TestTLS(t *testing.T) {
	// httptest has a ready certificate for 127.0.0.1.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	sqltest.Must(t, err)
	folder, roots := t.TempDir(), x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	client := serve(t, Config{
		TLSCert:     writeFile(t, folder, "cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))),
		TLSKey:      writeFile(t, folder, "key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		Datasources: []Datasource{{Name: "x", Type: "file", Path: writeFile(t, folder, "x", "1\n")}},
	}, credentials.NewTLS(&tls.Config{RootCAs: roots}))
	if chunks, _ := client.finish(client.start(datastream.Request{Table: "x"})); !slices.Equal(chunks, []string{"1\n"}) {
		t.Errorf("got %q", chunks)
	}
}

func TestABadConfigIsRefused(t *testing.T) {
	const port = `"port": 1, `
	for text, phrase := range map[string]string{
		"":                                 `"port" is required`,
		port + "\n,":                       "line 2",
		port + `"api_key": "k"`:            "api_key",
		port + `"apikey": "env:NOT_THERE"`: "NOT_THERE",
		port + `"chunksize": -1`:           "chunksize",
		port + `"tlscert": "c"`:            "together",
		port + `"datasource": [{"name": "x", "type": "ftp"}]`:                                                                 `"file" or "jdbc"`,
		port + `"datasource": [{"name": "x", "type": "file", "path": "p", "header": true}]`:                                   `need "format"`,
		port + `"datasource": [{"name": "x", "type": "file", "path": "p", "format": "csv", "encoding": "ebcdic"}]`:            "ebcdic",
		port + `"datasource": [{"name": "x", "type": "file", "path": "p"}, {"name": "x"}]`:                                    "two datasources",
		port + `"datasource": [{"name": "x", "type": "jdbc", "sql": "s", "connectionstring": "jdbc:db2://h/?password=hush"}]`: "connectionstring",
	} {
		config, err := ReadConfig(writeFile(t, t.TempDir(), "config.json", "{"+text+"}"))
		if err == nil {
			_, sourcesErr := config.sources()
			err = errors.Join(config.check(), sourcesErr)
		}
		if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q", text, err, phrase)
		}
	}
}
