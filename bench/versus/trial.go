package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

// trial is one run of a workload. It owns the servers and files, and ends them whatever happens.
type trial struct {
	flags
	ctx      context.Context
	report   *report
	folder   string
	workload string
	// closing follows a workload that has succeeded, and undo any.
	closing []func() error
	undo    []func()
	watched []watched

	freshet, postgres *side
}

// watched is a process whose CPU time counts.
type watched struct {
	name    string
	process func() *os.Process
}

func runTrial(ctx context.Context, w workload, results *report) error {
	folder, err := os.MkdirTemp("", "freshet-versus-")
	if err != nil {
		return err
	}
	t := &trial{flags: results.flags, ctx: ctx, report: results, folder: folder, workload: w.name}
	t.atEnd(func() { _ = os.RemoveAll(folder) })
	defer t.end()
	if t.freshet, err = t.startFreshet("Freshet"); err != nil {
		return err
	}
	if err := w.run(t); err != nil {
		return err
	}
	return steps(t.closing...)
}

func (t *trial) atEnd(undo func()) { t.undo = append(t.undo, undo) }

func (t *trial) end() {
	for _, undo := range slices.Backward(t.undo) {
		undo()
	}
}

// sized applies the size factor.
func (t *trial) sized(n int) int { return max(int(float64(n)*t.Size+0.5), 1) }

// turn is one side's go at a measurement. It gives a figure for each comparison that it serves.
type turn func() ([]float64, error)

// inTurn joins turns, and their figures.
func inTurn(turns ...turn) turn {
	return func() (all []float64, _ error) {
		for _, play := range turns {
			figures, err := play()
			if err != nil {
				return nil, err
			}
			all = append(all, figures...)
		}
		return all, nil
	}
}

// repeated lets a turn's figure serve several comparisons.
func repeated(times int, play turn) turn {
	return func() ([]float64, error) {
		figures, err := play()
		return slices.Repeat(figures, times), err
	}
}

// compare lets the two sides take turns, and adds the comparisons to the report's main table.
func (t *trial) compare(freshet, other turn, comparisons ...comparison) error {
	if err := t.alternate(t.Rounds, freshet, other, comparisons); err != nil {
		return err
	}
	t.publish(comparisons...)
	return nil
}

// compareSides is compare where both servers do the same.
func (t *trial) compareSides(play func(*side) ([]float64, error), comparisons ...comparison) error {
	return t.compare(t.freshet.turn(play), t.postgres.turn(play), comparisons...)
}

// alternate fills in the comparisons' figures. The side that goes first changes with each round.
func (t *trial) alternate(rounds int, freshet, other turn, comparisons []comparison) error {
	turns := [2]turn{freshet, other}
	for round := range rounds {
		for i := range turns {
			who := (round + i) % len(turns)
			figures, err := turns[who]()
			if err != nil {
				return err
			}
			for c, figure := range figures {
				comparisons[c].figures[who] = append(comparisons[c].figures[who], figure)
			}
		}
	}
	return nil
}

func (t *trial) publish(comparisons ...comparison) {
	for _, c := range comparisons {
		progress("  => %s", strings.Join(c.cells(), " | "))
	}
	t.report.comparisons = append(t.report.comparisons, comparisons...)
}

// time runs some work once the servers are idle, so that neither pays for the other's housekeeping.
func (t *trial) time(label string, work func() error) (time.Duration, error) {
	before, processes := t.awaitIdle(), t.processes()
	began := time.Now()
	if err := work(); err != nil {
		return 0, fmt.Errorf("%s: %w", label, err)
	}
	took := time.Since(began)
	var used []string
	for i, now := range t.cpu() {
		if t.watched[i].process() == processes[i] { // a restart starts the count anew
			used = append(used, fmt.Sprintf("%s %.2f s", t.watched[i].name, (now-before[i]).Seconds()))
		}
	}
	progress("  %s: %.2f s (CPU: %s)", label, took.Seconds(), strings.Join(used, ", "))
	return took, nil
}

// rate is time, as so many things a second.
func (t *trial) rate(label string, things int, work func() error) ([]float64, error) {
	took, err := t.time(label, work)
	return []float64{float64(things) / took.Seconds()}, err
}

// awaitIdle returns the CPU times so far. It gives up on a server that stays busy.
func (t *trial) awaitIdle() []time.Duration {
	const glance, idleBelow, patience = 200 * time.Millisecond, 20 * time.Millisecond, 20 * time.Second
	before := t.cpu()
	for deadline := time.Now().Add(patience); ; {
		time.Sleep(glance)
		now, busy := t.cpu(), time.Duration(0)
		for i := range now {
			busy += now[i] - before[i]
		}
		before = now
		if busy < idleBelow || time.Now().After(deadline) || t.ctx.Err() != nil {
			return now
		}
	}
}

func (t *trial) processes() (processes []*os.Process) {
	for _, w := range t.watched {
		processes = append(processes, w.process())
	}
	return processes
}

func (t *trial) cpu() []time.Duration {
	used := make([]time.Duration, len(t.watched))
	for i, process := range t.processes() {
		used[i], _ = rig.CPU(process) // A server that has died fails the work itself.
	}
	return used
}
