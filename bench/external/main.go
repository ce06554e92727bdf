// External measures a scan through `freshet datastream`: that memory stays flat on both sides as the
// table grows, and that a selective filter cuts the bytes received in proportion.
//
//	make build && go run ./bench/external -rows 10000000
//
// It reads peak memory from /proc, and so needs Linux.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

const (
	columns = "(id bigint, bucket int, name text, amount numeric(10, 2), at timestamp)"
	// buckets is the number of values of the column bucket, which are spread evenly.
	buckets = 1000
	// everyColumn makes a query read and convert every field.
	everyColumn = "SELECT count(*), max(id), max(bucket), max(name), sum(amount), max(at) FROM "
)

// sources are the two ways to serve one file.
var sources = []string{"file", "csv"}

func main() {
	rows := flag.Int("rows", 10_000_000, "rows in the largest scan")
	binary := flag.String("freshet", "bin/freshet", "the program to measure")
	flag.Parse()
	if err := run(*binary, *rows); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(binary string, rows int) error {
	folder, err := os.MkdirTemp("", "freshet-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	file, report := filepath.Join(folder, "rows"), newReport()
	for _, size := range []int{rows / 10, rows} {
		fmt.Fprintf(os.Stderr, "scanning %d rows\n", size)
		if err := writeRows(file, size); err != nil {
			return err
		}
		for _, source := range sources {
			if err := report.measure(binary, file, source, size, size == rows); err != nil {
				return err
			}
		}
	}
	return report.print()
}

func writeRows(path string, rows int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, start := bufio.NewWriter(file), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range rows {
		at := start.Add(time.Duration(i) * time.Second).Format(time.DateTime)
		fmt.Fprintf(out, "%d,%d,customer %d,%d.%02d,%s\n", i, i%buckets, i%50_000, i%997, i%100, at)
	}
	return errors.Join(out.Flush(), file.Close())
}

// report has a line for each scan and for each filter, with tabs between the cells.
type report struct{ scans, filters []string }

func newReport() *report {
	return &report{
		scans:   []string{"Source\tRows\tSeconds\tRows a second\tFreshet's peak MiB\tServer's peak MiB"},
		filters: []string{"Source\tRows selected\tBytes received\tShare of all bytes"},
	}
}

// measure starts both processes afresh, so that their peaks belong to this size alone.
func (r *report) measure(binary, file, source string, rows int, withFilters bool) error {
	database, err := rig.Start(binary)
	if err != nil {
		return err
	}
	defer database.Close()
	gateway, err := rig.StartGateway(binary, file)
	if err != nil {
		return err
	}
	defer gateway.Stop()
	err = database.Exec(gateway.Table(source, columns))
	if err == nil {
		err = r.measureScan(database, gateway, source, rows)
	}
	if err == nil && withFilters {
		err = r.measureFilters(database, source)
	}
	return err
}

func (r *report) measureScan(database *rig.Server, gateway *rig.Gateway, source string, rows int) error {
	began := time.Now()
	count, err := database.Value(everyColumn + source)
	if err != nil {
		return err
	}
	seconds := time.Since(began).Seconds()
	if count != strconv.Itoa(rows) {
		return fmt.Errorf("%s gave %s rows of %d", source, count, rows)
	}
	databasePeak, databaseErr := database.PeakMemory()
	gatewayPeak, gatewayErr := rig.PeakMemory(gateway.Process())
	r.scans = append(r.scans, fmt.Sprintf("%s\t%d\t%.2f\t%.0f\t%d\t%d", source, rows, seconds, float64(rows)/seconds,
		databasePeak>>20, gatewayPeak>>20))
	return errors.Join(databaseErr, gatewayErr)
}

func (r *report) measureFilters(database *rig.Server, source string) error {
	var all float64
	for selected := buckets; selected >= 1; selected /= 10 {
		plan, err := database.Value(fmt.Sprintf("EXPLAIN (ANALYZE, FORMAT JSON) %s%s WHERE bucket < %d", everyColumn,
			source, selected))
		if err != nil {
			return err
		}
		var received float64
		_, figure, _ := strings.Cut(plan, `"Bytes Received":`)
		if _, err := fmt.Sscan(strings.TrimLeft(figure, `" `), &received); err != nil {
			return fmt.Errorf("the plan gives no bytes received: %s", plan)
		}
		all = max(all, received)
		r.filters = append(r.filters,
			fmt.Sprintf("%s\t%g%%\t%.0f\t%.3g%%", source, 100*float64(selected)/buckets, received, 100*received/all))
	}
	return nil
}

func (r *report) print() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%s\n\n%s\n", strings.Join(r.scans, "\n"), strings.Join(r.filters, "\n"))
	return table.Flush()
}
