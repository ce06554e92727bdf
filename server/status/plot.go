package status

import (
	"fmt"
	"slices"
	"strings"
)

// plot is up to plotPoints values, oldest first. It is drawn from zero up to its peak, in a box that
// is plotPoints-1 wide and plotHeight high, with the latest value at the right edge.
type plot []float64

const plotHeight = 100

// Latest is the last value, or zero.
func (p plot) Latest() float64 {
	if len(p) == 0 {
		return 0
	}
	return p[len(p)-1]
}

// Peak is the greatest value, or zero.
func (p plot) Peak() float64 {
	if len(p) == 0 {
		return 0
	}
	return slices.Max(p)
}

// Line is the points of an SVG polyline. It leaves out those within a level stretch.
func (p plot) Line() string {
	var points strings.Builder
	// A scale of at least 1 keeps a lag of milliseconds from looking like trouble.
	scale := plotHeight / max(p.Peak(), 1)
	for i, value := range p {
		if i == 0 || i == len(p)-1 || value != p[i-1] || value != p[i+1] {
			fmt.Fprintf(&points, "%d,%.0f ", plotPoints-len(p)+i, plotHeight-value*scale)
		}
	}
	return points.String()
}

// Area is the points of the polygon beneath the Line.
func (p plot) Area() string {
	return fmt.Sprintf("%s%d,%d %d,%[3]d", p.Line(), plotPoints-1, plotHeight, plotPoints-len(p))
}
