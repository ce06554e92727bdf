// Command versus measures Freshet beside PostgreSQL 18, on one machine and with full durability on
// both. Run it with `make bench`, and pass it flags in ARGS. It needs Linux.
//
// Each workload has a file, and gets servers of its own. The two sides take turns, each once both
// servers have fallen idle, and their answers must agree. Progress goes to standard error, and the
// results to standard output as Markdown.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type flags struct {
	Workloads []string `arg:"" optional:"" enum:"${workloads}" help:"Any of ${enum} (default: all)."`
	Binary    string   `default:"bin/freshet" help:"The server to measure."`
	Rounds    int      `default:"3" help:"The turns that each side has at each measurement."`
	Size      float64  `default:"1" help:"A factor on the amount of data: 0.1 to try things, 10 to see how they grow."`
	Seconds   int      `default:"5" help:"The length of a turn that runs for a time."`
}

func (f *flags) Validate() error {
	if f.Rounds < 1 || f.Seconds < 1 || f.Size < 0.001 {
		return errors.New("--rounds and --seconds must be at least 1, and --size at least 0.001")
	}
	return nil
}

type workload struct {
	name string
	run  func(*trial) error
}

var workloads = []workload{
	{"pgbench", pgbench},
	{"routines", routines},
	{"copy", copyIn},
	{"audit", audit},
	{"dashboard", dashboard},
	{"indexed", indexed},
	{"search", search},
	{"drain", drain},
	{"latency", latency},
	{"overhead", overhead},
	{"geofence", geofence},
	{"scan", scan},
	{"live", live},
}

func main() {
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	var f flags
	command := kong.Parse(&f, kong.Name("versus"), kong.Vars{"workloads": strings.Join(names, ",")})
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	command.FatalIfErrorf(run(ctx, f))
}

// run reports whatever was measured, even if a workload fails or is interrupted.
func run(ctx context.Context, f flags) error {
	results := &report{flags: f}
	var failures []error
	for _, w := range workloads {
		if ctx.Err() != nil || len(f.Workloads) > 0 && !slices.Contains(f.Workloads, w.name) {
			continue
		}
		began := time.Now()
		progress("%s", w.name)
		if err := runTrial(ctx, w, results); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
			progress("%s FAILED: %v", w.name, err)
		}
		progress("%s took %v", w.name, time.Since(began).Round(time.Second))
	}
	fmt.Print(results.markdown())
	return errors.Join(append(failures, ctx.Err())...)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
