package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

// writeCSV makes a file of rows numbered from 1. The seed is fixed, so every run has the same data.
func (t *trial) writeCSV(
	name string, rows int, write func(out io.Writer, id int, random *rand.Rand),
) (path string, err error) {
	path = filepath.Join(t.folder, name+".csv")
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	out, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 2))
	for id := 1; id <= rows && t.ctx.Err() == nil; id++ {
		write(out, id, random)
	}
	// Unsynced, the file would be written back during someone's turn.
	return path, errors.Join(t.ctx.Err(), out.Flush(), file.Sync(), file.Close())
}

// The orders are the rows that are copied, drained and scanned.
const (
	orderColumns = "(id bigint, customer text, quantity int, cost numeric(10, 2), placed timestamptz)"
	createOrders = "CREATE TABLE orders (id bigint PRIMARY KEY, customer text, quantity int, cost numeric(10, 2), placed timestamptz)"
	// summarizeOrders reads every column.
	summarizeOrders = "SELECT count(*), sum(id), max(customer), sum(quantity), sum(cost), max(placed) FROM "
)

var firstDay = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func writeOrder(out io.Writer, id int, random *rand.Rand) {
	placed := firstDay.Add(time.Duration(id) * time.Second).Format(time.DateTime)
	fmt.Fprintf(out, "%d,customer %d,%d,%d.%02d,%s\n", id, random.IntN(50_000), 1+random.IntN(20), random.IntN(1000),
		random.IntN(100), placed)
}
