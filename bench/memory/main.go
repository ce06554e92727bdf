// Command memory checks that the server stays within --memory. Each case gets a new server, and reports that server's
// peak resident memory and how the work ended. Run `make build`, and then from the project's root:
//
//	go run ./bench/memory                 # every case
//	go run ./bench/memory windows sorts   # those whose names start so
//
// Each family of cases has a file, which registers them.
package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/bench/rig"
)

// scenario is one case.
type scenario struct {
	// name is "family/case".
	name string
	// run tells in a few words how the work ended. It fails if that is not as it must be.
	run func(t *trial) (outcome string, err error)
}

var scenarios []scenario

func register(family ...scenario) { scenarios = append(scenarios, family...) }

type benchmark struct {
	Names     []string `arg:"" optional:"" help:"The cases to run, by the starts of their names (default: all)."`
	Binary    string   `default:"bin/freshet" help:"The server to measure."`
	MemoryMiB int64    `name:"memory-mib" default:"512" help:"The server's --memory, in MiB."`
	Scale     float64  `default:"1" help:"A factor on the sizes of the tables."`
}

func main() {
	var b benchmark
	command := kong.Parse(&b, kong.Name("memory"))
	command.FatalIfErrorf(b.runAll())
}

func (b *benchmark) runAll() error {
	chosen := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool { return !b.wants(s) })
	if len(chosen) == 0 {
		return fmt.Errorf("no case has a name that starts with any of %q", b.Names)
	}
	fmt.Printf("%-28s %9s %8s  %s\n", "case", "peak, MiB", "seconds", "outcome")
	failures := 0
	for _, s := range chosen {
		began := time.Now()
		peakMiB, outcome, err := b.measure(s)
		if err != nil {
			outcome = "FAILED: " + err.Error()
			failures++
		}
		fmt.Printf("%-28s %9d %8.1f  %s\n", s.name, peakMiB, time.Since(began).Seconds(), outcome)
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d cases failed", failures, len(chosen))
	}
	return nil
}

func (b *benchmark) wants(s scenario) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(s.name, prefix) }
	return len(b.Names) == 0 || slices.ContainsFunc(b.Names, starts)
}

func (b *benchmark) measure(s scenario) (peakMiB int64, outcome string, err error) {
	server, err := rig.Start(b.Binary, "--memory", fmt.Sprint(b.MemoryMiB, "MiB"))
	if err != nil {
		return 0, "", err
	}
	t := &trial{Server: server, scale: b.Scale}
	defer t.close()
	outcome, err = s.run(t)
	peak, unread := server.PeakMemory()
	if peak > b.MemoryMiB<<20 {
		err = errors.Join(err, fmt.Errorf("the peak is past --memory (%s)", outcome))
	}
	return peak >> 20, outcome, errors.Join(err, unread)
}
