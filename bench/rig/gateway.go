package rig

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

// Gateway is `freshet datastream` in a process of its own, serving one file as the sources "file" and "csv".
type Gateway struct {
	port    int
	process *exec.Cmd
}

// StartGateway writes its configuration beside the file.
func StartGateway(binary, file string) (*Gateway, error) {
	port, err := peer.FreePort()
	if err != nil {
		return nil, err
	}
	config := filepath.Join(filepath.Dir(file), "config.json")
	text := fmt.Appendf(nil, `{"port": %d, "datasource": [{"name": "file", "type": "file", "path": %q},
		{"name": "csv", "type": "file", "format": "csv", "path": %[2]q}]}`, port, file)
	if err := os.WriteFile(config, text, 0o600); err != nil {
		return nil, err
	}
	g := &Gateway{port, exec.Command(binary, "datastream", "--config", config, "--log-level", "warn")}
	g.process.Stderr = os.Stderr
	if err := g.process.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			return g, conn.Close()
		}
		if time.Now().After(deadline) {
			g.Stop()
			return nil, err
		}
	}
}

// Table gives the statement that makes an external table of a source, under the source's name.
func (g *Gateway) Table(source, columns string) string {
	return fmt.Sprintf(
		"CREATE EXTERNAL TABLE %s %s ENGINE = DATASTREAM WITH ('server' = '127.0.0.1', 'port' = '%d', 'table' = '%[1]s')",
		source, columns, g.port)
}

// Process is the running server.
func (g *Gateway) Process() *os.Process { return g.process.Process }

// Stop ends the server.
func (g *Gateway) Stop() { _, _ = g.process.Process.Kill(), g.process.Wait() }
