package status

import (
	"fmt"
	"slices"
)

// drawing is a sketch with a place for each shape, in the units of an SVG. No arrow passes behind a box.
type drawing struct {
	// Class tells page.css for which screens it is.
	Class         string
	Width, Height int
	Boxes         []box
	Arrows        []arrow
}

type box struct {
	*shape
	X, Y, Width, Height int
}

func (b box) middle() int { return b.Y + b.Height/2 }

type arrow struct {
	Path string
	// Stalled says that nothing comes this way at present.
	Stalled bool
}

const (
	boxWidth, boxHeight = 176, 52
	columnGap, rowGap   = 40, 16
	// maxColumns fit a wide screen.
	maxColumns = 7

	stackWidth, maxGutter, laneWidth = 330, 84, 12
)

// draw gives a drawing in columns for a wide screen, unless it would be too wide, and one in a stack.
func draw(shapes []*shape) []*drawing {
	groups := flowOrder(shapes)
	columns, stack := inColumns(groups), inStack(slices.Concat(groups...))
	if columns.Width > maxColumns*(boxWidth+columnGap) {
		return []*drawing{stack}
	}
	return []*drawing{columns, stack}
}

func (d *drawing) place(b box) box {
	d.Boxes, d.Width, d.Height = append(d.Boxes, b), max(d.Width, b.X+b.Width), max(d.Height, b.Y+b.Height)
	return b
}

func (d *drawing) connect(from *shape, path string) {
	stalled := from.Node != nil && from.Node.Stalled()
	d.Arrows = append(d.Arrows, arrow{path, stalled})
}

// inColumns has the changes flow from left to right, with each group beneath the last.
func inColumns(groups [][]*shape) *drawing {
	d, boxes := &drawing{Class: "columns"}, map[*shape]box{}
	top := 0
	for _, group := range groups {
		columns, rows, free := columnsOf(group), map[*shape]int{}, map[int]int{}
		bottom := top
		for _, s := range group {
			row := max(top, free[columns[s]])
			if len(s.above) > 0 {
				row = max(row, rows[s.above[0]])
			}
			rows[s], free[columns[s]], bottom = row, row+1, max(bottom, row+1)
			x, y := columns[s]*(boxWidth+columnGap), rowGap+row*(boxHeight+rowGap)
			boxes[s] = d.place(box{s, x, y, boxWidth, boxHeight})
		}
		top = bottom
	}
	for _, from := range d.Boxes {
		for _, to := range from.below {
			d.connect(from.shape, across(from, boxes[to]))
		}
	}
	return d
}

// columnsOf puts each shape to the right of all that point at it, and a source just before its first reader.
func columnsOf(group []*shape) map[*shape]int {
	columns := map[*shape]int{}
	for _, s := range group {
		for _, above := range s.above {
			columns[s] = max(columns[s], columns[above]+1)
		}
	}
	for _, s := range group {
		if len(s.above) == 0 && len(s.below) > 0 {
			first := slices.MinFunc(s.below, func(a, b *shape) int { return columns[a] - columns[b] })
			columns[s] = columns[first] - 1
		}
	}
	return columns
}

// across is the path between two columns. It passes any others in the gap over its target's row.
func across(from, to box) string {
	bend := func(x, fromY, toY int) string {
		return fmt.Sprintf("C%d %d %[1]d %[3]d %d %[3]d", x+columnGap/2, fromY, toY, x+columnGap)
	}
	x := from.X + from.Width
	path := fmt.Sprintf("M%d %d", x, from.middle())
	if to.X == x+columnGap {
		return path + bend(x, from.middle(), to.middle())
	}
	lane, last := to.Y-rowGap/2, to.X-columnGap
	return path + bend(x, from.middle(), lane) + fmt.Sprintf("H%d", last) + bend(last, lane, to.middle())
}

// inStack has the changes flow down. A box's arrows share a lane in the gutter, as far as the last of them.
func inStack(shapes []*shape) *drawing {
	// ends has the last row that each lane has been given for.
	var ends []int
	lanes := make([]int, len(shapes))
	for row, s := range shapes {
		last := row
		for _, below := range s.below {
			last = max(last, slices.Index(shapes, below))
		}
		lanes[row] = slices.IndexFunc(ends, func(end int) bool { return end <= row })
		if lanes[row] < 0 {
			lanes[row], ends = len(ends), append(ends, 0)
		}
		ends[lanes[row]] = last
	}
	d, gutter := &drawing{Class: "stack"}, min((len(ends)+1)*laneWidth, maxGutter)
	for row, s := range shapes {
		d.place(box{s, gutter, rowGap + row*(boxHeight+rowGap/2), stackWidth - gutter, boxHeight})
	}
	for row, from := range d.Boxes {
		x := (gutter - laneWidth) * (len(ends) - 1 - lanes[row]) / len(ends)
		for _, below := range from.below {
			to := d.Boxes[slices.Index(shapes, below)]
			d.connect(from.shape, fmt.Sprintf("M%d %dH%dV%dH%[1]d", gutter, from.middle()+8, x+1, to.middle()-8))
		}
	}
	return d
}
