package demo

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/external/gateway"
)

const sourceName = "products"

// startSource writes the catalogue into folder, and serves it as `freshet datastream` would.
func startSource(folder string, log zerolog.Logger) (*gateway.Server, error) {
	path := filepath.Join(folder, "products.csv")
	if err := os.WriteFile(path, catalogue(), 0o600); err != nil {
		return nil, err
	}
	return gateway.Start(gateway.Config{Datasources: []gateway.Datasource{
		{Name: sourceName, Type: "file", Format: "csv", Header: true, Path: path},
	}}, log)
}

// catalogue is a CSV file of made-up products, enough of them for pushdown to matter.
func catalogue() []byte {
	const products = 10_000
	materials := []string{"Copper", "Enamel", "Glass", "Steel", "Stoneware"}
	things := []string{"bowl", "jug", "kettle", "mug", "pan", "plate", "teapot", "tray"}
	csv := []byte("id,name,price\n")
	for id := 1; id <= products; id++ {
		csv = fmt.Appendf(csv, "%d,%s %s,%d.50\n", id, materials[id%len(materials)], things[id%len(things)], 4+id%37)
	}
	return csv
}
