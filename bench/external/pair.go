package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/internal/peer"
)

// pair is a Freshet and a DataStream server, with an external table for each source.
type pair struct {
	database, gateway *exec.Cmd
	conn              *pgconn.PgConn
}

// startPair returns a pair to stop even when it fails.
func startPair(binary, file string) (*pair, error) {
	p := &pair{}
	folder, folderErr := os.MkdirTemp(filepath.Dir(file), "")
	sqlPort, sqlErr := peer.FreePort()
	gatewayPort, gatewayErr := peer.FreePort()
	if err := errors.Join(folderErr, sqlErr, gatewayErr); err != nil {
		return p, err
	}
	config := filepath.Join(folder, "config.json")
	err := os.WriteFile(config, fmt.Appendf(nil, `{"port": %d, "datasource": [{"name": "file", "type": "file", "path": %q},
		{"name": "csv", "type": "file", "format": "csv", "path": %[2]q}]}`, gatewayPort, file), 0o600)
	if err != nil {
		return p, err
	}
	p.gateway = exec.Command(binary, "datastream", "--config", config)
	p.database = exec.Command(binary, "serve", "--data", filepath.Join(folder, "data"), "--listen", fmt.Sprint("127.0.0.1:", sqlPort), "--http", "off")
	if err := errors.Join(p.gateway.Start(), p.database.Start()); err != nil {
		return p, err
	}
	return p, retry(func() error { return p.createTables(sqlPort, gatewayPort) })
}

func (p *pair) createTables(sqlPort, gatewayPort int) (err error) {
	if p.conn == nil {
		if p.conn, err = pgconn.Connect(context.Background(), peer.PostgresURL(sqlPort, "postgres")); err != nil {
			return err
		}
	}
	for _, source := range sources {
		_, err := p.query(fmt.Sprintf(`CREATE OR REPLACE EXTERNAL TABLE %s %s ENGINE = DATASTREAM
			WITH ('server' = '127.0.0.1', 'port' = '%d', 'table' = '%[1]s'); SELECT id FROM %[1]s LIMIT 1`, source, columns, gatewayPort))
		if err != nil {
			return err
		}
	}
	return nil
}

// retry gives the servers time to start.
func retry(attempt func() error) error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if err := attempt(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// query returns the first column of the last statement.
func (p *pair) query(sql string) (values []string, err error) {
	results, err := p.conn.Exec(context.Background(), sql).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		values = append(values, string(row[0]))
	}
	return values, nil
}

func (p *pair) stop() {
	if p.conn != nil {
		_ = p.conn.Close(context.Background())
	}
	for _, cmd := range []*exec.Cmd{p.database, p.gateway} {
		if cmd != nil && cmd.Process != nil {
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
	}
}

func peakMiB(cmd *exec.Cmd) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	var kiB int
	if _, err := fmt.Sscan(figure, &kiB); err != nil {
		return "unknown"
	}
	return fmt.Sprint(kiB >> 10)
}
