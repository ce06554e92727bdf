package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/freshetdb/freshet/internal/peer"
)

// gateway is `freshet datastream` in a process of its own, serving one file as each of the sources.
type gateway struct {
	port    int
	process *exec.Cmd
}

func startGateway(binary, file string) (*gateway, error) {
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
	g := &gateway{port, exec.Command(binary, "datastream", "--config", config, "--log-level", "warn")}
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
			g.stop()
			return nil, err
		}
	}
}

func (g *gateway) stop() { _, _ = g.process.Process.Kill(), g.process.Wait() }
