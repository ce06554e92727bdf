package geo

import "math"

const (
	maxGridSide = 1024
	// maxCellsPerShape bounds, on average, the cells that an envelope reaches into. The grid is made coarser to fit.
	maxCellsPerShape = 16
)

// grid cuts the plane that some envelopes span into cells, and lists the envelopes that reach into each.
type grid struct {
	bounds Envelope
	side   int
	// xScale and yScale are cells for each unit of length.
	xScale, yScale float64
	// A cell has members[starts[cell]:starts[cell+1]], which ascend.
	starts, members []int32
}

func newGrid(envelopes []Envelope) *grid {
	g := &grid{bounds: nowhere}
	for _, e := range envelopes {
		b := g.bounds
		g.bounds = Envelope{min(b.MinX, e.MinX), min(b.MinY, e.MinY), max(b.MaxX, e.MaxX), max(b.MaxY, e.MaxY)}
	}
	g.resize(min(2*int(math.Sqrt(float64(len(envelopes))))+1, maxGridSide))
	for g.side > 1 && g.entries(envelopes) > maxCellsPerShape*len(envelopes) {
		g.resize(g.side / 2)
	}
	// A counting sort. Each start first stands at the end of its cell, and moves back as that fills.
	g.starts = make([]int32, g.side*g.side+1)
	for _, e := range envelopes {
		g.eachCell(e, func(cell int) { g.starts[cell]++ })
	}
	for cell := range g.side * g.side {
		g.starts[cell+1] += g.starts[cell]
	}
	g.members = make([]int32, g.starts[g.side*g.side])
	for i := len(envelopes) - 1; i >= 0; i-- {
		g.eachCell(envelopes[i], func(cell int) {
			g.starts[cell]--
			g.members[g.starts[cell]] = int32(i)
		})
	}
	return g
}

func (g *grid) resize(side int) {
	g.side, g.xScale, g.yScale = side, float64(side)/(g.bounds.MaxX-g.bounds.MinX), float64(
		side)/(g.bounds.MaxY-g.bounds.MinY)
}

// locate never falls as x or y rises, so rounding cannot part a point from an envelope that has it.
// Bounds of no width, or too wide to measure, give NaN, which is the last cell.
func (g *grid) locate(x, y float64) (column, row int) {
	column, row = g.side-1, g.side-1
	if across := (x - g.bounds.MinX) * g.xScale; across < float64(column) {
		column = int(across)
	}
	if up := (y - g.bounds.MinY) * g.yScale; up < float64(row) {
		row = int(up)
	}
	return column, row
}

// span is the cells that an envelope reaches into. It has none for an empty one.
func (g *grid) span(e Envelope) (left, bottom, columns, rows int) {
	if e.MinX > e.MaxX {
		return 0, 0, 0, 0
	}
	left, bottom = g.locate(e.MinX, e.MinY)
	right, top := g.locate(e.MaxX, e.MaxY)
	return left, bottom, right - left + 1, top - bottom + 1
}

func (g *grid) entries(envelopes []Envelope) (n int) {
	for _, e := range envelopes {
		_, _, columns, rows := g.span(e)
		n += columns * rows
	}
	return n
}

func (g *grid) eachCell(e Envelope, visit func(cell int)) {
	left, bottom, columns, rows := g.span(e)
	for row := bottom; row < bottom+rows; row++ {
		for column := left; column < left+columns; column++ {
			visit(row*g.side + column)
		}
	}
}

// near lists the envelopes that reach into a point's cell.
func (g *grid) near(x, y float64) []int32 {
	if !g.bounds.Contains(x, y) {
		return nil
	}
	column, row := g.locate(x, y)
	cell := row*g.side + column
	return g.members[g.starts[cell]:g.starts[cell+1]]
}
