package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/internal/textfile"
)

const (
	defaultChunkBytes      = 1 << 20
	defaultConcurrentReads = 256
	maxConfigBytes         = 64 << 20
)

// Config is the JSON file of MatrixOne's DataStream server, with Freshet's additions.
type Config struct {
	Host                string       `json:"host"`
	Port                int          `json:"port"`
	APIKey              string       `json:"apikey"`
	ChunkSize           int          `json:"chunksize"`
	MaxConcurrentReads  int          `json:"maxconcurrentreads"`
	QueryTimeoutSeconds float64      `json:"querytimeoutseconds"`
	Datasources         []Datasource `json:"datasource"`

	TLSCert string `json:"tlscert"`
	TLSKey  string `json:"tlskey"`
}

// Datasource is what a client names as its table.
type Datasource struct {
	Name string `json:"name"`
	// Type is file or jdbc.
	Type string `json:"type"`

	Path string `json:"path"`
	// Format is csv, or empty for a file that is already in the protocol's dialect.
	Format    string `json:"format"`
	Delimiter string `json:"delimiter"`
	Header    bool   `json:"header"`
	Skip      int    `json:"skip"`
	Encoding  string `json:"encoding"`
	DateOrder string `json:"dateorder"`

	ConnectionString string `json:"connectionstring"`
	User             string `json:"user"`
	Password         string `json:"password"`
	SQL              string `json:"sql"`
}

// ReadConfig reads a config file, whose values [Start] checks.
func ReadConfig(path string) (Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return Config{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.DecodeSaved(file, encoding.Nop), maxConfigBytes))
	if err != nil {
		return Config{}, err
	}
	if len(text) == maxConfigBytes {
		return Config{}, fmt.Errorf("%s: a config must be smaller than %d bytes", path, maxConfigBytes)
	}
	config, err := parseConfig(text)
	if err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	if config.Port == 0 {
		return config, fmt.Errorf(`%s: "port" is required`, path)
	}
	return config, nil
}

func (c *Config) fillDefaults() {
	c.Host = cmp.Or(c.Host, "127.0.0.1")
	c.ChunkSize = cmp.Or(c.ChunkSize, defaultChunkBytes)
	c.MaxConcurrentReads = cmp.Or(c.MaxConcurrentReads, defaultConcurrentReads)
}

func (c *Config) check() error {
	switch {
	case c.Port < 0 || c.Port > math.MaxUint16:
		return fmt.Errorf(`"port" must be from 1 to 65535, not %d`, c.Port)
	case c.ChunkSize < 0 || c.ChunkSize > datastream.MaxChunkBytes:
		return fmt.Errorf(`"chunksize" must be from 1 to %d, not %d`, datastream.MaxChunkBytes, c.ChunkSize)
	case c.MaxConcurrentReads < 0 || c.QueryTimeoutSeconds < 0:
		return errors.New(`"maxconcurrentreads" and "querytimeoutseconds" must not be negative`)
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New(`"tlscert" and "tlskey" must be given together`)
	}
	if _, err := outbound.Resolve(c.APIKey); err != nil {
		return fmt.Errorf(`"apikey": %w`, err)
	}
	return nil
}

// sources checks each datasource, without opening it.
func (c *Config) sources() (map[string]source, error) {
	sources := map[string]source{}
	for i, datasource := range c.Datasources {
		if datasource.Name == "" {
			return nil, fmt.Errorf(`datasource %d has no "name"`, i+1)
		}
		if sources[datasource.Name] != nil {
			return nil, fmt.Errorf("two datasources are named %q", datasource.Name)
		}
		source, err := c.newSource(datasource)
		if err != nil {
			return nil, fmt.Errorf("datasource %q: %w", datasource.Name, err)
		}
		sources[datasource.Name] = source
	}
	return sources, nil
}

func (c *Config) newSource(d Datasource) (source, error) {
	switch kind := strings.ToLower(d.Type); {
	case kind == "jdbc":
		return newSQLSource(d, c.QueryTimeoutSeconds)
	case kind != "file":
		return nil, fmt.Errorf(`"type" must be "file" or "jdbc", not %q`, d.Type)
	case d.Path == "":
		return nil, errors.New(`"path" is required`)
	case strings.EqualFold(d.Format, "csv"):
		return newCSVSource(d)
	case d.Format != "":
		return nil, fmt.Errorf(`"format" must be "csv" or left out, not %q`, d.Format)
	case d.Delimiter != "" || d.Header || d.Skip != 0 || d.Encoding != "" || d.DateOrder != "":
		return nil, errors.New(`"delimiter", "header", "skip", "encoding" and "dateorder" need "format": "csv"`)
	}
	return fileSource{d.Path}, nil
}
