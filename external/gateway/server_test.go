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
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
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
	conn, err := grpc.NewClient(fmt.Sprint("passthrough:///127.0.0.1:", server.Port()),
		grpc.WithTransportCredentials(security),
		grpc.WithNoProxy(), grpc.WithStaticStreamWindowSize(1<<16))
	sqltest.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return stockClient{t, conn}
}

type request struct{ Table, Filter, APIKey string }

func (c stockClient) start(r request) grpc.ClientStream {
	stream, err := c.conn.NewStream(c.t.Context(), &grpc.StreamDesc{ServerStreams: true},
		"/datastream.v1.DataStream/Read")
	sqltest.Must(c.t, err)
	sqltest.Must(c.t,
		stream.SendMsg(&datastream.ReadRequest{Table: r.Table, Filter: r.Filter, ApiKey: []byte(r.APIKey)}))
	return stream
}

// finish requires status OK, whether or not there is a failure.
func (c stockClient) finish(stream grpc.ClientStream) (chunks []string, failed failure) {
	for {
		var response datastream.ReadResponse
		err := stream.RecvMsg(&response)
		if err == io.EOF {
			return chunks, failed
		}
		sqltest.Must(c.t, err)
		if frame := response.GetError(); frame != nil {
			failed = failure{frame.Code, string(frame.Message)}
		} else {
			chunks = append(chunks, string(response.GetChunk().GetData()))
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
		{
			Name: "csv", Type: "file", Format: "csv", Header: true,
			Path: writeFile(t, folder, "c.csv", "a,b\nNULL,\\N\n1,\n"),
		},
	}}, insecure.NewCredentials())
	for table, want := range map[string][]string{
		"rows": {"1,\"x\ny\"\r\n", "2,b\n3,c\n", "4,d"}, "csv": {`"NULL","\\N"` + "\n", "1,\n"},
	} {
		chunks, failure := client.finish(client.start(request{Table: table, Filter: "(`a` > 3)", APIKey: "k"}))
		if !slices.Equal(chunks, want) || failure.message != "" {
			t.Errorf("%s: got %q, %v", table, chunks, failure)
		}
	}
	for request, want := range map[request]datastream.ErrorCode{
		{Table: "other"}: datastream.Unauthenticated, {Table: "rows", APIKey: "K"}: datastream.Unauthenticated,
		{Table: "other", APIKey: "k"}:                            datastream.TableNotFound,
		{Table: "rows", APIKey: "k", Filter: "1 UNION SELECT 2"}: datastream.DatasourceError,
	} {
		if chunks, failure := client.finish(client.start(request)); chunks != nil || failure.code != want {
			t.Errorf("%+v: got %q, %+v", request, chunks, failure)
		}
	}
}

func TestDuringALongRead(t *testing.T) {
	path := writeFile(t, t.TempDir(), "x", strings.Repeat("1,2\n", 1<<20))
	client := serve(t, Config{
		ChunkSize: 1000, MaxConcurrentReads: 1, Datasources: []Datasource{{Name: "x", Type: "file", Path: path}},
	}, insecure.NewCredentials())
	// Flow control holds this read part-way for as long as nothing more is received.
	held := client.start(request{Table: "x"})
	sqltest.Must(t, held.RecvMsg(&datastream.ReadResponse{}))
	if _, failure := client.finish(client.start(request{Table: "x"})); !strings.Contains(failure.message,
		"maxconcurrentreads") {
		t.Errorf("a second read: %+v", failure)
	}
	sqltest.Must(t, os.Truncate(path, 4))
	if _, failure := client.finish(held); !strings.Contains(failure.message, "changed while") {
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
		TLSCert: writeFile(t, folder, "cert",
			string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))),
		TLSKey: writeFile(t, folder, "key",
			string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		Datasources: []Datasource{{Name: "x", Type: "file", Path: writeFile(t, folder, "x", "1\n")}},
	}, credentials.NewTLS(&tls.Config{RootCAs: roots}))
	if chunks, _ := client.finish(client.start(request{Table: "x"})); !slices.Equal(chunks, []string{"1\n"}) {
		t.Errorf("got %q", chunks)
	}
}

func TestABadConfigIsRefused(t *testing.T) {
	const port = `"port": 1, `
	for text, phrase := range map[string]string{
		"":                                    `"port" is required`,
		port + "\n,":                          "line 2",
		port + `"api_key": "k"`:               "api_key",
		port + `"apikey": "env:NOT_THERE"`:    "NOT_THERE",
		`"port": "4444"`:                      `line 1: "port" must be a whole number, without quotes`,
		`"port": 1.5`:                         `"port" must be a whole number`,
		port + "\r\n" + `"Port": 2`:           `line 2: "Port" is given twice`,
		port:                                  "comma must not follow",
		port + "// c":                         "no comments",
		port + `"host": "C:\data"`:            "backslash",
		port + `'host': 'h'`:                  "double quotes",
		port + `"host": "h" "apikey": "hush"`: "comma or a colon",
		port + `"apikey": ["hush"]`:           `"apikey" must be text`,
		port + `"datasource": {}`:             `"datasource" must be a list`,
		port + `"datasource": ["x"]`:          "each datasource must be an object",
		port + `"datasource": [{`:             "ends too soon",
		port + `"datasource": [{"header": "true"}]`:           `"header" must be true or false`,
		port + `"chunksize": -1`:                              "chunksize",
		port + `"tlscert": "c"`:                               "together",
		port + `"datasource": [{"name": "x", "type": "ftp"}]`: `"file" or "jdbc"`,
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

func TestAConfigAsEditorsSaveIt(t *testing.T) {
	for _, text := range []string{
		"\ufeff{\"PORT\": 7}\r\n", "\xff\xfe{\x00\"\x00p\x00o\x00r\x00t\x00\"\x00:\x007\x00}\x00",
	} {
		if config, err := ReadConfig(writeFile(t, t.TempDir(), "c.json", text)); err != nil || config.Port != 7 {
			t.Errorf("%q: got port %d, %v", text, config.Port, err)
		}
	}
	_, err := ReadConfig(writeFile(t, t.TempDir(), "c.json", "\n"))
	if err == nil || !strings.Contains(err.Error(), "c.json: the file is empty") {
		t.Errorf("an empty file: got %v", err)
	}
}
