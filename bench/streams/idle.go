package main

import (
	"fmt"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

type idle struct {
	Streams int           `default:"1000" help:"How many streams to make, each on its own table. Half are ON CHANGE, and half EVERY 1 SECOND."`
	For     time.Duration `default:"30s" help:"How long to watch the server, each time."`
}

func (i *idle) Run(server *rig.Server) error {
	hook := rig.NewCounter("{")
	defer hook.Close()
	if err := i.watch(server, 0); err != nil {
		return err
	}
	for n := range i.Streams {
		refresh := []string{"ON CHANGE", "EVERY 1 SECOND"}[n%2]
		err := server.Exec(fmt.Sprintf(`CREATE TABLE t%d (id int);
			CREATE STREAM s%[1]d ON t%[1]d REFRESH %s WITH OPTIONS (DESTINATION = '%s'); INSERT INTO t%[1]d VALUES (1)`, n, refresh, hook.URL))
		if err != nil {
			return err
		}
	}
	// Each stream delivers one row first, which shows that it is running.
	for deadline := time.Now().Add(time.Minute); hook.Count.Load() < int64(i.Streams); time.Sleep(
		100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("only %d of %d streams have delivered", hook.Count.Load(), i.Streams)
		}
	}
	return i.watch(server, i.Streams)
}

func (i *idle) watch(server *rig.Server, streams int) error {
	time.Sleep(time.Second) // for the last acknowledgements to be saved
	before, err := server.CPU()
	if err != nil {
		return err
	}
	time.Sleep(i.For)
	after, err := server.CPU()
	if err != nil {
		return err
	}
	peak, err := server.PeakMemory()
	fmt.Printf("%5d streams: %v of CPU in %v, peak memory %d MiB\n", streams, after-before, i.For, peak>>20)
	return err
}
