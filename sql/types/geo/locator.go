package geo

import (
	"math"
	"math/big"

	"github.com/peterstace/simplefeatures/geom"
)

// Location is where a point lies with respect to a shape.
type Location uint8

// The locations. The boundary of a polygon is its rings, and that of a line is its two ends.
const (
	Outside Location = iota
	Boundary
	Inside
)

// Locate finds where a point lies. The first call that falls within the envelope indexes the shape.
func (s *Shape) Locate(x, y float64) Location {
	if !s.envelope.Contains(x, y) {
		return Outside
	}
	return s.locator().locate(geom.XY{X: x, Y: y})
}

func (s *Shape) locator() *locator {
	s.indexOnce.Do(func() { s.index = newLocator(s.geometry, s.envelope) })
	return s.index
}

// edge is a segment of a path. A lone point is an edge of no length.
type edge struct {
	a, b geom.XY
	part int32
}

// locator cuts the envelope into horizontal bands and lists the edges that reach into each. A ray
// cast eastwards from a point can cross only the edges of the point's band.
type locator struct {
	edges []edge
	// bands hold positions in edges, ascending, which keeps each polygon's edges together.
	bands        [][]int32
	minY, height float64
	// lineEnds is true where an odd number of lines end.
	lineEnds map[geom.XY]bool
}

// maxBandsPerEdge bounds the index of a shape with many tall edges, on average.
const maxBandsPerEdge = 8

func newLocator(geometry geom.Geometry, envelope Envelope) *locator {
	l := &locator{minY: envelope.MinY, height: envelope.MaxY - envelope.MinY, lineEnds: map[geom.XY]bool{}}
	eachPath(geometry, l.addPath)
	l.bands = make([][]int32, len(l.edges)/2+1)
	for len(l.bands) > 1 && l.entries() > maxBandsPerEdge*len(l.edges) {
		l.bands = l.bands[:len(l.bands)/2]
	}
	for i, e := range l.edges {
		for band, last := l.bandsOf(e); band <= last; band++ {
			l.bands[band] = append(l.bands[band], int32(i))
		}
	}
	return l
}

func (l *locator) addPath(p path) {
	n := p.points.Length()
	if n == 0 {
		return
	}
	first, last := p.points.GetXY(0), p.points.GetXY(n-1)
	switch p.part {
	case pointPart:
		l.edges = append(l.edges, edge{first, first, pointPart})
	case linePart:
		l.lineEnds[first] = !l.lineEnds[first]
		l.lineEnds[last] = !l.lineEnds[last]
	}
	for i := 1; i < n; i++ {
		l.edges = append(l.edges, edge{p.points.GetXY(i - 1), p.points.GetXY(i), p.part})
	}
}

// band never falls as y rises, so rounding cannot part a point from an edge at its height.
func (l *locator) band(y float64) int {
	if fraction := (y - l.minY) / l.height; fraction < 1 && l.height <= math.MaxFloat64 {
		return min(int(fraction*float64(len(l.bands))), len(l.bands)-1)
	}
	return len(l.bands) - 1
}

func (l *locator) bandsOf(e edge) (first, last int) {
	return l.band(min(e.a.Y, e.b.Y)), l.band(max(e.a.Y, e.b.Y))
}

func (l *locator) entries() (n int) {
	for _, e := range l.edges {
		first, last := l.bandsOf(e)
		n += last - first + 1
	}
	return n
}

// locate counts crossings polygon by polygon, since those of a collection may overlap.
func (l *locator) locate(p geom.XY) Location {
	var onAnyRing, onLine, onRing, odd bool
	part := pointPart
	for _, i := range l.bands[l.band(p.Y)] {
		e := &l.edges[i]
		if e.part != part {
			if odd && !onRing {
				return Inside
			}
			part, odd, onRing = e.part, false, false
		}
		on, crossed := e.meet(p)
		switch {
		case part < 0:
			onLine = onLine || on
		case on:
			onRing, onAnyRing = true, true
		case crossed:
			odd = !odd
		}
	}
	switch {
	case odd && !onRing:
		return Inside
	case onAnyRing || onLine && l.lineEnds[p]:
		return Boundary
	case onLine:
		return Inside
	}
	return Outside
}

// meet reports whether p is on the edge, and otherwise whether its eastward ray crosses it. A
// vertex at the ray's height counts as below it.
func (e *edge) meet(p geom.XY) (on, crossed bool) {
	low, high := e.a, e.b
	if low.Y > high.Y {
		low, high = high, low
	}
	if p.Y < low.Y || p.Y > high.Y || p.X > low.X && p.X > high.X {
		return false, false
	}
	if p.X < low.X && p.X < high.X {
		return false, p.Y < high.Y
	}
	turn := side(low, high, p)
	return turn == 0, turn > 0 && p.Y < high.Y
}

// side is positive when p is left of the line from a to b, and zero when on it. It is exact:
// floating point decides only when its rounding error cannot change the sign.
func side(a, b, p geom.XY) int {
	if (a.X == b.X || p.Y == a.Y) && (a.Y == b.Y || p.X == a.X) || p == b {
		return 0
	}
	const relativeError, underflow = 1e-15, 1e-300
	left, right := (b.X-a.X)*(p.Y-a.Y), (b.Y-a.Y)*(p.X-a.X)
	switch margin := relativeError*(math.Abs(left)+math.Abs(right)) + underflow; {
	case left-right > margin:
		return 1
	case right-left > margin:
		return -1
	}
	exactLeft, exactRight := difference(b.X, a.X), difference(b.Y, a.Y)
	return exactLeft.Mul(exactLeft, difference(p.Y, a.Y)).Cmp(exactRight.Mul(exactRight, difference(p.X, a.X)))
}

func difference(a, b float64) *big.Rat {
	exact := new(big.Rat).SetFloat64(a)
	return exact.Sub(exact, new(big.Rat).SetFloat64(b))
}
