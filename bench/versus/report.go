package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// unit says how to read a figure.
type unit struct {
	name          string
	lowerIsBetter bool
}

var (
	rowsPerSecond         = unit{name: "rows/s"}
	transactionsPerSecond = unit{name: "tx/s"}
	milliseconds          = unit{name: "ms", lowerIsBetter: true}
)

// comparison is a line of a table.
type comparison struct {
	work, beside string
	unit         unit
	// target is the least ratio that is aimed at, or 0.
	target float64
	// figures has one for each round: Freshet's, and the other side's.
	figures [2][]float64
}

// ratio is above 1 where Freshet's median is the better one.
func (c comparison) ratio() float64 {
	ratio := median(c.figures[0]) / median(c.figures[1])
	if c.unit.lowerIsBetter {
		return 1 / ratio
	}
	return ratio
}

var comparisonHeads = []string{"Work", "Beside", "Unit", "Freshet", "The other", "Ratio", "Target"}

func (c comparison) cells() []string {
	target := ""
	if c.target > 0 {
		target = fmt.Sprint(c.target)
	}
	if c.ratio() < c.target {
		target += ", missed"
	}
	return []string{
		c.work, c.beside, c.unit.name, spread(c.figures[0]), spread(c.figures[1]), fmt.Sprintf("%.2f", c.ratio()),
		target,
	}
}

// footprint is what Freshet took for a whole workload, its set-up included.
type footprint struct {
	workload              string
	peak                  int64
	startEmpty, startFull time.Duration
}

type report struct {
	flags
	postgresVersion string
	comparisons     []comparison
	// details are tables that break a comparison down.
	details    []string
	footprints []footprint
}

func (r *report) markdown() string {
	var comparisons, footprints [][]string
	for _, c := range r.comparisons {
		comparisons = append(comparisons, c.cells())
	}
	for _, f := range r.footprints {
		footprints = append(footprints, []string{
			f.workload, number(float64(f.peak >> 20)), number(inMilliseconds(f.startEmpty)),
			number(inMilliseconds(f.startFull)),
		})
	}
	method := fmt.Sprintf(
		"\nSize %g on %d cores. Each figure is the median of the rounds (%d), with their range. A ratio above 1 is in Freshet's favour.\n",
		r.Size, runtime.NumCPU(), r.Rounds)
	if r.postgresVersion != "" {
		method += fmt.Sprintf("PostgreSQL %s has `%s`.\n", r.postgresVersion, strings.Join(postgresSettings, "`, `"))
	}
	return method + table(comparisonHeads, comparisons) + strings.Join(r.details, "") +
		table([]string{
			"Workload", "Freshet's peak, MiB", "Start-up when empty, ms", "Start-up with the data, ms",
		}, footprints)
}

func table(heads []string, rows [][]string) string {
	text := "\n| " + strings.Join(heads, " | ") + " |\n" + strings.Repeat("|---", len(heads)) + "|\n"
	for _, cells := range rows {
		text += "| " + strings.Join(cells, " | ") + " |\n"
	}
	return text
}

func inMilliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func spread(figures []float64) string {
	if len(figures) == 1 {
		return number(figures[0])
	}
	return fmt.Sprintf("%s (%s–%s)", number(median(figures)), number(slices.Min(figures)), number(slices.Max(figures)))
}

// number writes at least three digits, with commas between the thousands.
func number(figure float64) string {
	if figure > 0 && figure < 100 {
		return strconv.FormatFloat(figure, 'f', 2-int(math.Floor(math.Log10(figure))), 64)
	}
	digits := strconv.FormatFloat(figure, 'f', 0, 64)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// count writes a number of rows.
func count(n int) string {
	if n >= 1_000_000 {
		return fmt.Sprintf("%g million", float64(n)/1_000_000)
	}
	return number(float64(n))
}
